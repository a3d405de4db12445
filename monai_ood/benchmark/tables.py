"""A benchmark's results as CSV and as Markdown."""

import html
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from monai_ood.benchmark.pairing import Pairs
from monai_ood.benchmark.plan import Run
from monai_ood.report.summary import TITLES, with_interval
from monai_ood.support.storage import atomic_file
from monai_ood.support.tables import write_table

_SHOWN = ("auroc", "auprc", "sensitivity", "pixel_ap", "dice", "false_alarm_rate")
_CAPTION = "Abnormal is the positive class. One seed: 95% intervals, resampled by subject. Several: mean ± deviation."
_PAIRED_CAPTION = " Δ AUROC is against the task's first method, on the same resampled subjects."

Row = Mapping[str, Any]


def result_rows(run: Run, record: Row) -> list[dict[str, Any]]:
    metrics = record["metrics"]
    normal = {name: value for name, value in metrics["normal"].items() if name.startswith("false_")}
    names = {"task": run.task, "method": run.label} | {name: record.get(name, "") for name in ("loss", "score")}
    cost = {
        name: value for name, value in record.items() if name in ("steps", "files_a_second") or name.startswith("fit_")
    }
    published = {kind: {f"published_{name}": item[name] for name in item} for kind, item in run.published.items()}
    kinds = metrics.get("kinds", {})
    return [
        names | {"seed": run.seed, "kind": kind} | _judged(report, run.reasons.get(kind)) | normal | cost
        | published.get(kind, {})
        for kind, report in (kinds | ({"all": metrics["overall"]} if run.pooled and len(kinds) > 1 else {})).items()
    ]  # fmt: skip


def _judged(report: Row, right: str | None) -> dict[str, Any]:
    """With the share of the flags that give the right reason, in place of their counts."""
    figures = dict(report)
    reasons = figures.pop("reasons", {})
    return figures | ({"right_reason": reasons.get(right, 0) / sum(reasons.values())} if right and reasons else {})


def write_results(rows: Sequence[Row], out: Path, pairs: Pairs | None = None) -> str:
    write_csv(out / "results.csv", rows)
    if pairs is not None:
        keys = ("task", "kind", "method")
        write_csv(out / "paired.csv", [dict(zip(keys, names, strict=True)) | pair for names, pair in pairs.items()])
    table = _markdown(rows, pairs or {})
    with atomic_file(out / "results.md") as partial:
        partial.write_text(table, "utf-8")
    return table


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    with atomic_file(path) as partial:
        write_table(partial, map(_flat, rows))


def _flat(row: Row) -> dict[str, Any]:
    flat = {}
    for name, value in row.items():
        if name.endswith("_ci"):
            flat[f"{name[:-3]}_low"], flat[f"{name[:-3]}_high"] = value
        elif name == "lesions_by_size":
            flat |= {f"found {size}": f"{band['found']} of {band['lesions']}" for size, band in value.items()}
        else:
            flat[name] = value
    return flat


def _markdown(rows: Sequence[Row], pairs: Pairs) -> str:
    seeds = defaultdict(list)
    for row in rows:
        seeds[row["task"], row["kind"], row["method"]].append(row)
    cells = [_cells(group, pairs.get(names, {})) for names, group in seeds.items()]
    titles = [title for title in (cells[0] if cells else ()) if any(line[title] for line in cells)]
    lines = [titles, ["---"] * len(titles), *([line[title] for title in titles] for line in cells)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{_CAPTION}{_PAIRED_CAPTION * bool(pairs)}\n"


def _cells(group: Sequence[Row], pair: Row) -> dict[str, str]:
    names = ("task", "kind", "method", "loss", "score")
    cells = {name.title(): html.escape(group[0][name]).replace("|", "\\|") for name in names}
    for name in _SHOWN:
        cells[TITLES[name]] = _cell(group, name)
        published = group[0].get(f"published_{name}")
        cells[f"Published {TITLES[name]}"] = "" if published is None else f"{published:.3f}"
    right = [row["right_reason"] for row in group if "right_reason" in row]
    cells["Right reason"] = f"{mean(right):.0%}" if right else ""
    difference = "difference" in pair and "{:+.3f} ({:+.3f} to {:+.3f})".format(
        pair["difference"], *pair["difference_ci"]
    )
    seconds = {"Fit, s": "fit_seconds", "CPU, s": "fit_cpu_seconds", "Files a second": "files_a_second"}
    return cells | {"Δ AUROC": difference or ""} | {
        title: f"{mean(row[name] for row in group):.0f}" for title, name in seconds.items() if name in group[0]
    }  # fmt: skip


def _cell(group: Sequence[Row], name: str) -> str:
    values = [row[name] for row in group if name in row]
    if len(values) < 2:
        return with_interval(group[0], name) if name in group[0] else ""
    return f"{mean(values):.3f} ± {stdev(values):.3f}"
