"""The cases in one file, one folder or one object in memory."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from monai_ood.data import bids, formats
from monai_ood.data.case import Case, Found, Source, failed_case, with_suffix
from monai_ood.data.formats import unread
from monai_ood.data.formats.common import explain
from monai_ood.data.formats.text import holds_signal
from monai_ood.data.walking import walk
from monai_ood.errors import InputError

NEVER_DICOM = (".json", ".txt", ".md", ".csv", ".tsv", ".xml", ".html", ".pdf", ".bval", ".bvec", ".edf")
# Only these can hold several cases or none, or have a data file. Other files stay closed until they are read.
HEADER_NEEDED = ("nifti", "itk", "metatensors", "edf", "mne_raw")
HEADERS = {".img": ".hdr", ".img.gz": ".hdr.gz", ".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}  # of data files


def cases_at(path: Path, signals: bool) -> Found:
    """The cases at a path that the user named: a file there is never a stray."""
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it does not raise on an over-long or forbidden path
        return _search_folder(path, signals)
    if not os.path.lexists(path):
        return Found([failed_case(str(path), "no such file", (path,))])
    if path.name.upper() == "DICOMDIR":
        return _search_folder(path.parent, signals)
    path = header_beside(path) or path
    stored_as = format_of(path, signals)
    if stored_as == "dicom":
        found = dicom_cases([path], overlays=True)
        return found if found.cases else Found([failed_case(str(path), "this DICOM file holds no image", (path,))])
    if stored_as is None:
        known = ", ".join(formats.SIGNAL_SUFFIXES if signals else formats.IMAGE_SUFFIXES)
        advice = _advice(path, signals) or unread.CONTAINERS.get(formats.suffix_of(path.name))
        cause = advice or f"not {'a signal' if signals else 'an image'} file ({known})"
        return Found([failed_case(str(path), cause, (path,))])
    return _cases_in_file(path, stored_as)


def cases_in_memory(image: Any, name: str) -> list[Case]:
    """Objects are told by their attributes, which spares importing their libraries."""
    for attribute, stored_as in (("dataobj", "nifti"), ("GetPixelID", "itk"), ("meta", "metatensors")):
        if hasattr(image, attribute):
            return _cases_of(name, Source(stored_as, content=image))
    if hasattr(image, "__array__") and hasattr(image, "shape"):
        return _cases_of(name, Source("arrays", content=image))
    raise InputError(
        f"{name}: cannot read a {type(image).__name__}; give a path, an array, a tensor, "
        "or a nibabel or SimpleITK image"
    )


def format_of(path: Path, signals: bool) -> str | None:
    suffix = formats.suffix_of(path.name)
    if signals:
        return formats.SIGNAL_SUFFIXES.get(suffix)
    if suffix in formats.SLIDE_SUFFIXES:
        return "slide"
    if suffix in formats.IMAGE_SUFFIXES or suffix in NEVER_DICOM:
        return formats.IMAGE_SUFFIXES.get(suffix)
    return "dicom" if _may_be_dicom(path, suffix) else None


def dicom_cases(paths: list[Path], overlays: bool = False) -> Found:
    from monai_ood.data.formats.dicom_series import find_series  # pydicom is slow to import

    return find_series(paths, overlays)


def _search_folder(folder: Path, signals: bool) -> Found:
    found, dicom_files, strays = Found(), [], []
    for path in walk(folder, found, set()):
        if path.name.startswith("."):
            found.passed_over += 1
            continue
        stored_as = format_of(path, signals)
        if stored_as == "text" and (bids.is_sidecar_table(path.name) or not holds_signal(path)):
            stored_as = None
        if stored_as == "dicom":
            dicom_files.append(path)
        elif stored_as:
            found.add(_cases_in_file(path, stored_as))
        else:
            strays.append(path)
    # A data file belongs to its header, even to a damaged one, and the later files of a split FIF to the first.
    data_files = {file for case in found.cases for file in case.files[1:]}
    found.cases = [case for case in found.cases if data_files.isdisjoint(case.files[:1])]
    found.add(_strays((path for path in strays if path not in data_files and not header_beside(path)), signals))
    if dicom_files:
        found.add(dicom_cases(dicom_files))
    return found


def _strays(paths: Iterable[Path], signals: bool) -> Found:
    """One that is surely an image or a recording fails, and one that may be is named."""
    found = Found()
    for path in paths:
        suffix = formats.suffix_of(path.name)
        if advice := _advice(path, signals):
            found.cases.append(failed_case(str(path), advice, (path,)))
            continue
        found.passed_over += 1
        if suffix in unread.CONTAINERS:
            found.notes.append(f"{path}: {unread.CONTAINERS[suffix]}")
        elif signals and suffix in formats.SIGNAL_SUFFIXES and not bids.is_sidecar_table(path.name):
            found.notes.append(f"{path}: it looks like notes or a list; if it is a recording, give it as an input")
    return found


def _advice(path: Path, signals: bool) -> str | None:
    return (unread.SIGNALS if signals else unread.IMAGES).get(formats.suffix_of(path.name))


def _may_be_dicom(path: Path, suffix: str) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError:  # scanners name their files without a suffix, or by numbers; reading it will say what is wrong
        return not any(map(str.isalpha, suffix)) and path.name.upper() not in ("README", "CHANGES", "LICENSE")
    # Old archives leave out the preamble and begin with an element of group 2 or 8.
    without_preamble = start[:2] in (b"\x02\0", b"\x08\0") and b"1.2.840.10008." in start
    return start[128:132] == b"DICM" or without_preamble


def header_beside(path: Path) -> Path | None:
    suffix = formats.suffix_of(path.name)
    if suffix not in HEADERS:
        return None
    stem, own = path.name[: -len(suffix)], HEADERS[suffix]
    spellings = (own, own.upper(), own.upper().replace(".GZ", ".gz"))
    return next(filter(os.path.lexists, (path.with_name(stem + spelling) for spelling in spellings)), None)


def _cases_in_file(path: Path, stored_as: str) -> Found:
    if stored_as == "slide":  # it cannot be read as one image; a bundle that takes slides replaces it by its cells
        cause = "it is a whole-slide image, which only the blood_cell bundle reads"
        return Found([failed_case(str(path), cause, (path,))])
    cases = _cases_of(str(path), Source(stored_as, (path,)))
    return Found(cases) if cases else Found(passed_over=1, notes=[f"{path}: it holds annotations and no signals"])


def _cases_of(name: str, source: Source) -> list[Case]:
    if source.format not in HEADER_NEEDED:
        return [Case(name, source.files, sources=(source,))]
    try:
        header = formats.read_header(source)
    except Exception as error:  # decoders raise anything at all on a damaged file
        return [failed_case(name, explain(error, *source.files[:1]), source.files)]
    files, details = source.files + header.data_files, header.details()
    if header.volumes == 1:
        return [Case(name, files, details=details, sources=(source,))]
    # The parts of a recording differ in length.
    word, details = ("part", {}) if source.format in formats.RECORDINGS else ("volume", details)
    return [
        Case(with_suffix(name, f"{word}={n + 1}"), files, details=details, sources=(replace(source, volume=n),))
        for n in range(header.volumes)
    ]
