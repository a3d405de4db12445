"""What BIDS says of folders and file names. The lists come from its own schema."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

_NAME = re.compile(r"sub-[A-Za-z0-9+]+((?:_[A-Za-z0-9]+-[^_.]+)*)_([A-Za-z0-9]+)\.")
# Entities under which one suffix has another contrast or grid, but for the value that is the usual one.
_ANOTHER_LOOK = re.compile(r"(?<=_)(?:space|ce|inv|trc|part(?!-mag))-[^_]+")


def folders_beside_raw_data(names: Collection[str]) -> set[str]:
    """Such as `derivatives` and `sourcedata`, if `names` are the entries at the top of a data set."""
    if "dataset_description.json" not in names and not any(re.fullmatch(r"sub-[A-Za-z0-9+]+", name) for name in names):
        return set()
    return {folder["name"] for folder in _schema().rules.directories.raw.values() if folder.get("opaque")} & {*names}


def is_sidecar_table(name: str) -> bool:
    """BIDS keeps no recording in a table."""
    return name.endswith(".tsv") and bool(_NAME.match(name))


def suffix_and_entities(name: str) -> tuple[str, list[str]] | None:
    """The suffix of a file that is named as BIDS asks, and the entities that change what it shows."""
    found = _NAME.match(name)
    if not found or found[2].lower() not in _suffixes():
        return None
    return found[2], _ANOTHER_LOOK.findall(found[1])


@cache
def _suffixes() -> set[str]:
    return {suffix["value"].lower() for suffix in _schema().objects.suffixes.values()}


@cache
def _schema() -> Any:
    from bidsschematools.schema import load_schema

    return load_schema()
