"""How well maps and masks find lesions. Cases become tallies that add up, so that any number can stream through."""

import operator
from collections.abc import Collection, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, sparse

from monai_ood.metrics.detection import Counts, with_intervals

_BINS = 2**13
_LOG_RANGE = (-16.0, 8.0)  # bins are 0.3% wide
_MOST_GROUPS = 256
SIZE_EDGES = {"ml": (1, 10), "pixels": (50, 500)}


class Tally(NamedTuple):
    histogram: sparse.csr_array  # one row: the map's values within lesions, then outside them
    overlap: int  # twice the pixels in both masks
    area: int  # the pixels of both masks together
    lesions: np.ndarray  # in three bands of size
    found: np.ndarray  # those of them that the mask touches
    false_findings: int
    cases: int
    unit: str

    def plus(self, other: Tally) -> Tally:
        return Tally(*map(operator.add, self[:-1], other[:-1], strict=True), self.unit)  # type: ignore[call-arg]


class Tallies:
    """Adds up each subject's cases of each kind. Beyond 256 subjects, some share a tally and are resampled as one."""

    def __init__(self) -> None:
        self._groups: dict[str, int] = {}
        self._tallies: dict[tuple[str, int], Tally] = {}

    def add(self, kind: str, subject: str, counted: Tally) -> None:
        key = kind, self._groups.setdefault(subject, len(self._groups) % _MOST_GROUPS)
        self._tallies[key] = self._tallies[key].plus(counted) if key in self._tallies else counted

    def of(self, kinds: Collection[str]) -> tuple[list[Tally], np.ndarray]:
        """The tallies of these kinds, and the group of subjects that each belongs to."""
        keys = [key for key in self._tallies if key[0] in kinds]
        return [self._tallies[key] for key in keys], np.array([group for _, group in keys])


def tally(anomaly: np.ndarray, mask: np.ndarray, truth: np.ndarray | None, voxel_ml: float | None) -> Tally:
    """`truth` is None for a normal case."""
    truth = np.zeros(mask.shape, bool) if truth is None else truth
    low, high = _LOG_RANGE
    bins = ((high - np.log(np.maximum(anomaly, 1e-30))) * (_BINS / (high - low))).clip(0, _BINS - 1).astype(np.int32)
    histogram = np.bincount((bins + _BINS * ~truth).ravel(), minlength=2 * _BINS)
    lesions, lesion_count = _regions(truth)
    findings, finding_count = _regions(mask)
    sizes, unit = (
        np.bincount(lesions[truth], minlength=lesion_count + 1) * (voxel_ml or 1),
        "ml" if voxel_ml else "pixels",
    )
    bands = (sizes >= SIZE_EDGES[unit][0]).astype(int) + (sizes > SIZE_EDGES[unit][1])
    return Tally(
        sparse.csr_array(histogram[None]),
        2 * int((mask & truth).sum()),
        int(mask.sum() + truth.sum()),
        np.bincount(bands[1:], minlength=3),
        np.bincount(bands[np.unique(lesions[mask & truth])], minlength=3),
        finding_count - len(set(findings[mask & truth])),
        1,
        unit,
    )


def pixel_metrics(tallies: Sequence[Tally], subjects: np.ndarray, suffix: str = "") -> dict[str, Any]:
    """Average precision, Dice at the model's threshold and Dice at the best one, pooled over all pixels."""
    histograms = sparse.vstack([item.histogram for item in tallies]).T.tocsr()
    overlaps, areas = np.array([(item.overlap, item.area) for item in tallies], float).T

    def measure(weights: np.ndarray) -> dict[str, float]:
        counts = Counts(*(histograms @ weights).reshape(2, _BINS))
        dice = (weights @ overlaps) / (weights @ areas)
        return {
            f"pixel_ap{suffix}": counts.average_precision(),
            f"dice{suffix}": dice,
            f"best_dice{suffix}": counts.best_dice(),
        }

    return with_intervals(measure, subjects)


def lesions_by_size(tallies: Sequence[Tally]) -> dict[str, dict[str, int]]:
    total = reduce(Tally.plus, tallies)
    unit, (small, large) = total.unit, SIZE_EDGES[total.unit]
    names = (f"under {small} {unit}", f"{small} to {large} {unit}", f"over {large} {unit}")
    bands = zip(names, total.lesions.tolist(), total.found.tolist(), strict=True)
    return {name: {"lesions": lesions, "found": found} for name, lesions, found in bands}


def _regions(mask: np.ndarray) -> tuple[np.ndarray, int]:
    return ndimage.label(mask, np.ones((3,) * mask.ndim)) if mask.any() else (mask.astype(np.int8), 0)
