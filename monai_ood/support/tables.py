"""CSV tables in which text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PATH_COLUMNS = ("path", "image")


def write_table(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> None:
    """The columns are `columns`, then any others in the order they first appear."""
    listed = list(rows)
    names = dict.fromkeys([*columns, *(name for row in listed for name in row)])
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows([as_cell(name, row.get(name)) for name in names] for row in listed)


def as_cell(column: str, value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        # A spreadsheet would run it. With ./ in front a path is text, and still names the same file.
        return f"./{value}" if column in _PATH_COLUMNS else f"'{value}"
    return value
