"""An audit's ranking as rows that `fit` reads."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from monai_ood.cohort.subjects import is_dicom_patient
from monai_ood.data.case import Case

COLUMNS = ("image", "rank", "score", "suspect")
Location = tuple[Path, ...]  # one file or folder for each channel


def location_of(case: Case) -> Location:
    """What a CSV can name. Several cases may lie there: the volumes of a 4D file, or the series in one folder."""
    parts = [(source.format, source.files) for source in case.sources] or [("unknown", case.files)]
    return tuple(_path(files, stored_as in ("dicom", "unknown")) for stored_as, files in parts if files)


def review_rows(
    listed: Iterable[Case], scores: Mapping[Case, float], unusable: Iterable[Case], suspects: float
) -> dict[Location, dict[str, Any]]:
    """One row for each location, ranked by its oddest case. Any that `fit` would refuse is left out.

    Args:
        listed: the cases as they were found, before any was divided into cells or blocks.
    """
    worst: dict[Location, float] = {}
    for case in sorted(scores, key=lambda case: -scores[case]):
        worst.setdefault(location_of(case), scores[case])
    for location in [(), *map(location_of, unusable)]:
        worst.pop(location, None)
    found = {location_of(case): case for case in listed if not case.skipped}
    rows = {}
    for rank, (location, score) in enumerate(worst.items(), start=1):
        images = {f"image_{number}" if number > 1 else "image": str(path) for number, path in enumerate(location, 1)}
        ranking = {"rank": rank, "score": score, "suspect": rank <= round(suspects * len(worst))}
        rows[location] = images | _known(found[location]) | ranking
    return rows


def _path(files: tuple[Path, ...], is_series: bool) -> Path:
    """Absolute, so that the table still works when a spreadsheet saves it elsewhere."""
    if is_series and len(files) > 1:
        return Path(os.path.commonpath([file.absolute().parent for file in files]))
    return files[0].absolute()


def _known(case: Case) -> dict[str, Any]:
    """The columns that the user gave, and the subject, so that `fit` splits as it would have."""
    columns = {name: cell for name, cell in case.columns.items() if not re.fullmatch(r"image(_\d+)?|mask", name)}
    return columns | ({"subject": case.subject} if case.subject and not is_dicom_patient(case) else {})
