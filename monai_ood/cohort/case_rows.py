"""From a case back to a row of a CSV that `fit` and `evaluate` read."""

import os
import re
from pathlib import Path

from monai_ood.cohort.subjects import is_dicom_patient
from monai_ood.data.case import Case
from monai_ood.data.listed import CASE_IN_FILE, THE_FOLDERS_OWN

Location = tuple[Path, ...]  # one file or folder for each channel
_WITHIN_A_FILE = re.compile(r"#((?:(?:series|volume|part)=[\d.]+#?)+)(?:(?:repeat|cell|block)=\d+#?)*$")
_NOT_COPIED = re.compile(rf"image(_\d+)?|mask|{CASE_IN_FILE}")


def location_of(case: Case) -> Location:
    """Several cases may lie there: the volumes of a 4D file, or the series in one folder."""
    parts = [(source.format, source.files) for source in case.sources] or [("unknown", case.files)]
    return tuple(_path(files, stored_as in ("dicom", "unknown")) for stored_as, files in parts if files)


def location_row(case: Case) -> dict[str, str]:
    """It names all cases at the location, with the user's columns, and the subject so that `fit` splits alike."""
    row = {f"image_{n}" if n > 1 else "image": str(path) for n, path in enumerate(location_of(case), start=1)}
    row |= {name: cell for name, cell in case.columns.items() if not _NOT_COPIED.fullmatch(name)}
    if case.subject and not is_dicom_patient(case) and not _has_made_up_subject(case):
        row["subject"] = case.subject
    return row | ({"group": case.group} if case.group else {})


def case_row(case: Case) -> dict[str, str] | None:
    """It names this case alone, or the recording of a block. None for a case that lies in no file."""
    if not (location := location_of(case)):
        return None
    row = location_row(case) | ({"mask": str(case.mask.absolute())} if case.mask else {})
    if len(location) == 1 and (within := _WITHIN_A_FILE.search(case.name)):
        row[CASE_IN_FILE] = within[1].rstrip("#")
    elif len(location) == 1 and len(case.files) > 1 and location[0].is_dir():
        row[CASE_IN_FILE] = THE_FOLDERS_OWN
    return row


def _has_made_up_subject(case: Case) -> bool:
    """Cells and blocks get one from the name of their file, and will again."""
    subject = case.subject or ""
    return bool(case.place) and subject.startswith(case.name.rpartition("#")[0] or case.name)


def _path(files: tuple[Path, ...], is_series: bool) -> Path:
    """Absolute, so that the table still works when a spreadsheet saves it elsewhere."""
    if is_series and len(files) > 1:
        return Path(os.path.commonpath([file.absolute().parent for file in files]))
    return files[0].absolute()
