"""The site of a case in a BIDS data set."""

import csv
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from monai_ood.data.case import Case
from monai_ood.data.listed import NOT_GIVEN
from monai_ood.data.subjects import BIDS_SUBJECT
from monai_ood.errors import InputError

# BIDS names no column for it. Its own examples use `group` for patients and controls, so that is none of them.
_COLUMNS = ("site", "site_id", "siteid", "site_name", "centre", "center", "institution", "scanner")
_FIELDS = (("InstitutionName",), ("Manufacturer", "ManufacturersModelName"))


def with_sites(cases: list[Case]) -> list[Case]:
    """Cases without a `group` get the site from `participants.tsv`, or else from their JSON sidecars."""
    participants, sidecars = cache(_participants), cache(_sidecars)  # for this call only: the files may be mended

    def site_of(case: Case) -> str | None:
        file = case.files[0].absolute() if case.files else Path()
        if not (subjects := BIDS_SUBJECT.findall(str(file))):
            return None
        folders = _up_to_the_root(file, subjects[-1])
        words = _words(file)
        # A sidecar applies if it has no word that the file's name lacks. A nearer or a fuller one overrules it.
        applying = [path for folder in folders[::-1] for own, path in sidecars(folder) if own <= words]
        return participants(folders[-1]).get(subjects[-1]) or _site_in(applying)

    return [case if case.group else replace(case, group=site_of(case)) for case in cases]


def _up_to_the_root(file: Path, subject: str) -> list[Path]:
    names = [folder.name for folder in file.parents]
    return list(file.parents[: names.index(subject) + 2 if subject in names else 1])


def _participants(root: Path) -> dict[str, str]:
    if not (table := root / "participants.tsv").is_file():
        return {}
    with table.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        header, *lines = [[cell.strip() for cell in line] for line in csv.reader(file, delimiter="\t")] or [[]]
    rows = [dict(zip(map(str.lower, header), line, strict=False)) for line in lines]
    column = next((name for name in _COLUMNS if name in map(str.lower, header)), "")
    return {
        f"sub-{row.get('participant_id', '').removeprefix('sub-')}": row[column]
        for row in rows
        if row.get(column, "").lower() not in NOT_GIVEN
    }


def _sidecars(folder: Path) -> list[tuple[set[str], Path]]:
    return sorted(((_words(path), path) for path in folder.glob("[!.]*.json")), key=lambda pair: len(pair[0]))


def _words(file: Path) -> set[str]:
    return set(file.name.partition(".")[0].split("_"))


def _site_in(sidecars: list[Path]) -> str | None:
    fields = {}
    for path in sidecars:
        try:
            fields.update(json.loads(path.read_text("utf-8-sig", errors="replace")))
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"{path}: this sidecar may name the site, and it cannot be read ({error})") from None
    given = {name: str(value).strip() for name, value in fields.items() if str(value).strip().lower() not in NOT_GIVEN}
    return next(filter(None, (" ".join(given[name] for name in names if name in given) for names in _FIELDS)), None)
