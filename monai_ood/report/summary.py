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


def with_interval(report: Mapping[str, Any], name: str) -> str:
    low, high = report[f"{name}_ci"]
    return f"{report[name]:.3f} ({low:.3f}–{high:.3f})"


def summary_lines(metrics: Mapping[str, Any]) -> list[str]:
    lines = ["Abnormal is the positive class. In brackets: 95% intervals, resampled by subject."]
    for kind, report in ({"normal": metrics.get("normal", {})} | metrics.get("kinds", {})).items():
        figures = [f"{title} {with_interval(report, name)}" for name, title in TITLES.items() if name in report]
        lines.append(f"{kind}: {', '.join(figures)}")
    return lines
