"""Numbers in place of paths and subjects, and the key that leads back."""

import csv
import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from monai_ood.data.case import Case
from monai_ood.data.keys import KEY_ID, KEY_ROW
from monai_ood.errors import InputError
from monai_ood.support.storage import atomic_file
from monai_ood.support.tables import write_table


class Key:
    """Each run adds to it and numbers on, so that results which were sent on never come to mean someone else."""

    def __init__(self, path: Path) -> None:
        self.path, self._rows = path, list[dict[str, str | None]]()
        self.run_id = f"k{secrets.token_hex(6)}"  # with a letter, lest a spreadsheet take it for a number
        if not path.exists():
            return
        if not path.read_bytes().startswith(b"pseudonym,path"):
            raise InputError(f"{path}: it is not a key as an earlier run left it; choose another --out")
        with path.open(newline="", encoding="utf-8") as file:
            self._rows = list(csv.DictReader(file))

    def names(self, column: str, prefix: str, originals: Sequence[str]) -> dict[str, str]:
        """New pseudonyms, after the highest in that column."""
        numbers = ((row.get(column) or "").rpartition("-")[2] for row in self._rows)
        last = max((int(number) for number in numbers if number.isdigit()), default=0)
        return {name: f"{prefix}-{number:05d}" for number, name in enumerate(dict.fromkeys(originals), start=last + 1)}

    def add(
        self,
        cases: Sequence[Case],
        names: dict[str, str],
        subjects: dict[str, str],
        hidden: set[str],
        failures: dict[str, str],
        sources: dict[str, dict[str, str] | None],
    ) -> None:
        """`hidden` are subjects that even the key must not give, and `failures` why cases were not scored.

        `sources` are the cases' rows in a CSV, through which the marks from the report lead back to their files.
        """
        for case in cases:
            row: dict[str, str | None] = {"pseudonym": names[case.name], "path": case.name}
            if case.subject:
                row["subject_pseudonym"] = subjects[case.subject]
                row["subject"] = None if case.subject in hidden else case.subject
            if case.name in failures:
                row["cause"] = failures[case.name]
            if source := sources[case.name]:
                row |= {KEY_ID: self.run_id, KEY_ROW: json.dumps(source)}
            self._rows.append(row)
        with atomic_file(self.path) as partial:
            partial.unlink(missing_ok=True)
            partial.touch(0o600)
            write_table(partial, self._rows)
