"""The pixels of DICOM frames, as a picture or a volume."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, iter_pixels

from monai_ood.data.case import Source
from monai_ood.data.formats import dicom_jpeg
from monai_ood.data.formats.colours import white_of, without_alpha
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, check_shape, explain, spacing_of
from monai_ood.data.formats.dicom_header import Frame, frame_value
from monai_ood.data.formats.dicom_padding import PADDING, fill_padding, is_padding
from monai_ood.data.formats.dicom_stacks import affine_of, even_places
from monai_ood.data.formats.dicom_warnings import quietly

dicom_jpeg.register()  # here, so that two threads cannot both do it


def read_header(source: Source) -> Header:
    frames: Sequence[Frame] = source.content
    if len(frames) == 1:
        return Header(frames[0].size, frames[0].spacing)
    affine = affine_of(frames)
    return Header((*frames[0].size[::-1], len(even_places(frames))), () if affine is None else spacing_of(affine))


def decode(source: Source, spatial_dims: int) -> Decoded:
    frames: Sequence[Frame] = source.content
    check_shape(read_header(source).shape)
    pictures = {}
    for path in source.files:
        try:
            pictures[path] = _pictures(path, [frame.index for frame in frames if frame.path == path])
        except Exception as error:  # pydicom raises anything at all on a damaged file
            which = f"{path.name}: " if len(source.files) > 1 else ""
            raise UnreadableError(which + explain(error, path)) from error
    values = np.stack([pictures[frame.path][frame.index] for frame in frames])
    if values.dtype.kind == "f":
        fill_padding(values, frames[0].in_hounsfield_units)
    if len(frames) == 1:
        return Decoded(values[0], white=white_of(values) if values.shape[1] == 3 else None)
    return Decoded(_resampled(values, even_places(frames)).transpose(1, 3, 2, 0), affine_of(frames))


def _resampled(slices: np.ndarray, places: np.ndarray) -> np.ndarray:
    if places.dtype.kind == "i":
        return slices
    below = np.minimum(places.astype(int), len(slices) - 2)
    shares = (places - below).astype(np.float32).reshape(-1, 1, 1, 1)
    return (1 - shares) * slices[below] + shares * slices[below + 1]


def _pictures(path: Path, indices: list[int]) -> dict[int, np.ndarray]:
    with quietly():
        dataset = pydicom.dcmread(path, force=True)
        if not any(keyword in dataset for keyword in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
            raise UnreadableError("truncated: it ends within its pixels")
        syntax = dataset.file_meta.get("TransferSyntaxUID") or pydicom.uid.ImplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
        stored = iter_pixels(dataset, indices=indices)
        try:
            return {index: _real_values(pixels, dataset, index) for index, pixels in zip(indices, stored, strict=True)}
        except NotImplementedError:
            raise UnreadableError(f"its compression, {syntax.name}, is not supported") from None


def _real_values(stored: np.ndarray, dataset: Any, index: int) -> np.ndarray:
    photometric = dataset.get("PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return without_alpha(stored)
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, dataset)
        return (values if photometric != "MONOCHROME1" else _inverted(values, 8 * values.itemsize))[None]
    padding = is_padding(stored, dataset)
    if photometric == "MONOCHROME1":
        stored = _inverted(stored, dataset.get("BitsStored", 0))
    slope = frame_value(dataset, index, "PixelValueTransformationSequence", "RescaleSlope") or 1
    intercept = frame_value(dataset, index, "PixelValueTransformationSequence", "RescaleIntercept") or 0
    values = (stored * float(slope) + float(intercept)).astype(np.float32)
    return (values if padding is None else np.where(padding, PADDING, values))[None]


def _inverted(stored: np.ndarray, bits: int) -> np.ndarray:
    """Mirror the range that the file can hold, so that a slice's values do not depend on what it shows."""
    top = {"u": 2**bits - 1, "i": -1}.get(stored.dtype.kind, 0)
    return top - stored.astype(np.float64)
