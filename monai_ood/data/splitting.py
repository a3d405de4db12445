"""Dividing normal cases three ways, by subject."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from monai_ood.errors import InputError
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count

SHARES = (0.2, 0.12)  # for calibration, and for combining statistics
MOST_HELD_OUT = 2000  # in each part; more would only take cases from the network
FEWEST = 5  # cases for the network, and for combining statistics


class Split(NamedTuple):
    """Indices of cases; a subject's cases are adjacent."""

    network: list[int]
    combination: list[int]
    calibration: list[int]


def independent_units(digests: Sequence[str], subjects: Sequence[str | None]) -> list[list[int]]:
    """Cases that share a subject or are exact duplicates, in an order that depends on their content alone."""
    joined = DisjointSet(range(len(digests)))
    for names in (digests, subjects):
        first: dict[str, int] = {}
        for index, name in enumerate(names):
            if name is not None:
                joined.merge(index, first.setdefault(name, index))
    units = [sorted(unit, key=digests.__getitem__) for unit in joined.subsets()]
    return sorted(units, key=lambda unit: digests[unit[0]])


def split_cases(
    units: Sequence[list[int]],
    groups: Sequence[str | None],
    alpha: float,
    seed: int,
    held_out: Sequence[float] = SHARES,
) -> Split:
    """Each group gives its share to every part, and enough for a calibration of its own if half of it would do."""
    needed, total = cases_needed(alpha), len(groups)
    left = [units[index] for index in np.random.default_rng(seed).permutation(len(units))]
    sizes = Counter(groups)

    def take(quotas: dict[str | None, int], at_least: int) -> list[int]:
        taken: list[int] = []
        kept = []
        for unit in left:
            if quotas[groups[unit[0]]] > 0:
                taken += unit
                for index in unit:
                    quotas[groups[index]] -= 1
            else:
                kept.append(unit)
        while len(taken) < at_least and kept:
            taken += kept.pop()
        left[:] = kept
        return taken

    def shares(share: float) -> dict[str | None, int]:
        return {group: math.floor(size * min(share, MOST_HELD_OUT / total)) for group, size in sizes.items()}

    quotas = shares(held_out[0])
    quotas |= {group: max(quotas[group], needed) for group, size in sizes.items() if size >= 2 * needed}
    # Only every (1/alpha)-th case lets one more odd calibration case be outvoted, so round up where affordable.
    rounded_up = math.ceil((sum(quotas.values()) + 1) / (needed + 1)) * (needed + 1) - 1
    calibration = take(quotas, rounded_up if 3 * rounded_up <= total else needed)
    combination = take(shares(held_out[1]), FEWEST)
    network = [index for unit in left for index in unit]
    if len(calibration) < needed or min(len(combination), len(network)) < FEWEST:
        typical = max(1, total // max(1, len(units)))
        subjects = max(math.ceil(needed / typical) + 2 * math.ceil(FEWEST / typical), len(units) + 1)
        raise InputError(
            f"too few normal cases for alpha {alpha:g}: {count(total, 'case')} of {count(len(units), 'subject')}. "
            f"It needs at least {needed + 2 * FEWEST} cases ({needed} to calibrate, {FEWEST} to combine statistics and "
            f"{FEWEST} to train), with no subject in two of these parts: about {subjects} subjects like these. "
            "Add cases, or raise --alpha"
        )
    return Split(network, combination, calibration)


def effective_subjects(sizes: Sequence[int]) -> float:
    """As many subjects of equal size would carry the same information (Kish)."""
    return sum(sizes) ** 2 / sum(size**2 for size in sizes)
