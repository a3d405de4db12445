"""The two maps that anyone would try first. A learned map has to beat them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from monai_ood.scores import Statistics, StatisticsInferer
from monai_ood.transforms.fields import blur_evenly
from monai_ood.transforms.intensity import depth_inside


@dataclass
class BrightSpots(StatisticsInferer):
    """Smoothed brightness, away from the edge of the head.

    Args:
        smoothing: in pixels.
        margin: about how much of the edge is left out, as a share of the image's longest side.
    """

    smoothing: float = 1.0
    margin: float = 0.05

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        inside = depth_inside(inputs, self.margin) > 0.9
        return _with_peak(blur_evenly(inputs.amax(1, keepdim=True), self.smoothing) * inside)


@dataclass
class ZScores(StatisticsInferer):
    """Each pixel's distance from its mean over the training images, in standard deviations, smoothed."""

    smoothing: float = 1.5

    def fit(self, training: Iterable[Tensor], network: Any) -> None:
        count, sums, squares = 0, Tensor([0.0]), Tensor([0.0])
        for images in map(Tensor.cpu, training):
            count, sums, squares = count + images.shape[0], sums + images.sum(0), squares + images.square().sum(0)
        mean = sums / count
        self.state.update(mean=mean, spread=(squares / count - mean.square()).clamp(min=0).sqrt() + 0.02)

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        z_scores = (inputs - self.state["mean"].to(inputs)) / self.state["spread"].to(inputs)
        return _with_peak(blur_evenly(z_scores, self.smoothing).abs().amax(1, keepdim=True))


def _with_peak(anomaly: Tensor) -> Statistics:
    return {"local": anomaly.flatten(1).amax(1), "map": anomaly}
