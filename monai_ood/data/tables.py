"""The rows of a CSV file or a Decathlon data list."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from monai_ood.data.formats.common import naming
from monai_ood.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".json")
DELIMITERS = ",;\t|"
SECTIONS = {"training": ("training", "validation"), "test": ("test", "testing")}


@dataclass(frozen=True)
class Row:
    place: str  # "line=3", for messages and for the names of rows without an image
    images: tuple[str, ...]
    columns: dict[str, str]
    modalities: int = 1  # how many channels a Decathlon list says that a 4D file holds
    fault: str | None = None


def read_rows(path: Path, section: str) -> list[Row]:
    with naming(str(path), (path,)):
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f'{path}: it is not UTF-8 text; save it as "CSV UTF-8" or UTF-8 JSON') from None
        return _decathlon_rows(path, text, section) if path.suffix.lower() == ".json" else list(_csv_rows(path, text))


def _csv_rows(path: Path, text: str) -> Iterator[Row]:
    header_line, delimiter, header = _find_header(path, text)
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise InputError(f"{path}: the column '{repeated[0]}' appears twice")
    for line, cells in _records(text, delimiter):
        if line <= header_line or not any(cells) or _as_header(cells) == header:
            continue
        columns = {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
        fault = None
        if any(cells[len(header) :]):
            fault = f"the row has more cells than the header; put quotes around a cell that holds '{delimiter}'"
        if "\n" in "".join(cells) and text.count('"') % 2:
            raise InputError(f"{path}: a quote is left open, and swallows the rows down to line {line}")
        yield row_of(f"line={line}", columns, fault)


def row_of(place: str, columns: dict[str, str], fault: str | None = None) -> Row:
    channels = sorted((name for name in columns if re.fullmatch(r"image_\d+", name)), key=lambda name: int(name[6:]))
    modalities = int(cell) if (cell := columns.get("modalities", "")).isdecimal() else 1
    return Row(place, tuple(columns[name] for name in ("image", *channels)), columns, modalities, fault)


def _find_header(path: Path, text: str) -> tuple[int, str, list[str]]:
    """The first line with a cell `image`, under the delimiter that gives it most cells. Titles may stand above it."""
    for number, line in enumerate(text.split("\n"), 1):
        readings = [(mark, _as_header(cells)) for mark in DELIMITERS for _, cells in _records(line, mark)]
        if headers := [(mark, names) for mark, names in readings if "image" in names]:
            return number, *max(headers, key=lambda reading: len(reading[1]))
    cause = "it needs a header with a column named 'image'" if text.strip() else "the file is empty"
    raise InputError(f"{path}: {cause}")


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [cell.strip() for cell in cells]


def _as_header(cells: list[str]) -> list[str]:
    names = [re.sub(r"^image[ -]?(?=\d+$)", "image_", cell.lower()) for cell in cells]
    return [re.sub(r"^sampling[ _-]?rate([ _]?[(\[]?hz[)\]]?)?$", "sampling_rate", name) for name in names]


def _decathlon_rows(path: Path, text: str, section: str) -> list[Row]:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: it is not valid JSON ({error})") from None
    content = content if isinstance(content, dict) else {section: content}
    modalities = content.get("modality", content.get("channel_names"))
    count = len(modalities) if isinstance(modalities, dict | list) else 1
    for keys in (SECTIONS[section], *SECTIONS.values()):
        lists = {key: content[key] for key in keys if isinstance(content.get(key), list)}
        rows = [_entry(f"{key}={n}", entry, count) for key in lists for n, entry in enumerate(lists[key], 1)]
        if rows:
            return rows
    raise InputError(f"{path}: it is not a Decathlon data list: it has no entries under 'training' or 'test'")


def _entry(place: str, entry: Any, modalities: int) -> Row:
    entry = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {"image": entry}
    images = entry.get("image") or ""
    images = images if isinstance(images, list) else [images]
    columns = {key: str(value) for key, value in entry.items() if isinstance(value, str | int | float)}
    if label := columns.get("label"):  # the path of a mask in segmentation lists, a class in the others
        columns.setdefault("mask" if re.search(r"\.[A-Za-z]\w*$", label) else "class", label)
    if modalities > 1:  # so that a CSV which is written from these cases says the same
        columns["modalities"] = str(modalities)
    return Row(place, tuple(map(str, images)), columns, modalities)
