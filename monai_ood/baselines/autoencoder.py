"""A plain autoencoder: the VAE's network without its noise or its prior."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.losses import Batch, Loss
from monai_ood.networks import VAE
from monai_ood.scores import Statistics, StatisticsInferer


def latent_means(network: VAE, images: Tensor) -> Tensor:
    return torch.cat([posterior.mean.flatten(1) for posterior in network.encode(images).posteriors.values()], 1)


@dataclass
class ReconstructionLoss(Loss):
    """The mean of (x − g(f(x)))²."""

    def __call__(self, network: VAE, batch: Batch) -> dict[str, Tensor]:
        return {"loss": functional.mse_loss(network(batch["image"]), batch["image"])}


@dataclass
class ReconstructionStatistics(StatisticsInferer):
    """`reconstruction_error` is ‖x − g(f(x))‖, the map is its size at each place, and `features` is the latent f(x)."""

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        residual = network(inputs) - inputs
        return {
            "reconstruction_error": residual.flatten(1).norm(dim=1),
            "features": latent_means(network, inputs),
            "map": residual.abs().mean(1, keepdim=True),
        }

    def restore(self, inputs: Tensor, network: VAE) -> Tensor:
        return network(inputs)
