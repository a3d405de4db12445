"""A mask as a DICOM segmentation object, in the study of the images that it was drawn on."""

import math
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes

from monai_ood.data.formats.dicom_header import Frame
from monai_ood.data.formats.dicom_stacks import even_places
from monai_ood.errors import InputError

_SERIES_NUMBER = 9900  # after the scanner's own series
# The standard lets these be empty, and anonymisers remove them; highdicom wants them present.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "AccessionNumber", "StudyID", "StudyDate", "StudyTime",
)  # fmt: skip


def write_segmentation(path: Path, mask: np.ndarray, frames: Sequence[Frame]) -> None:
    """`mask` is on the grid that `frames` are read to: (columns, rows, frames), or (rows, columns) for one frame."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they quote the patient's name
        sources = [_header(file) for file in dict.fromkeys(frame.path for frame in frames)]
        try:
            segmentation = _segmentation(mask[None] if mask.ndim == 2 else _planes(mask, frames), frames, sources)
        except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"its DICOM headers do not allow a segmentation: {error}") from error
        path.parent.mkdir(parents=True, exist_ok=True)
        segmentation.save_as(path)


def _planes(mask: np.ndarray, frames: Sequence[Frame]) -> np.ndarray:
    """One for each frame: unevenly spaced frames were resampled when they were read."""
    return mask.T[np.abs(even_places(frames) - np.arange(len(frames))[:, None]).argmin(1)]


def _header(path: Path) -> pydicom.Dataset:
    dataset = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    for keyword in _MAY_BE_EMPTY:
        if keyword not in dataset:
            setattr(dataset, keyword, "")
    return dataset


def _state_thickness(source: pydicom.Dataset, frames: Sequence[Frame]) -> None:
    """A segmentation must state one, and an image need not."""
    step = math.dist(frames[0].position, frames[-1].position) / max(1, len(frames) - 1)
    groups = [*source.get("SharedFunctionalGroupsSequence", ()), *source.get("PerFrameFunctionalGroupsSequence", ())]
    for holder in (source, *(item for group in groups for item in group.get("PixelMeasuresSequence", ()))):
        holder.SliceThickness = holder.get("SliceThickness") or round(step, 4) or 1


def _segmentation(planes: np.ndarray, frames: Sequence[Frame], sources: list[pydicom.Dataset]) -> hd.seg.Segmentation:
    for source in sources:
        _state_thickness(source, frames)
    positions, stored = None, int(sources[0].get("NumberOfFrames") or 1)
    if stored == len(frames) > 1:
        planes = planes[np.argsort([frame.index for frame in frames])]
    elif stored > 1:  # one of the file's time points or echoes
        positions = [hd.PlanePositionSequence("PATIENT", frame.position) for frame in frames]
    release = version("monai-ood")
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label="Anomaly",
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.MorphologicallyAbnormalStructure,
        algorithm_type="AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "monai_ood", codes.DCM.ArtificialIntelligence, release
        ),
    )
    return hd.seg.Segmentation(
        sources,
        np.ascontiguousarray(planes),
        "BINARY",
        [segment],
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="monai_ood",
        manufacturer_model_name="monai_ood",
        software_versions=release,
        device_serial_number="none",
        series_description="Anomalies (research use only)",
        content_label="ANOMALY",
        plane_positions=positions,
        omit_empty_frames=False,
    )
