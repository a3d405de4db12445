"""Dividing normal cases by subject, so that each calibration score comes from a network that has not seen it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from monai_ood.errors import InputError
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count

CALIBRATION_SHARE, COMBINATION_SHARE = 0.2, 0.12
MOST_HELD_OUT = 2000  # cases in each part; more would only be taken from the network
FEWEST = 5  # cases for a network, and for combining its statistics
Unit = list[int]  # the cases of one subject


class Fold(NamedTuple):
    """The cases that one network is trained on, and those that put its statistics on one scale."""

    network: list[int]
    combination: list[int]


class Split(NamedTuple):
    """Indices of cases; a subject's cases are adjacent. Where none is kept for calibration, the folds' own serve."""

    folds: list[Fold]
    calibration: list[int]


def independent_units(digests: Sequence[str], subjects: Sequence[str | None]) -> list[Unit]:
    """Cases that share a subject or are exact duplicates, in an order that depends on their content alone."""
    joined = DisjointSet(range(len(digests)))
    for names in (digests, subjects):
        first: dict[str, int] = {}
        for index, name in enumerate(names):
            if name is not None:
                joined.merge(index, first.setdefault(name, index))
    units = [sorted(unit, key=digests.__getitem__) for unit in joined.subsets()]
    return sorted(units, key=lambda unit: digests[unit[0]])


def owners_of(units: Sequence[Unit]) -> dict[int, int]:
    """For each case, the number of its unit."""
    return {index: number for number, unit in enumerate(units) for index in unit}


def split_cases(
    units: Sequence[Unit], groups: Sequence[str | None], alpha: float, seed: int, cross_fit: bool | None = None
) -> Split:
    """Three parts where subjects abound. Otherwise two halves, each of which judges the other."""
    needed, total = cases_needed(alpha), sum(map(len, units))
    shuffled = [units[index] for index in np.random.default_rng(seed).permutation(len(units)).tolist()]
    if cross_fit is None:
        cross_fit = CALIBRATION_SHARE * len(units) < 2 * (needed + 1)
    split = _in_halves(shuffled, groups) if cross_fit else _three_ways(shuffled, groups, needed)
    if total < needed or min(map(len, split.folds[0])) < FEWEST:
        fewest = max(needed, 2 * FEWEST) if cross_fit else needed + 2 * FEWEST
        raise InputError(
            f"too few normal cases for alpha {alpha:g}: {count(total, 'case')} of {count(len(units), 'subject')}. "
            f"It takes {fewest} subjects to flag anything. Add subjects, or raise --alpha. If the number of subjects "
            "is wrong, give a CSV with a subject column"
        )
    return split


def _in_halves(units: Sequence[Unit], groups: Sequence[str | None]) -> Split:
    """Each half has as many subjects of each group, and about as many cases."""
    halves: tuple[list[int], list[int]] = ([], [])
    ordered = sorted(units, key=lambda unit: (groups[unit[0]] or "", -len(unit)))
    for start in range(0, len(ordered), 2):
        for unit, half in zip(ordered[start : start + 2], sorted(halves, key=len), strict=False):
            half += unit
    return Split([Fold(*halves), Fold(*halves[::-1])], [])


def _three_ways(units: Sequence[Unit], groups: Sequence[str | None], needed: int) -> Split:
    """Each group gives its share to every part, and enough for a calibration of its own if half of it would do."""
    left, sizes = list(units), Counter(groups[unit[0]] for unit in units)
    largest_share = MOST_HELD_OUT / max(1, sum(map(len, units)))

    def take(quotas: dict[str | None, int], at_least: int) -> list[int]:
        taken: list[Unit] = []
        kept: list[Unit] = []
        for unit in left:
            quotas[groups[unit[0]]] -= 1
            (taken if quotas[groups[unit[0]]] >= 0 else kept).append(unit)
        while len(taken) < at_least and kept:
            taken.append(kept.pop())
        left[:] = kept
        return [index for unit in taken for index in unit]

    def shares(share: float) -> dict[str | None, int]:
        return {group: math.floor(size * min(share, largest_share)) for group, size in sizes.items()}

    quotas = shares(CALIBRATION_SHARE)
    quotas |= {group: max(quotas[group], needed) for group, size in sizes.items() if size >= 2 * needed}
    # Only every (1/alpha)-th subject lets one more odd one be outvoted, so round up where affordable.
    rounded_up = math.ceil((sum(quotas.values()) + 1) / (needed + 1)) * (needed + 1) - 1
    calibration = take(quotas, rounded_up if 3 * rounded_up <= len(units) else needed)
    combination = take(shares(COMBINATION_SHARE), FEWEST)
    return Split([Fold([index for unit in left for index in unit], combination)], calibration)
