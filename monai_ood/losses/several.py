"""Training several networks side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.losses.elbo import Batch, Loss
from monai_ood.networks import Networks


@dataclass
class Losses(Loss):
    """The sum of one loss for each member of `Networks` that is trained. Each makes its own negatives."""

    members: Mapping[str, Loss]

    def prepare(self, batch: Batch) -> Batch:
        prepared = {name: loss.prepare(batch) for name, loss in self.members.items()}
        return {f"{name}/{key}": values for name, own in prepared.items() for key, values in own.items()}

    def negatives(self, images: Tensor) -> Tensor:
        return next(iter(self.members.values())).negatives(images)

    def __call__(self, network: Networks, batch: Batch) -> dict[str, Tensor]:
        terms: dict[str, Tensor] = {}
        for name, loss in self.members.items():
            own = {key.partition("/")[2]: values for key, values in batch.items() if key.startswith(f"{name}/")}
            terms |= {f"{name}/{key}": value for key, value in loss(network.members[name], own).items()}
        return terms | {"loss": torch.stack([terms[f"{name}/loss"] for name in self.members]).sum()}
