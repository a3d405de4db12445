"""NIfTI-1 and -2, Analyze and MGZ files, and nibabel images in memory."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, check_bytes, check_shape, spacing_of

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
GZIP_BEST_RATIO = 1032


def read_header(source: Source) -> Header:
    image = _load(source)
    shape = (*map(int, image.shape), 1, 1, 1)
    affine = _affine_in_mm(image)
    voxels = Path(image.get_filename()) if source.files else None
    data_files = (voxels,) if voxels and voxels.name != source.files[0].name else ()
    return Header(shape[:3], () if affine is None else spacing_of(affine), shape[3], data_files)


def decode(source: Source, spatial_dims: int) -> Decoded:
    image = _load(source)
    one_of_several = source.volume is not None
    values = np.asarray(image.dataobj[:, :, :, source.volume] if one_of_several else image.dataobj)
    grid = (*values.shape, 1, 1)[:3]
    if values.dtype.names:
        values = structured_to_unstructured(values)[..., :3]
    return Decoded(np.moveaxis(values.reshape(*grid, -1), -1, 0), _affine_in_mm(image))


def _load(source: Source) -> Any:
    if not source.files:
        check_shape(source.content.shape)
        return source.content
    source.files[0].stat()  # nibabel's own error does not say why a file is out of reach
    image: Any = nibabel.load(source.files[0], mmap=False)
    if not hasattr(image, "affine"):
        raise UnreadableError("it holds surface data, not a volume")
    check_shape(image.shape)
    voxels = Path(image.get_filename())
    needed = image.dataobj.offset + math.prod(map(int, image.shape)) * image.get_data_dtype().itemsize
    if voxels.suffix.lower() not in (".gz", ".mgz"):
        check_bytes(needed, voxels.stat().st_size)
    elif needed > GZIP_BEST_RATIO * voxels.stat().st_size:
        raise UnreadableError(f"truncated: the header calls for {needed:,} bytes, more than the file can hold")
    return image


def _affine_in_mm(image: Any) -> np.ndarray | None:
    if image.affine is None:
        return None
    unit = int(image.header["xyzt_units"]) % 8 if isinstance(image.header, nibabel.Nifti1Header) else 0
    return np.diag([MM_PER_UNIT.get(unit, 1.0)] * 3 + [1.0]) @ image.affine
