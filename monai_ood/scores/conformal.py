"""P-values that hold for a new subject, however alike one subject's cases are (Lee, Barber and Willett, 2023)."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

Statistic = Callable[[np.ndarray], float]
_FAR_FEWER = 3
_FENCE = 3.5  # in distances from the median to the ninth decile: an exponential tail passes it once in 600 cases
_CLEAR, _NOTABLE = 0.01, 0.2  # a case with a smaller p-value adds no more, and one with a larger adds nothing


class Normals:
    """Scores of normal cases. Without `weights`, every subject has one vote, which its cases share."""

    def __init__(self, scores: np.ndarray, subjects: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.scores = scores.astype(np.float64)
        _, self.owners, self.sizes = np.unique(subjects, return_inverse=True, return_counts=True)
        self.subjects = len(self.sizes)
        self.weights = 1 / self.sizes[self.owners] if weights is None else weights.astype(np.float64)
        order = np.argsort(self.scores)
        self._ordered = self.scores[order]
        self._weight_from = np.append(np.cumsum(self.weights[order][::-1])[::-1], 0)
        self._samples: dict[tuple[Statistic, int], Normals] = {}

    def p_values(self, scores: ArrayLike) -> np.ndarray:
        """For single cases."""
        return np.minimum(1, (1 + self._weight_from[np.searchsorted(self._ordered, scores)]) / (1 + self.subjects))

    def subject_p_value(self, scores: Sequence[float]) -> float:
        """For "all these cases of one subject are normal": a statistic of their ranks, among those of normal subjects.

        A normal subject with more cases is cut into samples of this size. One with fewer errs on the safe side, and
        where most have far fewer, the statistic is one that itself allows for the number of cases.
        """
        if len(scores) == 1:
            return float(self.p_values(scores[0]))
        ranks = (1 + self.reaching(np.array(scores))) / (1 + len(self.scores))
        statistic = _mean_surprise if len(scores) <= _FAR_FEWER * (np.median(self.sizes) - 1) else _simes
        if (key := (statistic, min(len(scores), int(self.sizes.max())))) not in self._samples:
            self._samples[key] = self._sampled(*key)
        return float(self._samples[key].p_values(statistic(ranks)))

    def reaching(self, scores: np.ndarray) -> np.ndarray:
        """How many normal cases score at least as high."""
        return len(self.scores) - np.searchsorted(self._ordered, scores)

    def maxima(self) -> np.ndarray:
        """Each subject's highest score."""
        highest = np.full(self.subjects, -np.inf)
        np.maximum.at(highest, self.owners, self.scores)
        return highest

    def _sampled(self, statistic: Statistic, size: int) -> Normals:
        samples = [
            (statistic(ranks[start : start + size]), owner)
            for owner, ranks in enumerate(self._ranks_among_others)
            for start in range(0, max(1, len(ranks) - size + 1), size)
        ]
        values, owners = map(np.array, zip(*samples, strict=True))
        return Normals(values, owners, (np.bincount(self.owners, self.weights) / np.bincount(owners))[owners])

    @cached_property
    def _ranks_among_others(self) -> list[np.ndarray]:
        """Of each subject's cases, in a random order: what they would get if that subject were new."""
        order = np.lexsort((np.random.default_rng(0).random(len(self.scores)), self.owners))
        return [
            (1 + self.reaching(own) - stats.rankdata(-own, "max")) / (1 + len(self.scores) - len(own))
            for own in np.split(self.scores[order], self.sizes.cumsum()[:-1])
        ]


def odd_ones(scores: np.ndarray, normal: np.ndarray, least_spread: float = 0.0) -> np.ndarray:
    """Which scores lie so far beyond nine tenths of the normal ones that their cases are probably abnormal."""
    median, high = np.quantile(normal, [0.5, 0.9])
    return scores > median + _FENCE * max(least_spread, high - median)


def robust_weights(scores: np.ndarray, subjects: np.ndarray, alpha: float, least_spread: float) -> np.ndarray:
    """So that a few abnormal cases among the normal ones cannot use up all the false alarms that alpha allows.

    A subject with far fewer cases than usual has less than a whole vote. Odd cases together have at most half of the
    votes that may lie above the threshold: as long as they are as rare as normal cases can be, that changes nothing.
    """
    _, owners, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
    votes = np.minimum(1, 2 * sizes / np.median(sizes))
    weights, odd = (votes / votes.mean() / sizes)[owners], odd_ones(scores, scores, least_spread)
    allowed = max(0, alpha * (len(sizes) + 1) - 1) / 2
    return np.where(odd, weights * min(1, allowed / (weights[odd].sum() or 1)), weights)


def _mean_surprise(p_values: np.ndarray) -> float:
    """Several odd cases outweigh a single one, which many a normal subject has."""
    return float(np.log(_NOTABLE / p_values.clip(_CLEAR, _NOTABLE)).mean())


def _simes(p_values: np.ndarray) -> float:
    """His p-value, negated. It holds for any number of cases, unless their scores are negatively related."""
    return -float((np.sort(p_values) * len(p_values) / np.arange(1, len(p_values) + 1)).min())
