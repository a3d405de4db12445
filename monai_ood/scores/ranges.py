"""Measures that have a normal range."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from monai_ood.scores.evidence import Evidence
from monai_ood.scores.gaussians import distances, fit_gaussians, held_out_distances
from monai_ood.scores.reasons import UNLIKE
from monai_ood.scores.reference import Reference
from monai_ood.scores.score import Score
from monai_ood.scores.statistics import Statistics
from monai_ood.scores.surprise import fit_robust_surprise

_NINTH_DECILE = 1.2816  # of a standard normal distribution
_RANGE = (0.025, 0.975)


@dataclass(kw_only=True)
class Measured(Evidence):
    """Evidence from the preprocessing's measures. No network has learned them, so every training case informs it.

    Its scale withstands a few spoiled scans among those.

    Args:
        reason, says: what a flag for it is called, and a sentence in place of that reason's usual one.
    """

    weight: float = 1.0
    reason: str = UNLIKE
    says: str | None = None

    least_spread = 0.25  # of `value`, which is in standard deviations
    steeper = 2.0
    enough = 50  # normal cases to know its range

    def applies(self, reference: Reference) -> bool:
        return bool(reference.measures)

    def rescale(self, values: Tensor) -> None:
        # Few cases give a narrow range by chance, and among many measures one such would drown every lesion.
        median, widening = values.median(), max(1.0, self.enough / len(values))
        widened = median + widening * (values - median)
        self.state["surprise"] = fit_robust_surprise(widened, widening * self.least_spread, self.steeper)


@dataclass
class OutOfRange(Measured):
    """How many standard deviations a measure lies beyond its median, in its worst column.

    Args:
        low: it is unusual when small, not when large.
        log: take its logarithm.
        resolution: the least that counts as one standard deviation, however alike the normal cases are.
        tolerance: a change of up to this is harmless.
    """

    name: str
    low: bool = False
    log: bool = False
    resolution: float = 0.0
    tolerance: float = 0.0

    least_spread = steeper = 1.0  # real scans have faults of their own, so the tails are long

    def applies(self, reference: Reference) -> bool:
        return self.name in reference.measures

    def normal_values(self, reference: Reference) -> Tensor:
        rows = self._rows(reference.measures)
        median, high = rows.quantile(torch.tensor([0.5, 0.9]), 0)
        spread = ((high - median) / _NINTH_DECILE).clamp(min=max(self.resolution, 1e-6))
        self.state.update(median=median, spread=spread)
        return self.value(reference.measures)

    def value(self, statistics: Statistics) -> Tensor:
        excess = self._rows(statistics) - self.state["median"]
        return ((excess - excess.clamp(0.0, float(self.tolerance))) / self.state["spread"]).amax(1)

    def _rows(self, statistics: Statistics) -> Tensor:
        rows = statistics[self.name].flatten(1)
        return (-1 if self.low else 1) * (rows.clamp(min=1e-6).log() if self.log else rows)


@dataclass
class OffPattern(Measured):
    """The Mahalanobis distance of several measures that vary together.

    Args:
        resolution: a change of any one of them by this much is never unusual.
        ridge: shrinkage of their correlations.
    """

    names: Sequence[str]
    resolution: float = 0.0
    ridge: float = 0.05

    steeper = 1.0

    def applies(self, reference: Reference) -> bool:
        return all(name in reference.measures for name in self.names)

    def normal_values(self, reference: Reference) -> Tensor:
        rows = self._rows(reference.measures)
        typical = held_out_distances([rows], self.ridge, self.resolution)
        # The oddest normal cases would teach it to accept their faults.
        kept = typical <= 2 * typical.median()
        self.state.update(fit_gaussians([rows[kept]], self.ridge, self.resolution))
        return held_out_distances([rows[kept]], self.ridge, self.resolution)

    def value(self, statistics: Statistics) -> Tensor:
        return distances(self._rows(statistics), self.state)[:, 0]

    def _rows(self, statistics: Statistics) -> Tensor:
        return torch.column_stack([statistics[name] for name in self.names])


@dataclass
class NormalRanges(Score):
    """Reports measures of the first channel, each between `<name>_low` and `<name>_high` in 95% of normal cases.

    Args:
        names: measures with one value a channel.
        by_axis: measures with one value for each of `axes`.
    """

    names: Sequence[str] = ()
    by_axis: Sequence[str] = ()
    axes: Sequence[str] = field(default_factory=lambda: ["lr", "ap", "si"])

    def fit(self, reference: Reference) -> None:
        self.state.update({name: rows.quantile(torch.tensor(_RANGE)) for name, rows in self._of(reference.measures)})

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        parts: dict[str, Tensor] = {}
        for name, rows in self._of(statistics):
            low, high = (limit.expand_as(rows) for limit in self.state[name])
            parts |= {name: rows, f"{name}_low": low, f"{name}_high": high}
        return parts

    def _of(self, statistics: Statistics) -> list[tuple[str, Tensor]]:
        columns = [(name, statistics[name][:, 0]) for name in self.names]
        for name in self.by_axis:
            columns += [(f"{name}_{axis}", statistics[name][:, place]) for place, axis in enumerate(self.axes)]
        return columns
