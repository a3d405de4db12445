"""How well scores separate abnormal cases, the positive class, from normal ones."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 500


class Counts(NamedTuple):
    """The weight of each class at each distinct score, the highest score first.

    Working from counts lets one sort serve every bootstrap sample, and lets pixels come as histograms.
    """

    positive: np.ndarray
    negative: np.ndarray

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates."""
        return tuple(np.r_[0, side.cumsum() / side.sum()] for side in (self.negative, self.positive))  # type: ignore

    def precision(self) -> np.ndarray:
        return self.positive.cumsum() / np.maximum((self.positive + self.negative).cumsum(), 1e-12)

    def auroc(self) -> float:
        false, true = self.roc()
        return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)

    def average_precision(self) -> float:
        return float(self.precision() @ self.positive / self.positive.sum())

    def fpr_at_tpr(self, rate: float = 0.95) -> float:
        false, true = self.roc()
        return float(false[np.searchsorted(true, rate - 1e-12)])

    def best_dice(self) -> float:
        return float(
            (2 * self.positive.cumsum() / ((self.positive + self.negative).cumsum() + self.positive.sum())).max()
        )


def ranked(scores: np.ndarray, abnormal: np.ndarray) -> Callable[[np.ndarray], Counts]:
    """A function from the cases' weights to their counts."""
    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    _, places = np.unique(-scores, return_inverse=True)
    return lambda weights: Counts(np.bincount(places, weights * abnormal), np.bincount(places, weights * ~abnormal))


def resampled_weights(subjects: np.ndarray) -> Iterator[np.ndarray]:
    """For each bootstrap sample of subjects, how often each case is in it. The same subjects give the same samples."""
    names, owners = np.unique(subjects, return_inverse=True)
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[owners].astype(float)


def with_intervals(measure: Callable[[np.ndarray], Mapping[str, float]], subjects: np.ndarray) -> dict[str, Any]:
    """Each value of `measure`, a function of the cases' weights, and under `<name>_ci` its 95% bootstrap interval."""
    with np.errstate(invalid="ignore", divide="ignore"):  # a sample may lack one class; it is then left out
        values, samples = measure(np.ones(len(subjects))), [measure(weights) for weights in resampled_weights(subjects)]
    report: dict[str, Any] = {}
    for name, value in values.items():
        if np.isfinite(value):
            drawn = [sample[name] for sample in samples if np.isfinite(sample[name])]
            report |= {name: float(value), f"{name}_ci": np.quantile(drawn, [0.025, 0.975]).tolist()}
    return report


def detection_metrics(scores: np.ndarray, abnormal: np.ndarray, subjects: np.ndarray) -> dict[str, Any]:
    counts_of = ranked(scores, abnormal)

    def measure(weights: np.ndarray) -> dict[str, float]:
        counts = counts_of(weights)
        if not (counts.positive.any() and counts.negative.any()):
            return dict.fromkeys(("auroc", "auprc", "fpr_at_95_tpr"), np.nan)
        return {"auroc": counts.auroc(), "auprc": counts.average_precision(), "fpr_at_95_tpr": counts.fpr_at_tpr()}

    report = with_intervals(measure, subjects)
    if "auroc" not in report:
        return report
    # Where the classes separate, every resample agrees. What could have been missed depends on the subjects.
    apart = np.isclose(abs(report["auroc"] - 0.5), 0.5)
    positives, negatives = (len(set(subjects[side])) if apart else int(side.sum()) for side in (abnormal, ~abnormal))
    _widen(report, "auroc", _auroc_limits(report["auroc"], positives, negatives))
    _widen(report, "auprc", _share_limits(report["auprc"], positives))
    _widen(report, "fpr_at_95_tpr", _share_limits(report["fpr_at_95_tpr"], negatives))
    return report


def rate(name: str, flagged: np.ndarray, subjects: np.ndarray) -> dict[str, Any]:
    """The share flagged. The interval covers the exact binomial one, for a bootstrap of zeros has no width."""
    report = with_intervals(lambda weights: {name: weights @ flagged / weights.sum()}, subjects)
    _widen(report, name, _share_limits(report[name], len(set(subjects)) if report[name] in (0, 1) else len(flagged)))
    return report


def _widen(report: dict[str, Any], name: str, limits: tuple[float, float]) -> None:
    low, high = report[f"{name}_ci"]
    report[f"{name}_ci"] = [min(low, limits[0]), max(high, limits[1])]


def _share_limits(share: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    hits = min(1.0, share) * trials
    low, high = stats.beta.ppf([0.025, 0.975], [hits, hits + 1], [trials - hits + 1, trials - hits])
    return float(np.nan_to_num(low, nan=0)), float(np.nan_to_num(high, nan=1))


def _auroc_limits(auroc: float, positives: int, negatives: int) -> tuple[float, float]:
    """Every true value from which this one lies within 1.96 standard errors (Newcombe, 2006)."""
    true, others = np.linspace(0, 1, 100_001), (positives + negatives) / 2 - 1
    variance = true * (1 - true) * (1 + others * ((1 - true) / (2 - true) + true / (1 + true))) / positives / negatives
    plausible = np.append(true[(auroc - true) ** 2 <= 1.96**2 * variance], auroc)
    return float(plausible.min()), float(plausible.max())
