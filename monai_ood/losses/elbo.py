"""The evidence lower bound, and the interface of every loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from monai_ood.errors import InputError
from monai_ood.grids import Batch, per_case
from monai_ood.networks import VAE, Posterior

_TAKEN = ("image", "simple")


class Loss:
    """`prepare` makes what the loss needs from a batch, in float32; `__call__` may run in reduced precision.

    A batch holds `image`, and `label` and `simple` where the data have them. `pixel_mm` is the side of a pixel
    where that is known, and patches come with their `context`. Abnormal examples come whole, as `abnormal`, or
    as a `lesion` to lay over each image with a `lesion_weight`. The result holds `loss` and its terms.
    """

    replayable: ClassVar[bool] = False  # whether `__call__` can be recorded as a CUDA graph

    def prepare(self, batch: Batch) -> Batch:
        return batch

    def terms(self, network: Any, batch: Tensor | Mapping[str, Any]) -> dict[str, Tensor]:
        """Both steps in one, for a loop of your own. `batch` is the images, or what a MONAI `DataLoader` gives."""
        given = batch if isinstance(batch, Mapping) else {"image": batch}
        plain = {name: torch.as_tensor(values).as_subclass(Tensor) for name, values in given.items() if name in _TAKEN}
        images = plain["image"]
        with torch.autocast(images.device.type, enabled=False):
            prepared = self.prepare({"label": images.new_full(images.shape[:1], -1, dtype=torch.long)} | plain)
        return self(network, prepared)

    def negatives(self, images: Tensor) -> Tensor:
        """What this loss teaches the network to tell from `images`; the images themselves if nothing."""
        return images

    def __call__(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError


def is_prepared(network: Any, batch: Any, made_by_prepare: str) -> bool:
    """Whether a loss was called with what `prepare` gives, and not with a batch straight from a loader."""
    if isinstance(network, Tensor):
        raise InputError(
            "this loss runs the network itself. Give the trainer inferer=LossInferer(loss) and "
            "loss_function=LossInferer.total, or call loss(network, images)"
        )
    return isinstance(batch, Mapping) and made_by_prepare in batch and type(batch["image"]) is Tensor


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

    replayable = True

    def __call__(self, network: VAE, batch: Batch) -> dict[str, Tensor]:
        if not is_prepared(network, batch, "image"):
            return self.terms(network, batch)
        return {"loss": negative_elbo(network, batch["image"]).mean()}
