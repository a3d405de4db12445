"""Several networks of one design, trained side by side from different starting weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from monai_ood.losses import Batch, Loss
from monai_ood.parts import Part, rebuilt


class Ensemble(nn.Module, Part):
    """`count` networks like `member`, each built for the data as the trainer would build it alone."""

    def __init__(
        self, member: nn.Module, count: int = 5, in_channels: int = 1, size: Sequence[int] = (28, 28), classes: int = 2
    ) -> None:
        super().__init__()
        self.count, self.in_channels, self.size, self.classes = count, in_channels, size, classes
        from_data = {"in_channels": in_channels, "size": size, "spatial_dims": len(size), "classes": classes}
        self.members = nn.ModuleList(rebuilt(member, **from_data) for _ in range(count))

    @property
    def member(self) -> nn.Module:
        return self.members[0]


@dataclass
class EnsembleLoss(Loss):
    """The mean of `each` over the members."""

    each: Loss

    def prepare(self, batch: Batch) -> Batch:
        return self.each.prepare(batch)

    def __call__(self, network: Ensemble, batch: Batch) -> dict[str, Tensor]:
        return {"loss": torch.stack([self.each(member, batch)["loss"] for member in network.members]).mean()}
