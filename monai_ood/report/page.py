"""One HTML page that needs no other file and no network."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from monai_ood.model.result import OK, SKIPPED
from monai_ood.report.colours import HEAT, hottest
from monai_ood.report.gallery import Card, Restore, illustrated, oddest_first
from monai_ood.support.alpha import UNDECIDED

REPORT = "report.html"
MOST_ROWS = 20_000  # in the table of cases; a quarter as many in the others. The CSV files have all.
_LONGEST_TEXT = 240
_CASE_COLUMNS = {
    "rank": "Rank",
    "path": "Case",
    "subject": "Subject",
    "p_value": "p-value",
    "score": "Score",
    "is_ood": "Flagged",
    "reason": "Reason",
    "suspect": "Suspect",
    "q_value": "q-value",
    "is_discovery": "Discovery",
    "p_local": "p local",
    "p_whole": "p whole",
    "nearest_class": "Nearest class",
}
_SUBJECT_COLUMNS = {
    "subject": "Subject",
    "p_value": "p-value",
    "is_ood": "Flagged",
    "cases": "Cases",
    "cells": "Cells",
    "flagged": "Flagged cases",
    "failed": "Failed cases",
    "worst_case": "Oddest case",
}
Rows = Sequence[Mapping[str, Any]]


def write_page(
    path: Path,
    rows: Rows,
    cards: list[Card],
    restore: Restore,
    threshold: float | None,
    subjects: Rows = (),
    **rest: Any,
) -> None:
    """`rows` are those of `scores.csv`, `threshold` is the map's, and the rest goes to the template as it is."""
    ranking = sorted((row for row in rows if row["status"] == OK), key=oddest_first)
    failed = [
        {"path": row["path"], "status": row["status"].removeprefix(f"{row['path']}: ")}
        for row in rows
        if row["status"] not in (OK, SKIPPED)
    ]
    listed = [{**row, "rank": rank} for rank, row in enumerate(ranking[:MOST_ROWS], start=1)]
    folder = _common_folder([row["path"] for row in rows])
    tables = {
        "cases": _table(listed, _CASE_COLUMNS, folder, len(ranking)),
        "subjects": _table(subjects[: MOST_ROWS // 4], _SUBJECT_COLUMNS, folder, len(subjects)),
        "failed": _table(failed[: MOST_ROWS // 4], {"path": "Case", "status": "Cause"}, folder, len(failed)),
    }
    page = _template().render(
        tables=tables,
        folder=folder,
        flagged=sum(bool(row["is_ood"] or row.get("suspect")) for row in ranking),
        undecided=sum(row["is_ood"] is UNDECIDED for row in ranking),
        skipped=len(rows) - len(ranking) - len(failed),
        cards=illustrated(cards, restore, threshold),
        scale=threshold is not None and {"threshold": threshold, "hottest": hottest(threshold), "colours": HEAT},
        **rest,
    )
    path.write_text(page, "utf-8", errors="backslashreplace")


def _table(rows: Rows, titles: Mapping[str, str], folder: str, total: int) -> dict[str, Any]:
    names = [name for name in titles if any(row.get(name) is not None for row in rows)]
    cells = [[_cell(row.get(name), folder) for name in names] for row in rows]
    return {"names": names, "titles": [titles[name] for name in names], "rows": cells, "total": total}


def _cell(value: Any, folder: str) -> Any:
    if isinstance(value, str):
        text = value.removeprefix(folder)
        return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT // 2]}…{text[-_LONGEST_TEXT // 2 :]}"
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _common_folder(names: list[str]) -> str:
    """It is said once, and not in every row."""
    shared = os.path.commonprefix(names)  # noqa: RUF071 - names are not always paths
    return shared[: max(shared.rfind("/"), shared.rfind(os.sep)) + 1]


@cache
def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"figure": "{:.3g}".format, "thousands": "{:,}".format}
    return environment.get_template("page.html")
