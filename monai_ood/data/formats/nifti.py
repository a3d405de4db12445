"""NIfTI-1 and -2, Analyze and MGZ files, and nibabel images in memory."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from monai_ood.data.case import Source
from monai_ood.data.formats.common import (
    Decoded,
    Header,
    UnreadableError,
    check_bytes,
    check_compressed_bytes,
    check_shape,
    spacing_of,
)

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
MOST_RESCALED = 1.5  # a registration changes the size of a voxel by less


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
    check = check_compressed_bytes if voxels.suffix.lower() in (".gz", ".mgz") else check_bytes
    check(needed, voxels.stat().st_size)
    return image


def _affine_in_mm(image: Any) -> np.ndarray | None:
    if image.affine is None:
        return None
    if not isinstance(image.header, nibabel.Nifti1Header):
        return image.affine
    unit = int(image.header["xyzt_units"]) % 8
    return np.diag([MM_PER_UNIT.get(unit, 1.0)] * 3 + [1.0]) @ _with_spacing(image.affine, image.header)


def _with_spacing(affine: np.ndarray, header: Any) -> np.ndarray:
    """A header gives the spacing twice, in the sform and in pixdim. Careless writers leave one of them at 1."""
    axes = min(3, header["dim"][0])
    steps, stated = np.array(spacing_of(affine)), np.abs(header["pixdim"][1:4]).astype(float)
    stated[axes:] = steps[axes:]
    if not (steps * stated > 0).all() or np.allclose(steps, stated, 0.01) or np.allclose(stated[:axes], 1):
        return affine
    if np.allclose(steps, 1, 1e-3):
        return header.get_qform() if header["qform_code"] else affine @ np.diag([*stated, 1])
    if np.abs(np.log(steps / stated)).max() > np.log(MOST_RESCALED):
        sform, pixdim = ("x".join(f"{step:.3g}" for step in spacing) for spacing in (steps, stated))
        raise UnreadableError(f"its spacing is ambiguous: the header's sform says {sform}, and its pixdim {pixdim}")
    return affine
