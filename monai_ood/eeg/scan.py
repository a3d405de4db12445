"""From the scores of single windows to a decision that allows for a recording's length."""

import math
from typing import NamedTuple

import numpy as np

_MOST_IN_TAIL = 30


class Runs(NamedTuple):
    """The strongest run of windows in each block."""

    scores: np.ndarray
    firsts: np.ndarray
    stops: np.ndarray


def over_channels(excess: np.ndarray) -> np.ndarray:
    """The largest Σ/√k of any k channels, for (windows, channels): one channel can suffice, and many add up."""
    sums = np.sort(excess)[:, ::-1].cumsum(1)
    return (sums / np.sqrt(np.arange(1, excess.shape[1] + 1))).max(1)


def strongest_runs(excess: np.ndarray, block: int) -> Runs:
    """The largest Σ/√k of any k consecutive windows, in blocks of `block` windows that overlap by half.

    A brief, strong event is not averaged away, and a long, faint one adds up.
    """
    block = min(block, len(excess))
    room = len(excess) - block
    origins = np.linspace(0, room, 1 + math.ceil(room / max(1, block // 2))).round().astype(int)
    sums = np.concatenate([[0], excess.cumsum(dtype=np.float64)])
    best = Runs(np.full(len(origins), -np.inf), origins.copy(), origins.copy())
    for length in range(1, block + 1):
        firsts = origins[:, None] + np.arange(block - length + 1)
        scores = (sums[firsts + length] - sums[firsts]) / math.sqrt(length)
        better = scores.max(1) > best.scores
        best.scores[better] = scores.max(1)[better]
        best.firsts[better] = (origins + scores.argmax(1))[better]
        best.stops[better] = best.firsts[better] + length
    return best


def block_p_values(scores: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Conformal p-values, continued below 1 / (n + 1) for scores that pass all n calibration blocks.

    If the k largest exceed the next one, u, by independent exponential amounts with the sum S, then a new normal block
    passes u + x with the probability (k + 1) / (n + 1) · (1 + x / S)^−k, whatever the exponential's scale.
    """
    ordered, total = np.sort(normal).astype(np.float64), len(normal) + 1
    reached = len(ordered) - np.searchsorted(ordered, scores)
    tail = min(_MOST_IN_TAIL, len(ordered) // 2)
    base = ordered[-tail - 1]
    excess = (ordered[len(ordered) - tail :] - base).sum()
    continued = (tail + 1) * (1 + (scores - base).clip(0) / excess) ** -tail if excess > 0 else np.ones(len(scores))
    return np.where(reached > 0, 1 + reached, continued.clip(np.finfo(np.float32).tiny, 1)) / total
