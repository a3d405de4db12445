"""The cases in a set of DICOM files: one for each series, or for each time point or echo of one."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from monai_ood.data.case import Case, Found, Source, with_suffix
from monai_ood.data.formats.common import UnreadableError
from monai_ood.data.formats.dicom import read_header
from monai_ood.data.formats.dicom_header import DicomFile, Frame, read_dicom_header
from monai_ood.data.formats.dicom_stacks import tiled_volumes, volumes_of


def find_series(paths: list[Path], overlays: bool) -> Found:
    """Segmentations and doses are passed over, unless `overlays` asks for them."""
    by_series = defaultdict(list)
    for file in filter(None, map(read_dicom_header, paths)):
        if overlays or not file.is_overlay:
            by_series[file.series].append(file)
    all_series = [part for files in by_series.values() for part in _copies_apart(files)]
    all_series.sort(key=lambda files: (_folder(files).parts, files[0].series_number.zfill(12)))
    cases = [case for files, name in zip(all_series, _names(all_series), strict=True) for case in _cases(files, name)]
    return Found(cases, passed_over=len(paths) - len({file for case in cases for file in case.files}))


def _copies_apart(files: list[DicomFile]) -> list[list[DicomFile]]:
    """Discs spread one series over several folders; but folders that repeat a position hold separate copies."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.path.parent].append(file)
    positions = [{frame.position for file in part for frame in file.frames} for part in by_folder.values()]
    return [files] if sum(map(len, positions)) == len(set().union(*positions)) else list(by_folder.values())


def _folder(files: list[DicomFile]) -> Path:
    return Path(os.path.commonpath({file.path.parent for file in files}))


def _names(all_series: list[list[DicomFile]]) -> list[str]:
    """A series is named by its only file, else by its folder, and by its number where the folder has several."""
    folders = [_folder(files) for files in all_series]
    in_folder = Counter(folders)
    seen: Counter[str] = Counter()
    names = []
    for files, folder in zip(all_series, folders, strict=True):
        name = str(files[0].path if len(files) == 1 else folder)
        if len(files) > 1 and in_folder[folder] > 1:
            name = with_suffix(name, f"series={files[0].series_number or 0}")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}.{seen[name]}")
    return names


def _cases(files: list[DicomFile], name: str) -> list[Case]:
    first = next((file for file in files if not file.fault), files[0])
    whole = Case(name, tuple(file.path for file in files), details=first.details)
    if first.subject:
        whole = replace(whole, subject=first.subject, subject_source="DICOM patients")
    try:
        if broken := next((file for file in files if file.fault), None):
            raise UnreadableError(broken.fault if len(files) == 1 else f"{broken.path.name}: {broken.fault}")
        frames = [frame for file in files for frame in file.frames]
        volumes = tiled_volumes(frames) if first.is_tiled else volumes_of(frames)
    except UnreadableError as error:
        return [replace(whole, error=f"{name}: {error}")]
    by_path = {file.path: file for file in files}
    # The first volume of a diffusion series has no weighting, and would pass for T2.
    sequences = {file.details.get("sequence") for file in files}
    weighted = {"sequence": "dwi"} if "dwi" in sequences and sequences <= {"dwi", "T2w", "T2starw", None} else {}
    cases = []
    for number, frames in enumerate(volumes, 1):
        source = Source("dicom", tuple(dict.fromkeys(frame.path for frame in frames)), content=tuple(frames))
        file = by_path[frames[0].path]
        details = file.details | weighted
        if first.is_tiled:
            source = Source("dicom_tiles", source.files)
        else:
            details |= read_header(source).details()
        own_name = name if len(volumes) == 1 else _volume_name(name, number, frames, file)
        cases.append(replace(whole, name=own_name, files=source.files, details=details, sources=(source,)))
    return cases


def _volume_name(series_name: str, number: int, frames: list[Frame], file: DicomFile) -> str:
    return str(file.path) if set(frames) == set(file.frames) else with_suffix(series_name, f"volume={number}")
