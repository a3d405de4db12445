"""How far each case stands out from the others of its scanner or site."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

FEWEST_IN_GROUP = 8  # subjects; the middle of fewer may itself be abnormal
STANDS_OUT = 4.0  # one normal case in a hundred gets there, if the tail is exponential
_UPPER = 0.8
_BORROWED = 10  # a group's spread is taken as if it had this many cases more, with the spread of all groups


class Standing(NamedTuple):
    deviation: float  # above the group's median, in its spread
    rank_in_group: int
    suspect: bool


def standings(scores: Sequence[float], groups: Sequence[str | None], subjects: Sequence[int]) -> list[Standing]:
    """The cases of a group that is too small are measured against all cases."""
    values, small = np.array(scores), too_small(groups, subjects)
    members = {group: np.array([own == group for own in groups]) for group in set(groups)}
    above = values - np.median(values)
    for group in members.keys() - small:
        above[members[group]] = values[members[group]] - np.median(values[members[group]])
    common = max(0.0, _spread(above)) or float(np.abs(above).mean()) or 1.0
    deviations, ranks = above / common, np.zeros(len(values), int)
    for group, own in members.items():
        ranks[own] = stats.rankdata(-values[own], "ordinal")
        if group not in small:
            spread = (own.sum() * _spread(above[own]) + _BORROWED * common) / (own.sum() + _BORROWED)
            deviations[own] = above[own] / spread
    return [
        Standing(own, rank, own > STANDS_OUT) for own, rank in zip(deviations.tolist(), ranks.tolist(), strict=True)
    ]


def too_small(groups: Sequence[str | None], subjects: Sequence[int]) -> set[str | None]:
    sizes = Counter(group for group, _ in set(zip(groups, subjects, strict=True)))
    return {group for group, size in sizes.items() if size < FEWEST_IN_GROUP}


def _spread(above: np.ndarray) -> float:
    """Normal scores have a long upper tail. This is the scale of an exponential one through their 80th percentile."""
    return float(np.quantile(above, _UPPER) / np.log(0.5 / (1 - _UPPER)))
