"""How well maps and masks find lesions. Each case becomes a small tally, so that any number can stream through."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, sparse

from monai_ood.metrics.detection import Counts, with_intervals

_BINS = 2**13
_LOG_RANGE = (-16.0, 8.0)  # bins are 0.3% wide
SIZE_EDGES = {"ml": (1, 10), "pixels": (50, 500)}


class Tally(NamedTuple):
    histogram: sparse.csr_array  # one row: the map's values within lesions, then outside them
    overlap: int  # twice the pixels in both masks
    area: int  # the pixels of both masks together
    lesions: list[tuple[float, bool]]  # each one's size, and whether the mask touches it
    false_findings: int
    unit: str


def tally(anomaly: np.ndarray, mask: np.ndarray, truth: np.ndarray | None, voxel_ml: float | None) -> Tally:
    """`truth` is None for a normal case."""
    truth = np.zeros(mask.shape, bool) if truth is None else truth
    low, high = _LOG_RANGE
    bins = ((high - np.log(np.maximum(anomaly, 1e-30))) * (_BINS / (high - low))).clip(0, _BINS - 1).astype(np.int32)
    histogram = np.bincount((bins + _BINS * ~truth).ravel(), minlength=2 * _BINS)
    lesions, lesion_count = _regions(truth)
    findings, finding_count = _regions(mask)
    sizes, found = np.bincount(lesions[truth], minlength=lesion_count + 1) * (voxel_ml or 1), set(lesions[mask & truth])
    return Tally(
        sparse.csr_array(histogram[None]),
        2 * int((mask & truth).sum()),
        int(mask.sum() + truth.sum()),
        [(float(sizes[label]), label in found) for label in range(1, lesion_count + 1)],
        finding_count - len(set(findings[mask & truth])),
        "ml" if voxel_ml else "pixels",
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
    unit = tallies[0].unit
    small, large = SIZE_EDGES[unit]
    names = (f"under {small} {unit}", f"{small} to {large} {unit}", f"over {large} {unit}")
    report = {name: {"lesions": 0, "found": 0} for name in names}
    for size, found in (lesion for item in tallies for lesion in item.lesions):
        band = report[names[(size >= small) + (size > large)]]
        band["lesions"] += 1
        band["found"] += found
    return report


def _regions(mask: np.ndarray) -> tuple[np.ndarray, int]:
    return ndimage.label(mask, np.ones((3,) * mask.ndim)) if mask.any() else (mask.astype(np.int8), 0)
