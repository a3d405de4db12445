"""Evidence of displaced, enlarged and missing anatomy, from a head's warp to the atlas."""

from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.grids import per_case
from monai_ood.scores.ranges import Measured, OutOfRange
from monai_ood.scores.reasons import SHAPE
from monai_ood.scores.reference import Reference
from monai_ood.scores.statistics import Statistics
from monai_ood.transforms.fields import blur_evenly

_FOLDS = 5
_LEAST_MM = 0.25  # displacements below this are not measurable


@dataclass(kw_only=True)
class Displaced(Measured):
    """How far the tissue around any place has moved or grown, against how much it does there in normal heads.

    Args:
        one_sided: judge only the difference between left and right. Normal heads vary much, but on both sides alike.
    """

    one_sided: bool = False
    reason: str = SHAPE

    def normal_values(self, reference: Reference) -> Tensor:
        fields, watched = self._fields(reference.measures), reference.measures["watched"]
        folds, values = torch.arange(len(fields)) * _FOLDS // len(fields), []
        for fold in folds.unique():
            self._learn(fields[folds != fold], watched)
            values.append(self.value({name: reference.measures[name][folds == fold] for name in ("warp", "watched")}))
        self._learn(fields, watched)
        return torch.cat(values)

    def value(self, statistics: Statistics) -> Tensor:
        return self._deviations(statistics).flatten(1).amax(1)

    def locate(self, statistics: Statistics) -> Tensor:
        """A difference between the sides shows on both; the one that has moved further is the odd one."""
        moved = (statistics["warp"] - self.state["warp"]).square().sum(1, keepdim=True).sqrt()
        return _relative(self._deviations(statistics) * _smoothed(moved))

    def _fields(self, statistics: Statistics) -> Tensor:
        """The displacement along each axis, and its divergence: the growth."""
        warp = statistics["warp"]
        if self.one_sided:
            warp = torch.cat([warp[:, :1] + warp[:, :1].flip(2), warp[:, 1:] - warp[:, 1:].flip(2)], 1)
        parts = enumerate(warp.split(1, 1), start=2)
        growth = torch.stack([part.roll(-1, axis) - part.roll(1, axis) for axis, part in parts]).sum(0)
        return torch.cat([warp, _smoothed(growth)], 1)

    def _learn(self, fields: Tensor, watched: Tensor) -> None:
        variance, weights = _smoothed(fields.var(0, keepdim=True)), watched.mean(0, keepdim=True)
        usual = (variance * weights).flatten(2).sum(2) / (weights.sum() + 1e-6)
        self.state["mean"] = fields.mean(0, keepdim=True)
        self.state["variance"] = variance + 0.25 * per_case(usual, variance) + _LEAST_MM**2

    def _deviations(self, statistics: Statistics) -> Tensor:
        squares = (self._fields(statistics) - self.state["mean"]).square() / self.state["variance"]
        watched = statistics["watched"]
        watched = torch.minimum(watched, watched.flip(2)) if self.one_sided else watched
        return (_smoothed(squares.sum(1, keepdim=True)) * watched).clamp(min=1e-12).sqrt()

    def fit(self, reference: Reference) -> None:
        super().fit(reference)
        self.state["warp"] = reference.measures["warp"].mean(0, keepdim=True)


@dataclass(kw_only=True)
class Missing(OutOfRange):
    """Tissue that every normal head has is absent."""

    name: str = "missing"
    resolution: float = 0.003
    tolerance: float = 0.01
    reason: str = SHAPE
    says: str | None = "Tissue is missing."

    def locate(self, statistics: Statistics) -> Tensor:
        return _relative(statistics[self.name])

    def _rows(self, statistics: Statistics) -> Tensor:
        return statistics[self.name].flatten(1).amax(1, keepdim=True)


@dataclass(kw_only=True)
class Beyond(OutOfRange):
    """Something lies where normal heads have only air, or outside the grid that the network sees."""

    name: str = "beyond"
    resolution: float = 0.5
    tolerance: float = 1.0
    reason: str = SHAPE
    says: str | None = "Something lies outside the outline of the normal scans."

    steeper, enough = 2.0, 1


def _smoothed(fields: Tensor) -> Tensor:
    return blur_evenly(fields, 0.7)


def _relative(values: Tensor) -> Tensor:
    """From 0 to 1, as a map of probabilities is. The top is flat, so that it passes any threshold after resampling."""
    return (values / (0.8 * values.amax((2, 3, 4), keepdim=True)).clamp(min=1e-6)).clamp(max=1.0)
