"""One HTML page that needs no other file and no network."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from monai_ood.model.result import OK, SKIPPED, Row
from monai_ood.report import columns
from monai_ood.report.colours import HEAT, OUTLINE
from monai_ood.report.fields import FieldCard
from monai_ood.report.gallery import Card
from monai_ood.report.marks import marks_table
from monai_ood.report.review import Review, is_flagged
from monai_ood.support.alpha import UNDECIDED
from monai_ood.support.console import count

REPORT = "report.html"
MOST_ROWS = 20_000  # in the table of cases; a quarter as many in the others. The CSV files have all.
_LONGEST_CAUSE = 400


def write_page(
    path: Path,
    rows: Sequence[Row],
    cards: Sequence[Card] = (),
    typical: Sequence[Card] = (),
    subjects: Sequence[Row] = (),
    fields: Sequence[FieldCard] = (),
    **rest: Any,
) -> None:
    """`rows` are those of `scores.csv`, the oddest first, with `source` and `kind`. The rest goes to the template."""
    ranking = [row for row in rows if row["status"] == OK]
    failed = [
        {"path": row["path"], "status": row["status"].removeprefix(f"{row['path']}: ")[:_LONGEST_CAUSE]}
        for row in rows
        if row["status"] not in (OK, SKIPPED)
    ]
    listed = [{**row, "rank": rank} for rank, row in enumerate(ranking[:MOST_ROWS], start=1)]
    folder = _common_folder([row["path"] for row in rows])
    others = {"subjects": subjects, "fields": [field.row for field in fields], "failed": failed}
    tables = {name: _table(name, own[: MOST_ROWS // 4], folder, len(own)) for name, own in others.items()}
    tables["cases"] = _table("cases", listed, folder, len(ranking))
    review = Review(listed, cards, typical, fields)
    for entry in review.typical:
        entry["name"] = entry["name"].removeprefix(folder)
    drawn = {"cases": review.cases, "typical": review.typical, "fields": review.fields}
    stream = _template().stream(
        data={"tables": tables, "folder": folder, "marks": marks_table(listed), "heat": HEAT, "outline": OUTLINE}
        | drawn,
        pixels=review.pixels,
        flagged=sum(map(is_flagged, ranking)),
        flagged_and_drawn=sum(is_flagged(listed[entry["rank"] - 1]) for entry in review.cases),
        flagged_fields=sum(bool(field.row["is_ood"]) for field in fields),
        undecided=Counter(row["explanation"] for row in ranking if row.get("is_ood") is UNDECIDED),
        skipped=len(rows) - len(ranking) - len(failed),
        **rest,
    )
    stream.dump(str(path), "utf-8", "backslashreplace")


def _table(name: str, rows: Sequence[Mapping[str, Any]], folder: str, total: int) -> dict[str, Any]:
    shown = {key: own for key, own in columns.OF[name].items() if any(row.get(key) is not None for row in rows)}
    cells = [[_cell(row.get(key), folder * (key in columns.PATHS)) for key in shown] for row in rows]
    return {"names": list(shown), "columns": list(shown.values()), "rows": cells, "total": total}


def _cell(value: Any, folder: str) -> Any:
    if isinstance(value, str):
        return value.removeprefix(folder)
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
    environment.filters |= {
        "percent": lambda share: f"{100 * share:.3g}%",
        "thousands": "{:,}".format,
        "counted": count,
    }
    environment.filters["first_upper"] = lambda text: text[:1].upper() + text[1:]
    return environment.get_template("page.html")
