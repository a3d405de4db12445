"""Metrics as text."""

from collections.abc import Mapping
from typing import Any

TITLES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "fpr_at_95_tpr": "FPR at 95% TPR",
    "sensitivity": "Sensitivity",
    "pixel_ap": "Pixel AP",
    "dice": "Dice",
    "false_alarm_rate": "False alarms",
}
MEANINGS = {
    "auroc": "how often an abnormal case outscores a normal one; 0.5 is chance",
    "auprc": "the mean share of abnormal cases among those above a threshold",
    "fpr_at_95_tpr": "the share of normal cases that must be flagged to find 95% of the abnormal ones",
    "sensitivity": "the share of abnormal cases that are flagged",
    "pixel_ap": "the AUPRC of the map's pixels against the true masks",
    "dice": "the overlap of the masks with the true ones; 1 is perfect",
    "false_alarm_rate": "the share of normal cases that are flagged",
}


def with_interval(report: Mapping[str, Any], name: str) -> str:
    low, high = report[f"{name}_ci"]
    return f"{report[name]:.3f} ({low:.3f}–{high:.3f})"


def summary_lines(metrics: Mapping[str, Any]) -> list[str]:
    lines = ["Abnormal is the positive class. In brackets: 95% intervals, resampled by subject."]
    for kind, report in ({"normal": metrics.get("normal", {})} | metrics.get("kinds", {})).items():
        figures = [f"{title} {with_interval(report, name)}" for name, title in TITLES.items() if name in report]
        lines.append(f"{kind}: {', '.join(figures)}")
    return lines
