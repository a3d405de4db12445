"""The cases in one file, one folder or one object in memory."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from monai_ood.data import formats
from monai_ood.data.case import Case, Found, Source, failed_case, with_suffix
from monai_ood.data.formats.common import explain
from monai_ood.data.formats.text import holds_signal
from monai_ood.errors import InputError

OUTPUT_MARKERS = ("recipe.json", ".monai-ood")
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
NEVER_DICOM = (".json", ".txt", ".md", ".csv", ".tsv", ".xml", ".html", ".pdf", ".bval", ".bvec", ".edf")
# Only these can hold several volumes or have a data file. Other files stay closed until they are read.
HEADER_NEEDED = ("nifti", "itk", "metatensors")


def cases_at(path: Path, signals: bool) -> Found:
    """The cases at a path that the user named: a file there is never a stray."""
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it does not raise on an over-long or forbidden path
        return _search_folder(path, signals)
    if not os.path.lexists(path):
        return Found([failed_case(str(path), "no such file", (path,))])
    if path.name.upper() == "DICOMDIR":
        return _search_folder(path.parent, signals)
    path = _header_beside(path) or path
    stored_as = _format_of(path, signals)
    if stored_as == "dicom":
        found = _dicom_cases([path])
        return found if found.cases else Found([failed_case(str(path), "this DICOM file holds no image", (path,))])
    if stored_as == "slide":
        return Found([_slide_case(path)])
    if stored_as is None:
        known = ", ".join(formats.SIGNAL_SUFFIXES if signals else formats.IMAGE_SUFFIXES)
        return Found([failed_case(str(path), f"not {'a signal' if signals else 'an image'} file ({known})", (path,))])
    return Found(_cases_of(str(path), Source(stored_as, (path,))))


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


def is_output_folder(folder: Path) -> bool:
    return any(os.path.lexists(folder / marker) for marker in OUTPUT_MARKERS)


def _search_folder(folder: Path, signals: bool) -> Found:
    found, dicom_files, strays = Found(), [], set()
    for path in _walk(folder, set(), found):
        stored_as = None if path.name.startswith(".") else _format_of(path, signals)
        if stored_as == "text" and not holds_signal(path):
            stored_as = None
        if stored_as == "dicom":
            dicom_files.append(path)
        elif stored_as == "slide":
            found.cases.append(_slide_case(path))
        elif stored_as:
            found.cases += _cases_of(str(path), Source(stored_as, (path,)))
        else:
            strays.add(path)
    if strays:
        strays -= {file for case in found.cases for file in case.files[1:]}
    found.passed_over += len(strays)
    if dicom_files:
        found.add(_dicom_cases(dicom_files))
    return found


def _walk(folder: Path, seen: set[str], found: Found) -> Iterator[Path]:
    """Files in order of name. Links are followed, each folder once; a folder that cannot be opened is a failed case."""
    real = os.path.realpath(folder)
    if real in seen or is_output_folder(folder):
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        found.cases.append(failed_case(str(folder), explain(error)))
        return
    for entry in entries:
        if entry.is_dir():
            holds_tiles = os.path.lexists(f"{entry.path}.mrxs")
            if not entry.name.startswith(".") and entry.name not in SYSTEM_FOLDERS and not holds_tiles:
                yield from _walk(folder / entry.name, seen, found)
        elif entry.is_file() or entry.is_symlink():
            yield folder / entry.name


def _format_of(path: Path, signals: bool) -> str | None:
    suffix = formats.suffix_of(path.name)
    if signals:
        return formats.SIGNAL_SUFFIXES.get(suffix)
    if suffix in formats.SLIDE_SUFFIXES:
        return "slide"
    if suffix in formats.IMAGE_SUFFIXES or suffix in NEVER_DICOM:
        return formats.IMAGE_SUFFIXES.get(suffix)
    return "dicom" if _starts_as_dicom(path) else None


def _slide_case(path: Path) -> Case:
    """It cannot be read as one image; a bundle that takes slides replaces it by its cells."""
    return failed_case(str(path), "it is a whole-slide image, which only the blood_cell bundle reads", (path,))


def _starts_as_dicom(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError:
        return False
    # Old archives leave out the preamble and begin with an element of group 2 or 8.
    without_preamble = start[:2] in (b"\x02\0", b"\x08\0") and b"1.2.840.10008." in start
    return start[128:132] == b"DICM" or without_preamble


def _header_beside(path: Path) -> Path | None:
    """The header of an Analyze or NIfTI pair, given its other half."""
    if formats.suffix_of(path.name) not in (".img", ".img.gz"):
        return None
    dot = path.name.lower().rindex(".img")
    header = path.with_name(path.name[:dot] + (".HDR" if path.name[dot + 1] == "I" else ".hdr") + path.name[dot + 4 :])
    return header if header.exists() else None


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
    return [
        Case(
            with_suffix(name, f"volume={volume + 1}"),
            files,
            details=details,
            sources=(Source(source.format, source.files, volume, source.content),),
        )
        for volume in range(header.volumes)
    ]


def _dicom_cases(paths: list[Path]) -> Found:
    from monai_ood.data.formats.dicom_series import find_series  # pydicom is slow to import

    return find_series(paths)
