"""What one DICOM file says about its frames. Nothing that identifies the patient leaves this module."""

import hashlib
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.multival import MultiValue
from pydicom.uid import UID

from monai_ood.data.formats.common import UnreadableError, check_bytes, check_shape, explain
from monai_ood.data.formats.dicom_contrast import sequence_of
from monai_ood.data.formats.dicom_warnings import quietly

PLACEHOLDER_ID = re.compile(r"0*|anon[a-z]*|unknown|none|null|n/?a|removed|de-?identified|x+", re.IGNORECASE)
OVERLAYS = ("SEG", "RTDOSE")
# Private tags, as (group, creator, element).
_B_VALUES = (
    (0x0019, "SIEMENS MR HEADER", 0x0C),
    (0x0043, "GEMS_PARM_01", 0x39),
    (0x2001, "Philips Imaging DD 001", 0x03),
    (0x0065, "Image Private Header", 0x09),
)
_PHILIPS_VOLUME = (
    *((0x2005, "Philips MR Imaging DD 005", element) for element in (0x12, 0x13, 0x29)),  # b-value, gradient, ASL label
    (0x2001, "Philips Imaging DD 001", 0x08),  # phase
)
_UIH_SLICES_IN_GRID = (0x0065, "Image Private Header", 0x50)


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    instance: str  # the same in copies of one file
    size: tuple[int, int]  # rows, columns
    spacing: tuple[float, ...]  # between rows, between columns
    orientation: tuple[float, ...]  # along a row, then down a column, in LPS
    position: tuple[float, ...]
    thickness: float | None
    in_hounsfield_units: bool
    number: tuple[float, ...]  # its file's InstanceNumber, if it has one
    order: tuple[Any, ...]  # its type, echo, time point and acquisition: they sort a series' volumes
    weighting: tuple[Any, ...]  # what else differs between the frames at one position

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
    is_tiled: bool = False  # its one picture holds all slices of a volume
    is_overlay: bool = False  # drawn on a scan: a segmentation or a dose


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
    details = _details(dataset)
    return DicomFile(path, key, number, subject, details, frames, fault, _is_tiled(dataset), _is_overlay(dataset))


def _is_tiled(dataset: Any) -> bool:
    """An enhanced file may still call itself a mosaic, with a frame for each slice."""
    if "PerFrameFunctionalGroupsSequence" in dataset:
        return False
    kind = _text(dataset.get("ImageType"))
    is_grid = _numbers(_private(dataset, *_UIH_SLICES_IN_GRID)) > (1,)
    return "MOSAIC" in kind or is_grid or ("VFRAME" in kind and "ImagePositionPatient" not in dataset)


def _is_overlay(dataset: Any) -> bool:
    return dataset.get("Modality") in OVERLAYS or "SegmentSequence" in dataset


def _private(dataset: Any, group: int, creator: str, element: int) -> Any:
    try:
        value = dataset.get_private_item(group, element, creator).value
    except KeyError:
        return None
    return value.decode("latin-1") if isinstance(value, bytes) else value  # the file need not say what type it has


def _checked_frame_count(dataset: Any, remaining: int) -> int:
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise UnreadableError("truncated, or not a DICOM image")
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
    )
    weighting = (
        numbers("MRDiffusionSequence", "DiffusionBValue"),
        _numbers(dataset.get("DiffusionGradientOrientation")),
        _numbers(dataset.get("InversionTime")),
        numbers("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime")
        or _numbers(dataset.get("TriggerTime")),
        *(_text(_private(dataset, *tag)) for tag in _PHILIPS_VOLUME),
    )
    return Frame(
        path,
        index,
        instance=_text(dataset.get("SOPInstanceUID")) or str(path),
        size=(dataset.Rows, dataset.Columns),
        spacing=numbers("PixelMeasuresSequence", "PixelSpacing"),
        orientation=numbers("PlaneOrientationSequence", "ImageOrientationPatient"),
        position=numbers("PlanePositionSequence", "ImagePositionPatient"),
        thickness=next(iter(numbers("PixelMeasuresSequence", "SliceThickness")), None),
        in_hounsfield_units=dataset.get("Modality") == "CT",
        number=_numbers(dataset.get("InstanceNumber")),
        order=order,
        weighting=weighting,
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
    b_values = [_numbers(_private(dataset, *tag))[:1] for tag in _B_VALUES]
    frames = range(len(dataset.get("PerFrameFunctionalGroupsSequence") or [None]))
    b_values += [_numbers(frame_value(dataset, index, "MRDiffusionSequence", "DiffusionBValue")) for index in frames]
    if any(b_value % 1e9 > 0 for values in b_values for b_value in values):  # GE may add a billion
        image_type += " DIFFUSION"
    image_type += f" {_text(dataset.get('AcquisitionContrast'))}"
    sequence = sequence_of(modality, description, image_type, in_colour, technique, repetition, echo, inversion)
    details = {
        "description": f"{description} phase".strip() if sequence == "phase" else description,
        "modality": modality,
        "TR": f"{repetition:g}" if repetition else "",
        "TE": f"{echo:g}" if echo else "",
        "scanner": f"{_text(dataset.get('Manufacturer'))} {_text(dataset.get('ManufacturerModelName'))}".strip(),
        "sequence": sequence,
    }
    return {key: value for key, value in details.items() if value}


def _text(value: Any) -> str:
    parts = value if isinstance(value, MultiValue | list) else [] if value is None else [value]
    return " ".join(" ".join(map(str, parts)).split())


def _numbers(value: Any) -> tuple[float, ...]:
    if value is None:
        return ()
    try:
        numbers = tuple(map(float, _text(value).split()))
    except ValueError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
