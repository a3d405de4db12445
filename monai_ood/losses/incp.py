"""Improved noise contrastive priors (Ran et al., arXiv 2007.08128)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.grids import per_case, shrink
from monai_ood.losses.elbo import Batch, Loss, elbo_terms, is_prepared, total
from monai_ood.networks import VAE
from monai_ood.networks.posterior import WIDE_STD
from monai_ood.transforms import Lesions, LocalCorruption, StructuredCorruption


@dataclass
class INCPLoss(Loss):
    """−ELBO on normal data + γ · (KL(q ‖ wide prior) on negatives + contrast · cross-entropy of q's width).

    The vector latent is pulled to the wide prior for an image that is corrupted as a whole, the spatial latent only
    within a corrupted region. The wide prior is centred on the posterior's own mean, which within a region learns to
    restore the clean image. The cross-entropy asks the posterior's width to tell negatives from normal data; the
    published loss has none. The ELBO is taken per value of the image and the other terms per latent variable, so that
    one γ suits every size.

    Args:
        whole: corrupts whole images. If neither this nor `local` is given, both get general corruptions.
        local: corrupts regions, and returns their mask too. A value above 1 in it is that pixel's weight.
        whole_share: the share of a batch that `whole` corrupts.
        local_share: the share that `local` corrupts, taken from the other end of the batch.
        gamma: the weight of everything learned from negatives.
        contrast: the weight of the cross-entropy beside the INCP-KL.
        whole_weight: the weight of the vector latent's terms beside the spatial latent's.
        wide_std: the spread of the wide prior.
        fewest_local: `local` corrupts at least so many images of a batch, for those of large images are small.
    """

    whole: Callable[[Tensor], Tensor] | None = None
    local: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None
    whole_share: float = 0.375
    local_share: float = 0.25
    gamma: float = 1.0
    contrast: float = 20.0
    whole_weight: float = 0.1
    wide_std: float = WIDE_STD
    fewest_local: int = 0

    replayable = True

    def __post_init__(self) -> None:
        if not (self.whole or self.local):
            self.whole, self.local = StructuredCorruption(limits=None), LocalCorruption()

    def negatives(self, images: Tensor) -> Tensor:
        if self.whole:
            return self.whole(images)
        return self.local(images)[0] if self.local else images

    def prepare(self, batch: Batch) -> Batch:
        targets = batch["image"].clone()
        whole, region = targets.new_zeros(len(targets), 1), torch.zeros_like(targets[:, :1])
        if self.whole and (count := _share_of(len(targets), self.whole_share)):
            targets[:count], whole[:count] = self.whole(targets[:count]), 1
        inputs = targets.clone()
        count = (
            max(_share_of(len(targets), self.local_share), min(self.fewest_local, len(targets))) if self.local else 0
        )
        if self.local and count:
            if isinstance(self.local, Lesions):
                places = batch["context"][-count:, -1:] if "context" in batch else None
                corrupted = self.local(targets[-count:], float(batch.get("pixel_mm", 0)), places)
            else:
                corrupted = self.local(targets[-count:])
            inputs[-count:], region[-count:] = corrupted
        if "lesion" in batch:
            inputs = torch.lerp(inputs, batch["lesion"], batch["lesion_weight"])
            region = region.maximum((batch["lesion_weight"] > 0.5).float())
        made = {"image": inputs, "target": targets, "whole": whole, "region": region}
        return batch | (_with_examples(made, batch["abnormal"]) if "abnormal" in batch else made)

    def __call__(self, network: VAE, batch: Batch) -> dict[str, Tensor]:
        if not is_prepared(network, batch, "target"):
            return self.terms(network, batch)
        posteriors = network.encode(*(batch[name] for name in ("image", "context") if name in batch)).posteriors
        emphasis = {
            name: batch["whole"] if name == "vector" else shrink(batch["region"], q.mean.shape[2:])
            for name, q in posteriors.items()
        }
        negative = {name: values.clamp(max=1) for name, values in emphasis.items()}
        # Sampling from a wide posterior would make the reconstruction fight its widening.
        noise = {name: torch.randn_like(q.mean) * (1 - negative[name]) for name, q in posteriors.items()}
        _, likelihood, divergences = elbo_terms(network, posteriors, batch["target"], noise=noise)
        divergence = total(*(kl * (1 - negative[name]) for name, kl in divergences.items()))
        elbo = (likelihood * (1 - batch["whole"][:, 0]) - divergence).mean() / batch["target"][0].numel()

        incp_kl = contrast = torch.zeros_like(elbo)
        for name, q in posteriors.items():
            weight: Any = self.whole_weight if name == "vector" else 1.0
            if name != "vector" and "located" in batch:
                weight = weight * per_case(batch["located"], q.mean)
            incp_kl = incp_kl + (weight * q.incp_kl(self.wide_std) * negative[name]).mean()
            doubt, weights = q.doubt(self.wide_std), weight * emphasis[name].clamp(min=1)
            contrast = contrast + functional.binary_cross_entropy_with_logits(doubt, negative[name], weights)
        loss = float(self.gamma) * (incp_kl + float(self.contrast) * contrast) - elbo
        return {"loss": loss, "elbo": elbo, "incp_kl": incp_kl, "contrast": contrast}


def _with_examples(made: Batch, examples: Tensor) -> Batch:
    """They are abnormal as a whole. Where is not `located`, so the spatial latent learns nothing from them."""
    ones = examples.new_ones(len(examples), 1)
    own = {"image": examples, "target": examples, "whole": ones, "region": torch.zeros_like(examples[:, :1])}
    located = torch.cat([torch.ones_like(made["whole"]), 0 * ones])
    return {name: torch.cat([made[name], own[name]]) for name in made} | {"located": located}


def _share_of(cases: int, share: float) -> int:
    """Where a batch is too small for its share, it gets one negative now and then."""
    return round(cases * share) or int(share > 0 and torch.rand(()) < cases * share)
