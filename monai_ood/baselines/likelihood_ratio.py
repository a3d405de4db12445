"""The likelihood ratio against a background model (Ren et al., 2019). The network is an `Ensemble` of two."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from monai_ood.baselines.ensemble import Ensemble
from monai_ood.baselines.levels import LEVELS, TOP
from monai_ood.baselines.likelihood import member_likelihoods
from monai_ood.losses import Batch, Loss
from monai_ood.scores import Statistics, StatisticsInferer


@dataclass
class BackgroundLoss(Loss):
    """The first member learns the images, and the second learns them with their content spoiled.

    Args:
        each: the loss of one member.
        mutation: μ, the share of values that become a random level.
        decay: λ, the weight of the second member's squared weights beside one image's −log p(x).
    """

    each: Loss
    mutation: float = 0.3
    decay: float = 0.0

    def negatives(self, images: Tensor) -> Tensor:
        return torch.where(torch.rand_like(images) < self.mutation, torch.randint_like(images, LEVELS) / TOP, images)

    def prepare(self, batch: Batch) -> Batch:
        return batch | {"mutated": self.negatives(batch["image"])}

    def __call__(self, network: Ensemble, batch: Batch) -> dict[str, Tensor]:
        first, second = network.members
        full, background = self.each(first, batch)["loss"], self.each(second, {"image": batch["mutated"]})["loss"]
        squares = sum(weights.square().sum() for weights in second.parameters() if weights.ndim > 1)
        penalty = float(self.decay) * squares / batch["image"][0].numel()
        return {"loss": full + background + penalty, "full": full, "background": background}


@dataclass
class RatioStatistics(StatisticsInferer):
    """`likelihood_ratio`: log p(x) − log p_background(x)."""

    draws: int = 4

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        full, background = member_likelihoods(network.members, inputs, self.draws)
        return {"likelihood_ratio": full - background, "log_likelihood": full}
