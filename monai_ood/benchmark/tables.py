"""A benchmark's results as CSV and as Markdown."""

import html
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from monai_ood.report.summary import TITLES, with_interval
from monai_ood.report.tables import write_table
from monai_ood.storage import atomic_file

_SHOWN = ("auroc", "auprc", "sensitivity", "pixel_ap", "dice", "false_alarm_rate")
_CAPTION = "Abnormal is the positive class. One seed: 95% intervals, resampled by subject. Several: mean ± deviation."


def write_results(records: Sequence[Mapping[str, Any]], out: Path) -> str:
    rows = [row for record in records for row in _rows(record)]
    with atomic_file(out / "results.csv") as partial:
        write_table(partial, map(_flat, rows))
    table = _markdown(rows)
    with atomic_file(out / "results.md") as partial:
        partial.write_text(table, "utf-8")
    return table


def _rows(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    run, metrics = record["run"], record["metrics"]
    normal = {name: value for name, value in metrics["normal"].items() if name.startswith("false_")}
    cost = {name: value for name, value in record.items() if name not in ("run", "metrics")}
    return [
        {"task": run["task"], "method": run["label"], "seed": run["seed"], "kind": kind, **report, **normal, **cost}
        for kind, report in metrics.get("kinds", {}).items()
    ]


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    flat = {}
    for name, value in row.items():
        if name.endswith("_ci"):
            flat[f"{name[:-3]}_low"], flat[f"{name[:-3]}_high"] = value
        elif name == "lesions_by_size":
            flat |= {f"found {size}": f"{band['found']} of {band['lesions']}" for size, band in value.items()}
        else:
            flat[name] = value
    return flat


def _markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    seeds = defaultdict(list)
    for row in rows:
        seeds[row["task"], row["kind"], row["method"]].append(row)
    shown = [name for name in _SHOWN if any(name in row for row in rows)]
    lines = [["Task", "Kind", "Method", *(TITLES[name] for name in shown), "Fit, s"], ["---"] * (len(shown) + 4)]
    for names, group in seeds.items():
        texts = [html.escape(name).replace("|", "\\|") for name in names]
        lines.append(
            [*texts, *(_cell(group, name) for name in shown), f"{mean(row['fit_seconds'] for row in group):.0f}"]
        )
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{_CAPTION}\n"


def _cell(group: Sequence[Mapping[str, Any]], name: str) -> str:
    values = [row[name] for row in group if name in row]
    if len(values) < 2:
        return with_interval(group[0], name) if name in group[0] else ""
    return f"{mean(values):.3f} ± {stdev(values):.3f}"
