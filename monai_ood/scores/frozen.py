"""A part whose `state` is the weights of a network that is no longer trained."""

from functools import cached_property
from typing import Any

import torch
from torch import nn

from monai_ood.parts import Part


class Frozen(Part):
    def blank_network(self) -> nn.Module:
        raise NotImplementedError

    def keep(self, network: nn.Module) -> None:
        self.state.update(network.state_dict())
        self._built.clear()

    def network_on(self, device: torch.device) -> Any:
        if device not in self._built:
            with torch.device("meta"):
                network = self.blank_network()
            network.load_state_dict({name: values.to(device) for name, values in self.state.items()}, assign=True)
            self._built[device] = network.eval().requires_grad_(False)
        return self._built[device]

    @cached_property
    def _built(self) -> dict[torch.device, nn.Module]:
        return {}
