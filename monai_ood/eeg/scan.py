"""From the scores of single windows to those of blocks."""

import math
from typing import NamedTuple

import numpy as np


class Runs(NamedTuple):
    """The strongest run of windows in each block."""

    scores: np.ndarray
    firsts: np.ndarray
    stops: np.ndarray


def over_channels(excess: np.ndarray) -> np.ndarray:
    """The largest Σ/√k of any k channels, for (windows, channels): one channel can suffice, and many add up."""
    sums = np.sort(excess)[:, ::-1].cumsum(1)
    return (sums / np.sqrt(np.arange(1, excess.shape[1] + 1))).max(1)


def block_hop(block: int) -> int:
    """Windows from the start of one scored block to that of the next."""
    return max(1, block // 2)


def strongest_runs(excess: np.ndarray, block: int) -> Runs:
    """The largest Σ/√k of any k consecutive windows, in blocks of `block` windows that overlap by half.

    A brief, strong event is not averaged away, and a long, faint one adds up.
    """
    block = min(block, len(excess))
    room = len(excess) - block
    origins = np.linspace(0, room, 1 + math.ceil(room / block_hop(block))).round().astype(int)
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
