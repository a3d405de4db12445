"""Rows that name their cases by pseudonym, as the marks from a pseudonymised report do."""

import csv
import json
from pathlib import Path

from monai_ood.data.tables import Row, row_of
from monai_ood.errors import InputError

KEY_SUFFIX = ".key.csv"
KEY_ID, KEY_ROW = "key_id", "row"  # columns of a key: the run that gave the pseudonym, and the CSV row of its case


def behind_pseudonyms(rows: list[Row], table: Path) -> list[Row]:
    """Every key has a `case-00001`, so a row counts only where the run's ID agrees too."""
    if not any(row.columns.get(KEY_ID) for row in rows):
        return rows
    known: dict[tuple[str, str], str] = {}
    for key in (key for folder in table.absolute().parents[:2] for key in folder.glob(f"*{KEY_SUFFIX}")):
        with key.open(newline="", encoding="utf-8", errors="replace") as file:
            known |= {(own[KEY_ID], own["pseudonym"]): own[KEY_ROW] for own in csv.DictReader(file) if own.get(KEY_ROW)}
    return [_real(row, known, table) if row.columns.get(KEY_ID) else row for row in rows]


def _real(row: Row, known: dict[tuple[str, str], str], table: Path) -> Row:
    if not (found := known.get((row.columns[KEY_ID], row.images[0]))):
        raise InputError(
            f"{table}: {row.images[0]} is a pseudonym, and no key here has it. Put the table beside the key of the run "
            f"that it comes from, OUT{KEY_SUFFIX}"
        )
    real = json.loads(found)
    given = {name: cell for name, cell in row.columns.items() if name not in ("image", KEY_ID)}
    if given.get("kind", "").lower() == "normal":  # whatever was outlined in it before
        real.pop("mask", None)
    return row_of(row.place, real | given)
