"""ROC and precision-recall curves with their intervals, laid out for the page's SVG."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from monai_ood.data.task import NORMAL
from monai_ood.metrics.detection import Counts, ranked, resampled_weights
from monai_ood.report.summary import MEANINGS, TITLES, with_interval

GRID = np.linspace(0, 1, 201)
_RESAMPLES = 200  # a band needs fewer than a printed figure
_MOST_KINDS = 24


def curve_bands(scores: np.ndarray, abnormal: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Shaped (2, 3, GRID): for the ROC and the precision-recall curve, its values and their 95% limits by subject."""
    counts_of = ranked(scores, abnormal)
    samples = map(counts_of, islice(resampled_weights(subjects), _RESAMPLES))
    drawn = [_on_grid(counts) for counts in samples if counts.positive.any() and counts.negative.any()]
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
    # Where no subject was missed, no resampling misses one. So many could all be found by luck (Clopper, Pearson).
    low = np.minimum(low, 0.025 ** (1 / len(set(subjects[abnormal]))))
    return np.stack([_on_grid(counts_of(np.ones(len(scores)))), low, high], 1)


def accuracy_sections(outcomes: Sequence[Any], metrics: Mapping[str, Any]) -> dict[str, Any] | None:
    """From the `MetricsHandler`'s outcomes and metrics: a table, and curves for each kind of abnormal case."""
    if "kinds" not in metrics:
        return None
    kinds, subjects, scores, flags = (
        np.array([getattr(item, name) for item in outcomes]) for name in ("kind", "subject", "score", "flagged")
    )
    compared = [(kind, report, np.isin(kinds, [kind, NORMAL])) for kind, report in metrics["kinds"].items()]
    if len(compared) > 1:
        compared.insert(0, ("all kinds", metrics["overall"], np.ones(len(kinds), bool)))
    columns = [name for name in TITLES if any(name in report for _, report, _ in compared)]
    sections: list[dict[str, Any]] = []
    for kind, report, chosen in compared:
        section = {"kind": kind, "cases": report["cases"]}
        section["figures"] = {name: with_interval(report, name) if name in report else "" for name in columns}
        if len(sections) < _MOST_KINDS:
            abnormal = kinds[chosen] != NORMAL
            roc, precision = map(_shapes, curve_bands(scores[chosen], abnormal, subjects[chosen]))
            section |= {"roc": roc, "precision": precision, "prevalence": abnormal.mean()}
            section["point"] = _operating_point(flags[chosen], abnormal)
        sections.append(section)
    return {
        "columns": [(TITLES[name], MEANINGS[name]) for name in columns],
        "sections": sections,
        "normal_cases": metrics[NORMAL]["cases"],
        "false_alarms": with_interval(metrics[NORMAL], "false_alarm_rate"),
    }


def _operating_point(flags: np.ndarray, abnormal: np.ndarray) -> dict[str, float | None]:
    """Where the flags, as they were given, lie on the curves."""
    precision = abnormal[flags].mean() if flags.any() else None
    return {"false_alarms": flags[~abnormal].mean(), "sensitivity": flags[abnormal].mean(), "precision": precision}


def _on_grid(counts: Counts) -> np.ndarray:
    false, true = counts.roc()
    sensitivity = true[np.searchsorted(false, GRID + 1e-9) - 1]
    precision = counts.precision()[np.searchsorted(true[1:], np.maximum(GRID - 1e-9, 1e-12))]
    return np.stack([sensitivity, precision])


def _shapes(curve: np.ndarray) -> dict[str, str]:
    line, low, high = ([f"{x:.3f},{1 - y:.3f}" for x, y in zip(GRID, values, strict=True)] for values in curve)
    return {"line": " ".join(line), "band": " ".join(high + low[::-1])}
