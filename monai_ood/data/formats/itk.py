"""NRRD and MetaImage files, and SimpleITK images in memory."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from monai_ood.data.case import Source
from monai_ood.data.formats.colours import picture, without_alpha
from monai_ood.data.formats.common import (
    LPS_TO_RAS,
    Decoded,
    Header,
    UnreadableError,
    by,
    check_bytes,
    check_compressed_bytes,
    check_shape,
)

HEADER_BYTES = 2**16
DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *(?!LOCAL|LIST)([^\s%][^%\r\n]*?) *\r?$", re.I | re.M)
PACKED = re.compile(rb"^(CompressedData *= *True|BinaryData *= *False|encoding: *(?!raw)\w)", re.I | re.M)
SPLIT = re.compile(rb"^(ElementDataFile|data ?file).*(LIST|%)", re.I | re.M)


def read_header(source: Source) -> Header:
    image, data_files = _open(source.files[0]) if source.files else (source.content, ())
    size = image.GetSize()
    if len(size) == 2:
        return Header(size[::-1], image.GetSpacing()[::-1], data_files=data_files)
    volumes = size[3] if len(size) > 3 else 1 if _is_colour(image) else _components(image)
    return Header(size[:3], image.GetSpacing()[:3], volumes, data_files)


def decode(source: Source, spatial_dims: int) -> Decoded:
    image = _run(_open(source.files[0])[0].Execute) if source.files else source.content
    values, dimension = sitk.GetArrayFromImage(image), image.GetDimension()
    if dimension == 2:
        return picture(without_alpha(values))
    # Arrays come as ([T,] K, J, I[, components]).
    values = np.moveaxis(values, -1, 0) if values.ndim > dimension else values
    values = values.reshape(-1, *image.GetSize()[2::-1]).transpose(0, 3, 2, 1)
    if source.volume is not None:
        values = values[source.volume : source.volume + 1]
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (dimension, dimension))[:3, :3] * image.GetSpacing()[:3]
    affine[:3, 3] = image.GetOrigin()[:3]
    return Decoded(values[:3] if _is_colour(image) else values, LPS_TO_RAS @ affine)


def _open(path: Path) -> tuple[sitk.ImageFileReader, tuple[Path, ...]]:
    with path.open("rb") as file:
        text = file.read(HEADER_BYTES)
    named = DATA_FILE.search(text)
    voxels = path.parent / named[1].decode() if named else path
    present = voxels.stat().st_size
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if text.startswith(b"NRRD") else "MetaImageIO")
    reader.SetFileName(str(path))
    _run(reader.ReadImageInformation)
    shape = (*reader.GetSize(), _components(reader))
    check_shape(shape)
    if reader.GetDimension() > 4:
        raise UnreadableError(f"it has {reader.GetDimension()} dimensions ({by(reader.GetSize())})")
    if not SPLIT.search(text):
        check = check_compressed_bytes if PACKED.search(text) else check_bytes
        check(math.prod(shape) * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent(), present)
    return reader, (voxels,) if named else ()


def _run(step: Any) -> Any:
    try:
        return step()
    except RuntimeError as error:
        # ITK's message starts with lines about its own source code.
        raise UnreadableError(f"truncated or damaged ({str(error).strip().splitlines()[-1].strip()})") from error


def _components(image: Any) -> int:
    return image.GetNumberOfComponentsPerPixel() if isinstance(image, sitk.Image) else image.GetNumberOfComponents()


def _is_colour(image: Any) -> bool:
    """Other vector images are 4D series, which NRRD stores with time as the components."""
    return image.GetPixelID() == sitk.sitkVectorUInt8 and _components(image) in (3, 4)
