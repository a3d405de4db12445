"""Bigeminal priors (Ran et al., arXiv 2010.01819)."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from monai_ood.losses.elbo import Batch, Loss, is_prepared, negative_elbo
from monai_ood.networks import VAE
from monai_ood.transforms.simple import Simplification


@dataclass
class BigeminalLoss(Loss):
    """−ELBO(x; N(0, I)) − ELBO(y; N(0, simple_std² I)), for basic images x and simpler images y.

    Simple inputs get narrow posteriors, which lie far from the basic prior.

    Args:
        simple_std: the spread of the simple prior; the basic prior's is 1.
        simplify: derives y from x where no simple set is given.
    """

    simple_std: float = 0.05
    simplify: Callable[[Tensor], Tensor] = field(default_factory=Simplification)

    replayable = True

    def negatives(self, images: Tensor) -> Tensor:
        return self.simplify(images)

    def prepare(self, batch: Batch) -> Batch:
        """Abnormal cases join the simple set: they too should lie far from the basic prior."""
        sets = [batch["simple"] if "simple" in batch else self.simplify(batch["image"])]
        if "abnormal" in batch:
            sets.append(batch["abnormal"])
        if "lesion" in batch:
            weights = batch["lesion_weight"]
            chosen = weights.flatten(1).amax(1).topk(max(1, len(weights) // 4)).indices
            sets.append(torch.lerp(batch["image"], batch["lesion"], weights)[chosen])
        return batch | {"simple": torch.cat(sets)}

    def __call__(self, network: VAE, batch: Batch) -> dict[str, Tensor]:
        if not is_prepared(network, batch, "simple"):
            return self.terms(network, batch)
        basic, simple = batch["image"], batch["simple"]
        prior_std = torch.cat([basic.new_ones(len(basic)), simple.new_full((len(simple),), float(self.simple_std))])
        # One pass, so that batch normalisation cannot tell the two sets apart.
        terms = negative_elbo(network, torch.cat([basic, simple]), prior_std)
        basic_term, simple_term = terms[: len(basic)].mean(), terms[len(basic) :].mean()
        return {"loss": basic_term + simple_term, "basic": basic_term, "simple": simple_term}
