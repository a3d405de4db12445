"""The evidence lower bound, and the interface of every loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from monai_ood.grids import per_case
from monai_ood.networks import VAE, Posterior

Batch = dict[str, Tensor]


class Loss:
    """`prepare` makes what the loss needs from a batch, in float32; `__call__` may run in reduced precision.

    A batch holds `image`, and `label` and `simple` where the data have them. `pixel_mm` is the side
    of a pixel where that is known, and patches come with their `context`. The result holds `loss` and its terms.
    """

    def prepare(self, batch: Batch) -> Batch:
        return batch

    def negatives(self, images: Tensor) -> Tensor:
        """What this loss teaches the network to tell from `images`; the images themselves if nothing."""
        return images

    def __call__(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError


def elbo_terms(
    network: VAE,
    posteriors: Mapping[str, Posterior],
    targets: Tensor,
    prior_std: Tensor | float = 1.0,
    noise: Mapping[str, Tensor] | None = None,
) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
    """The decoded sample, log p(x|z) for each case, and KL(q ‖ N(0, prior_std²)) for each latent variable."""
    noise = noise or {name: torch.randn_like(q.mean) for name, q in posteriors.items()}
    decoded = network.decode({name: q.sample(noise[name]) for name, q in posteriors.items()}, targets.shape[2:])
    divergences = {
        name: q.kl(per_case(prior_std, q.mean) if isinstance(prior_std, Tensor) else prior_std)
        for name, q in posteriors.items()
    }
    return decoded, total(network.log_likelihood(decoded, targets)), divergences


def total(*terms: Tensor) -> Tensor:
    """Everything that belongs to a case, added up."""
    return torch.stack([term.flatten(1).sum(1) for term in terms]).sum(0)


def negative_elbo(network: VAE, images: Tensor, prior_std: Tensor | float = 1.0) -> Tensor:
    """For each case, in nats per value of the image."""
    _, likelihood, divergences = elbo_terms(network, network.encode(images).posteriors, images, prior_std)
    return (total(*divergences.values()) - likelihood) / images[0].numel()


@dataclass
class ELBOLoss(Loss):
    """−ELBO(x) = KL(q(z|x) ‖ N(0, I)) − E_q[log p(x|z)] (Kingma and Welling, 2014)."""

    def __call__(self, network: VAE, batch: Batch) -> dict[str, Tensor]:
        return {"loss": negative_elbo(network, batch["image"]).mean()}
