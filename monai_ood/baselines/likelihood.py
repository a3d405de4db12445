"""Likelihoods: estimated for a VAE, exact for a `Density`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from monai_ood.baselines.levels import compressed_bits
from monai_ood.errors import InputError
from monai_ood.losses import Batch, BigeminalLoss, Loss
from monai_ood.losses.elbo import elbo_terms, total
from monai_ood.networks import VAE
from monai_ood.parts import Part
from monai_ood.scores import Score, Statistics, StatisticsInferer
from monai_ood.scores.statistics import fixed_noise


class Density(nn.Module, Part):
    """A network that turns an image into noise of a known distribution, its prior."""

    def forward(self, images: Tensor, prior_std: Tensor | float = 1.0) -> Tensor:
        """log p(x) of each case as discrete data, in nats, with the prior scaled by `prior_std`."""
        raise NotImplementedError


@dataclass
class LikelihoodLoss(Loss):
    """−log p(x), per value of the image."""

    def __call__(self, network: Density, batch: Batch) -> dict[str, Tensor]:
        return {"loss": -network(batch["image"]).mean() / batch["image"][0].numel()}


@dataclass
class BigeminalLikelihoodLoss(BigeminalLoss):
    """−log p(x; prior) − log p(y; simple_std · prior), for basic images x and simpler images y."""

    def __call__(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        values = batch["image"][0].numel()
        basic = -network(batch["image"]).mean() / values
        simple = -network(batch["simple"], float(self.simple_std)).mean() / values
        return {"loss": basic + simple, "basic": basic, "simple": simple}


def likelihoods(network: nn.Module, images: Tensor, draws: int) -> Statistics:
    """`log_likelihood`; for a VAE also `elbo`, `kl` and `reconstruction_probability`. All are logarithms, in nats."""
    if isinstance(network, Density):
        return {"log_likelihood": network(images)}
    if not isinstance(network, VAE):
        raise InputError(f"{type(network).__name__} has no likelihood: choose another score or another method")
    posteriors = network.encode(images).posteriors
    fits, prior_ratios = [], []
    for draw in range(draws):
        noise = {name: fixed_noise(q.mean, draw) for name, q in posteriors.items()}
        _, fit, divergences = elbo_terms(network, posteriors, images, noise=noise)
        ratios = [noise[name] ** 2 + q.log_variance - q.sample(noise[name]) ** 2 for name, q in posteriors.items()]
        fits.append(fit)
        prior_ratios.append(0.5 * total(*ratios))  # log p(z) − log q(z|x)
    drawn, kl = torch.stack(fits), total(*divergences.values())
    return {
        "log_likelihood": (drawn + torch.stack(prior_ratios)).logsumexp(0) - math.log(draws),
        "reconstruction_probability": drawn.logsumexp(0) - math.log(draws),
        "elbo": drawn.mean(0) - kl,
        "kl": kl,
    }


@dataclass
class LikelihoodStatistics(StatisticsInferer):
    """The `likelihoods`, and `complexity`: the image's compressed length in bits.

    Args:
        draws: from a VAE's posterior, for importance weighting (Burda et al., 2016).
    """

    draws: int = 16

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        return likelihoods(network, inputs, self.draws) | {"complexity": compressed_bits(inputs)}

    def restore(self, inputs: Tensor, network: Any) -> Tensor:
        return network(inputs) if isinstance(network, VAE) else inputs


@dataclass
class PriorOddsStatistics(StatisticsInferer):
    """For a `Density`: `log_likelihood`, and `prior_odds`, by how much the simple prior explains the image better."""

    simple_std: float = 0.05

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        basic = network(inputs)
        return {"log_likelihood": basic, "prior_odds": network(inputs, float(self.simple_std)) - basic}


@dataclass
class InputComplexity(Score):
    """−log₂ p(x) − the compressed length in bits (Serrà et al., 2020)."""

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        return {"score": -statistics["log_likelihood"] / math.log(2) - statistics["complexity"]}


def member_likelihoods(members: Sequence[nn.Module], images: Tensor, draws: int) -> Tensor:
    """Shaped (members, cases)."""
    return torch.stack([likelihoods(member, images, draws)["log_likelihood"] for member in members])
