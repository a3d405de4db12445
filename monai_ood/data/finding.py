"""From what the user gave to a list of cases. No pixels are read, and neither torch nor MONAI is imported."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from monai_ood.data import formats
from monai_ood.data.case import Case, Found, Listing, with_suffix
from monai_ood.data.files import cases_at, cases_in_memory, dicom_cases, format_of, header_beside
from monai_ood.data.formats.common import naming
from monai_ood.data.formats.text import holds_signal
from monai_ood.data.listed import cases_in_table
from monai_ood.data.records import cases_in_record, is_dataset, records_of
from monai_ood.data.sequences import require_one_sequence, select_series
from monai_ood.data.subjects import subject_source, with_subjects
from monai_ood.data.tables import TABLE_SUFFIXES
from monai_ood.data.walking import is_output_folder
from monai_ood.errors import InputError

__all__ = ["Listing", "describe", "find_cases", "require_one_sequence"]


def find_cases(
    inputs: Any, series: str | None = None, signals: bool = False, section: Literal["training", "test"] = "training"
) -> Listing:
    """List the cases in `inputs`, in a fixed order. One that is known to be unreadable is listed with its `error`.

    Args:
        inputs: one or several of: a file, a folder, a CSV, a Decathlon data list, a `Case`, an array, a tensor,
            a nibabel image, a SimpleITK image or a dictionary with the key `image`; or a `Dataset` or `DataLoader`.
        series: a pattern on the series description or file name; the cases that it misses are `skipped`.
        signals: look for recordings instead of images.
        section: the part of a Decathlon data list to take, where it has both.
    """
    items = _as_list(inputs)
    found = Found()
    data_files: set[Path] = set()  # a shell pattern names both halves of a pair such as .hdr and .img
    named = {item for item in items if isinstance(item, Path)}
    named_dicom = {} if signals else _named_dicom(items, found)
    for index, item in enumerate(items):
        if isinstance(item, Case):
            found.cases.append(item)
        elif isinstance(item, Mapping):
            found.add(cases_in_record(item, f"array {index}", signals))
        elif not isinstance(item, Path):
            found.cases += cases_in_memory(item, f"array {index}")
        elif item in named_dicom:
            found.cases += named_dicom.pop(item)
        elif item not in data_files and header_beside(item) not in named:
            at_input = _cases_at_input(item, signals, section)
            data_files.update(*(case.files[1:] for case in at_input.cases if case.files[:1] == (item,)))
            found.add(at_input)
    if not found.cases:
        raise InputError(_nothing_found(items, found, signals))
    cases = _uniquely_named(with_subjects(found.cases))
    if series:
        cases = select_series(cases, series)
    return Listing(cases, found.passed_over, subject_source(cases), found.notes)


def describe(case: Case) -> Mapping[str, str]:
    """The case's details, with shape and spacing from its header, or with an `error` where that cannot be read."""
    if case.error:
        return {**case.details, "error": case.error}
    if "shape" in case.details or not case.sources:
        return case.details
    try:
        with naming(case.name, case.files):
            return {**case.details, **formats.read_header(case.sources[0]).details()}
    except InputError as error:
        return {**case.details, "error": str(error)}


def _as_list(inputs: Any) -> list[Any]:
    is_image = hasattr(inputs, "shape") or hasattr(inputs, "GetPixelID")
    several = isinstance(inputs, Iterable) and not isinstance(inputs, str | Mapping) and not is_image
    items = list(records_of(inputs)) if is_dataset(inputs) else list(inputs) if several else [inputs]
    if any(isinstance(item, str) and not item for item in items):
        raise InputError("an input path is empty")
    return [Path(item).expanduser() if isinstance(item, str | os.PathLike) else item for item in items]


def _named_dicom(items: list[Any], found: Found) -> dict[Path, list[Case]]:
    """A shell pattern names each slice of a series. Its cases stand in the place of the first of their files."""
    files = [item for item in items if isinstance(item, Path) and os.path.isfile(item)]  # noqa: PTH113
    paths = [path for path in dict.fromkeys(files) if format_of(path, False) == "dicom"] if len(files) > 1 else []
    if len(paths) < 2:
        return {}
    series, places = dicom_cases(paths), {path: place for place, path in enumerate(paths)}
    found.passed_over += series.passed_over
    at_first_file: dict[Path, list[Case]] = {path: [] for path in paths}
    for case in series.cases:
        at_first_file[min(case.files, key=places.__getitem__)].append(case)
    return at_first_file


def _cases_at_input(path: Path, signals: bool, section: str) -> Found:
    if not os.path.lexists(path):
        raise InputError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    is_table = suffix in TABLE_SUFFIXES and not os.path.isdir(path)  # noqa: PTH112
    if is_table and not (signals and suffix != ".json" and holds_signal(path, named=True)):
        return cases_in_table(path, signals, section)
    return cases_at(path, signals)


def _nothing_found(items: list[Any], found: Found, signals: bool) -> str:
    if not items:
        return "no inputs were given"
    where = ", ".join(map(str, items[:3])) + (", ..." if len(items) > 3 else "")
    if is_output_folder(items[0]):
        return f"{where}: it holds a model or results, and is not searched for cases"
    strays = f" ({found.passed_over} other files were passed over)" if found.passed_over else ""
    return ". ".join([f"{where}: no {'signals' if signals else 'images'} found{strays}", *found.notes[:3]])


def _uniquely_named(cases: list[Case]) -> list[Case]:
    """An input that is given twice keeps both of its rows."""
    taken = {case.name for case in cases}
    if len(taken) == len(cases):
        return cases
    seen: Counter[str] = Counter()
    unique = []
    for case in cases:
        name = case.name
        seen[case.name] += 1
        while seen[case.name] > 1 and (name := with_suffix(case.name, f"repeat={seen[case.name]}")) in taken:
            seen[case.name] += 1
        unique.append(replace(case, name=name))
    return unique
