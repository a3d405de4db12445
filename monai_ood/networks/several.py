"""Several networks in one model, each a source of evidence."""

from collections.abc import Mapping
from typing import Any, Self

from torch import nn

from monai_ood.parts import Part, is_trainable, rebuilt


class Networks(nn.Module, Part):
    """Networks by name. One without trainable weights is frozen: it keeps its weights and its evaluation mode."""

    def __init__(self, members: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self.named = nn.ModuleDict(members)

    @property
    def members(self) -> dict[str, nn.Module]:
        return dict(self.named.items())

    def rebuilt(self, **from_data: Any) -> Networks:
        from_data.pop("context_size", None)  # patches would not suit the other members
        members = self.members.items()
        return Networks({name: rebuilt(own, **from_data) if is_trainable(own) else own for name, own in members})

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for member in self.members.values():
            member.train(mode and is_trainable(member))
        return self
