"""A cell's statistics, the same however it is turned."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import torch
from torch import Tensor

from monai_ood.cells.stain import disc, restained, stain_of, standardised
from monai_ood.networks import VAE
from monai_ood.scores import Statistics, VAEStatistics


@dataclass
class CellStatistics(VAEStatistics):
    """Those of the VAE in the standard stain, averaged over the four quarter turns and their mirror images.

    `stain` holds what standardising took away: the colours of the glass and of the nucleus.
    """

    map: str = "residual"

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        standard, views = standardised(inputs), []
        for turns, mirror in product(range(4), ([], [3])):
            view = super().__call__(standard.rot90(turns, (2, 3)).flip(mirror), network)
            views.append(view | {"map": view["map"].flip(mirror).rot90(-turns, (2, 3))})
        means = {name: torch.stack([view[name] for view in views]).mean(0) for name in views[0]}
        glass, nucleus = stain_of(inputs)
        return means | {"map": means["map"] * disc(inputs), "stain": torch.cat([glass, nucleus.log()], 1).flatten(1)}

    def restore(self, inputs: Tensor, network: VAE) -> Tensor:
        return restained(network(inputs), inputs)
