"""Methods that look at the pixels themselves, with no network to train."""

import math
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from monai_ood.grids import coarser, shrink
from monai_ood.parts import Part
from monai_ood.scores import Statistics, StatisticsInferer


class Pixels(nn.Module, Part):
    """An image as one row, averaged down to about `most` values so that a covariance of them fits into memory."""

    def __init__(self, most: int = 3072) -> None:
        super().__init__()
        self.most = most

    def forward(self, images: Tensor) -> Tensor:
        return self.shrunk(images).flatten(1)

    def shrunk(self, images: Tensor) -> Tensor:
        size = images.shape[2:]
        factor = max(1, (math.prod(images.shape[1:]) / self.most) ** (1 / len(size)))
        return shrink(images, coarser(size, factor))


@dataclass
class FeatureStatistics(StatisticsInferer):
    """The network's output as `features`."""

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        return {"features": network(inputs)}


@dataclass
class TrivialStatistics(StatisticsInferer):
    """`brightness`, `variance`, and `foreground_area`: the share of values above `background`."""

    background: float = 0.1

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        values = inputs.flatten(1)
        area = (values > self.background).float().mean(1)
        return {"brightness": values.mean(1), "variance": values.var(1), "foreground_area": area}
