"""Training objectives."""

from monai_ood.losses.bigeminal import BigeminalLoss
from monai_ood.losses.elbo import Batch, ELBOLoss, Loss
from monai_ood.losses.incp import INCPLoss
from monai_ood.losses.several import Losses
from monai_ood.losses.supervised import LossInferer

__all__ = ["Batch", "BigeminalLoss", "ELBOLoss", "INCPLoss", "Loss", "LossInferer", "Losses"]
