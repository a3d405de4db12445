"""Networks."""

from monai_ood.networks.dino import DinoFeatures
from monai_ood.networks.folds import Folds
from monai_ood.networks.posterior import Posterior
from monai_ood.networks.several import Networks
from monai_ood.networks.vae import VAE

__all__ = ["VAE", "DinoFeatures", "Folds", "Networks", "Posterior"]
