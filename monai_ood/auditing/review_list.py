"""An audit's ranking as rows that `fit` reads."""

from collections.abc import Iterable, Mapping
from typing import Any

from monai_ood.cohort.case_rows import Location, location_of, location_row
from monai_ood.data.case import Case

COLUMNS = ("image", "rank", "score", "deviation", "suspect")


def review_rows(
    listed: Iterable[Case], ranked: Mapping[Case, Mapping[str, Any]], unusable: Iterable[Case]
) -> dict[Location, dict[str, Any]]:
    """One row for each location, with the figures of its oddest case. Any that `fit` would refuse is left out.

    Args:
        listed: the cases as they were found, before any was divided into cells or blocks.
        ranked: the judged cases and their rows, the oddest first.
    """
    worst: dict[Location, Mapping[str, Any]] = {}
    for case, row in ranked.items():
        worst.setdefault(location_of(case), row)
    for location in [(), *map(location_of, unusable)]:
        worst.pop(location, None)
    found = {location_of(case): case for case in listed if not case.skipped}
    return {
        location: location_row(found[location]) | {"rank": rank} | {name: row[name] for name in COLUMNS[2:]}
        for rank, (location, row) in enumerate(worst.items(), start=1)
    }
