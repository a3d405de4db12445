"""The studies in a folder, to any depth: files, and DICOM series."""

import hashlib
import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import SimpleITK as sitk

from monai_ood.data.case import Case
from monai_ood.data.finding import find_cases
from monai_ood.data.formats import suffix_of
from monai_ood.data.reading import read_case
from monai_ood.errors import InputError
from monai_ood.label.geometry import itk_image
from monai_ood.label.uploads import WHOLE_IMAGE_SUFFIXES, require_self_contained

LABELS, MODELS = "labels", "ood_models"  # the server's own folders
_COPIES, _COPY_SUFFIX = ".series", ".nrrd"


class Study(NamedTuple):
    """`found` is its case in the search of the whole folder. A viewer opens `file`, which for a series is a copy."""

    found: Case
    file: Path
    suffix: str
    is_series: bool = False

    def case(self) -> Case:
        if self.is_series:
            return self.found
        require_self_contained(self.file)
        case, *others = find_cases(self.file).cases
        if others:
            raise InputError(f"{self.file.name}: it holds {1 + len(others):,} cases, and a study must be one")
        return replace(case, subject=self.found.subject, subject_source=self.found.subject_source)

    def version(self) -> str | None:
        return _version(self.found.files if self.is_series else (self.file,))

    def viewable(self) -> Path:
        """A series is copied into one file when it is first asked for."""
        if self.is_series and not self.file.exists():
            self.file.parent.mkdir(exist_ok=True)
            partial = self.file.with_name(f"{os.getpid()}-{self.file.name}")
            sitk.WriteImage(itk_image(read_case(self.found, 3)), partial, useCompression=True)
            partial.replace(self.file)
        return self.file


def find_studies(folder: Path, as_volumes: bool, known: Container[tuple[str, str]]) -> dict[str, Study]:
    """By ID: the path within `folder`, less its suffix.

    Args:
        as_volumes: whether a DICOM series is one study. Otherwise each of its files is.
        known: IDs with their suffixes. Of two files with one stem, the newcomer keeps its suffix in its ID.
    """
    cases: list[Case] = []
    with suppress(InputError):  # there are none yet
        cases = find_cases(folder).cases
    named: dict[tuple[str, str], Study] = {}
    for case in cases:
        if as_volumes and len(case.files) > 1 and _is_dicom(case):
            name = case.name.removeprefix(str(folder)).lstrip(os.sep + "#").replace(os.sep, "/") or folder.name
            copy = hashlib.sha256(os.fsencode(f"{name} {_version(case.files)}")).hexdigest()[:16]
            named[name, _COPY_SUFFIX] = Study(case, folder / _COPIES / f"{copy}{_COPY_SUFFIX}", _COPY_SUFFIX, True)
            continue
        for file in case.files if _is_dicom(case) else case.files[:1]:
            name, suffix = split_suffix(file.relative_to(folder).as_posix())
            if suffix or _is_dicom(case):
                named[name, suffix] = Study(case, file, suffix)
    studies: dict[str, Study] = {}
    for name, suffix in sorted(named, key=lambda key: key not in known):
        studies[name + suffix if name in studies else name] = named[name, suffix]
    return studies


def split_suffix(name: str) -> tuple[str, str]:
    """Only that of a whole image counts, in either case."""
    end = len(name) - len(suffix_of(name)) * (suffix_of(name) in WHOLE_IMAGE_SUFFIXES)
    return name[:end], name[end:]


def files_under(folder: Path, apart_from: Container[str] = ()) -> list[str]:
    """Without hidden ones, such as the `._` twins that macOS leaves, and without the top folders `apart_from`."""
    names = []
    for parent, folders, files in os.walk(folder):
        within = Path(parent).relative_to(folder)
        folders[:] = (name for name in folders if not name.startswith(".") and str(within / name) not in apart_from)
        names += [(within / name).as_posix() for name in (*files, *folders) if not name.startswith(".")]
    return sorted(names)


def _version(files: tuple[Path, ...]) -> str | None:
    try:
        states = [file.stat() for file in files]
    except OSError:
        return None
    return f"{sum(state.st_size for state in states)}-{max(state.st_mtime_ns for state in states)}"


def _is_dicom(case: Case) -> bool:
    """One that cannot be read has no source, but still the details of its header."""
    return case.sources[0].format == "dicom" if case.sources else "description" in case.details
