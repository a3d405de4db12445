"""The batch's scores beside those of the calibration cases, laid out for the page's SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_BINS = 48
_REACH = 1.5  # beyond the calibration cases, in widths of their range; what lies further shares the last bar


def score_histogram(rows: Sequence[Mapping[str, Any]], normal: np.ndarray) -> dict[str, Any] | None:
    """Positions and heights are shares, from 0 to 1. Each side's tallest bar has full height."""
    scored = [row for row in rows if row["score"] is not None]
    if not scored:
        return None
    scores, flagged = np.array([row["score"] for row in scored]), np.array([bool(row["is_ood"]) for row in scored])
    reach = _REACH * float(np.ptp(normal)) or 1.0
    low = max(min(scores.min(), normal.min()), normal.min() - reach)
    high = max(min(max(scores.max(), normal.max()), normal.max() + reach), low + 1e-6)

    def counts(values: np.ndarray) -> np.ndarray:
        return np.histogram(values.astype(float).clip(low, high), _BINS, (float(low), float(high)))[0]

    everything, calibration = counts(scores), counts(normal)
    return {
        "bins": _BINS,
        "batch": _bars(everything, everything.max()),
        "flagged": _bars(counts(scores[flagged]), everything.max()),
        "normal": _bars(calibration, calibration.max()),
        "ticks": [((tick - low) / (high - low), f"{tick:g}") for tick in _ticks(low, high)],
        "beyond": int(((scores > high) | (scores < low)).sum()),
    }


def _bars(counts: np.ndarray, tallest: int) -> list[tuple[int, float, int]]:
    """The place, height and count of each bar. A single case among thousands is still visible."""
    return [(place, max(0.02, number / tallest), number) for place, number in enumerate(counts.tolist()) if number]


def _ticks(low: float, high: float) -> list[float]:
    power = 10 ** math.floor(math.log10((high - low) / 8))
    step = next(factor * power for factor in (1, 2, 5, 10) if (high - low) / (factor * power) <= 10)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
