"""Networks of one design, each trained on other subjects."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from monai_ood.parts import Part


class Folds(nn.Module, Part):
    """The networks of a cross-fitted model. `forward` is the mean of theirs."""

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.each = nn.ModuleList(members)

    @property
    @torch.jit.unused
    def members(self) -> list[nn.Module]:
        return list(self.each)

    def forward(self, images: Tensor) -> Tensor:
        return torch.stack([member(images) for member in self.each]).mean(0)


def members_of(network: nn.Module) -> list[nn.Module]:
    return network.members if isinstance(network, Folds) else [network]
