"""What one DICOM file says about its frames. Nothing that identifies the patient leaves this module."""

import hashlib
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.multival import MultiValue
from pydicom.uid import UID

from monai_ood.data.formats.common import UnreadableError, check_bytes, check_shape, explain
from monai_ood.data.formats.dicom_contrast import sequence_of

PLACEHOLDER_ID = re.compile(r"0*|anon[a-z]*|unknown|none|null|n/?a|removed|de-?identified|x+", re.IGNORECASE)


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    instance: str  # the same in copies of one file
    size: tuple[int, int]  # rows, columns
    spacing: tuple[float, ...]  # between rows, between columns
    orientation: tuple[float, ...]  # along a row, then down a column, in LPS
    position: tuple[float, ...]
    order: tuple[Any, ...]  # sorts the frames at one position into volumes

    @property
    def placed(self) -> bool:
        return (len(self.spacing), len(self.orientation), len(self.position)) == (2, 6, 3)


@dataclass(frozen=True)
class DicomFile:
    path: Path
    series: tuple[str, ...]
    series_number: str
    subject: str | None
    details: dict[str, str]
    frames: tuple[Frame, ...]
    fault: str | None


@contextmanager
def quietly() -> Iterator[None]:
    """pydicom warns of every harmless breach of the standard, and quotes the value, which may be a name."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_dicom_header(path: Path) -> DicomFile | None:
    """The file's header, or None where it is no image: a report, an index, a presentation state."""
    try:
        with quietly(), path.open("rb") as file:
            dataset = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            remaining = os.fstat(file.fileno()).st_size - file.tell()
            return None if _is_no_image(dataset, remaining) else _summary(path, dataset, remaining)
    except Exception as error:  # pydicom raises anything at all on a damaged file
        return DicomFile(path, (str(path),), "", None, {}, (), explain(error, path))


def frame_value(dataset: Any, index: int, group: str, keyword: str) -> Any:
    """An attribute of one frame: enhanced files keep it in a functional group, others at the top level."""
    for holder, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        items = dataset.get(holder) or ()
        if item < len(items) and (groups := items[item].get(group)) and keyword in groups[0]:
            return groups[0].get(keyword)
    return dataset.get(keyword)


def _is_no_image(dataset: Any, remaining: int) -> bool:
    kind = UID(dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID") or "")
    says_what_it_is = bool(kind and (kind.keyword or kind.is_private)) and len(dataset) > 0
    has_pixels = remaining > 0 and "Rows" in dataset
    return says_what_it_is and "Image" not in kind.keyword and not has_pixels


def _summary(path: Path, dataset: Any, remaining: int) -> DicomFile:
    frames: tuple[Frame, ...] = ()
    fault = None
    try:
        count = _checked_frame_count(dataset, remaining)
        frames = tuple(_frame(path, dataset, index) for index in range(count))
    except UnreadableError as error:
        fault = explain(error, path)
    study, series = _text(dataset.get("StudyInstanceUID")), _text(dataset.get("SeriesInstanceUID"))
    patient, number = _text(dataset.get("PatientID")), _text(dataset.get("SeriesNumber"))
    # Some anonymisers give every patient one ID; then the study is all that tells them apart.
    identity = study if PLACEHOLDER_ID.fullmatch(patient) else patient
    subject = f"patient-{hashlib.sha256(identity.encode()).hexdigest()[:16]}" if identity else None
    key = (subject or "", study, series or str(path.parent), number)
    return DicomFile(path, key, number, subject, _details(dataset), frames, fault)


def _checked_frame_count(dataset: Any, remaining: int) -> int:
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise UnreadableError("truncated, or not a DICOM image")
    if "MOSAIC" in _text(dataset.get("ImageType")):
        raise UnreadableError("it is a Siemens mosaic; convert it to NIfTI with dcm2niix")
    count = int(dataset.get("NumberOfFrames") or 1)
    shape = (count, dataset.Rows, dataset.Columns)
    check_shape(shape)
    syntax = UID(dataset.file_meta.get("TransferSyntaxUID") or pydicom.uid.ImplicitVRLittleEndian)
    if not syntax.is_transfer_syntax:
        raise UnreadableError(f"its transfer syntax {syntax} is not supported")
    if syntax.is_deflated:
        return count
    if remaining == 0:
        raise UnreadableError("truncated: it ends before its pixels")
    # Colour may be subsampled, so one sample a pixel is the least that a whole file holds.
    check_bytes(count if syntax.is_compressed else math.prod(shape) * dataset.BitsAllocated // 8, remaining)
    return count


def _frame(path: Path, dataset: Any, index: int) -> Frame:
    def numbers(group: str, keyword: str) -> tuple[float, ...]:
        return _numbers(frame_value(dataset, index, group, keyword))

    order = (
        _text(frame_value(dataset, index, "MRImageFrameTypeSequence", "FrameType") or dataset.get("ImageType")),
        numbers("MREchoSequence", "EffectiveEchoTime") or _numbers(dataset.get("EchoNumbers")),
        numbers("FrameContentSequence", "TemporalPositionIndex") or _numbers(dataset.get("TemporalPositionIdentifier")),
        _numbers(dataset.get("AcquisitionNumber")),
        _numbers(dataset.get("InstanceNumber")),
        index,
    )
    return Frame(
        path,
        index,
        instance=_text(dataset.get("SOPInstanceUID")) or str(path),
        size=(dataset.Rows, dataset.Columns),
        spacing=numbers("PixelMeasuresSequence", "PixelSpacing"),
        orientation=numbers("PlaneOrientationSequence", "ImageOrientationPatient"),
        position=numbers("PlanePositionSequence", "ImagePositionPatient"),
        order=order,
    )


def _details(dataset: Any) -> dict[str, str]:
    def milliseconds(group: str, *keywords: str) -> float | None:
        times = (time for keyword in keywords for time in _numbers(frame_value(dataset, 0, group, keyword)))
        return next(times, None) or None

    repetition = milliseconds("MRTimingAndRelatedParametersSequence", "RepetitionTime")
    echo = milliseconds("MREchoSequence", "EffectiveEchoTime", "EchoTime")
    inversion = milliseconds("MRModifierSequence", "InversionTimes", "InversionTime")
    description = _text(dataset.get("SeriesDescription") or dataset.get("ProtocolName"))
    modality = _text(dataset.get("Modality"))
    technique = _text(dataset.get("ScanningSequence") or dataset.get("EchoPulseSequence"))
    if dataset.get("EchoPlanarPulseSequence") == "YES":
        technique += " EP"
    image_type = _text(dataset.get("ImageType"))
    in_colour = dataset.get("SamplesPerPixel") == 3
    details = {
        "description": description,
        "modality": modality,
        "TR": f"{repetition:g}" if repetition else "",
        "TE": f"{echo:g}" if echo else "",
        "scanner": f"{_text(dataset.get('Manufacturer'))} {_text(dataset.get('ManufacturerModelName'))}".strip(),
        "sequence": sequence_of(modality, description, image_type, in_colour, technique, repetition, echo, inversion),
    }
    return {key: value for key, value in details.items() if value}


def _text(value: Any) -> str:
    parts = value if isinstance(value, MultiValue | list) else [] if value is None else [value]
    return " ".join(" ".join(map(str, parts)).split())


def _numbers(value: Any) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, _text(value).split()))
    except ValueError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
