"""MONAI's `MetaTensor`: undo what `LoadImage` did to the axes, so that it gives what its file gives."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from monai_ood.data import formats
from monai_ood.data.case import Source
from monai_ood.data.formats.arrays import as_numpy, interpret
from monai_ood.data.formats.colours import picture, without_alpha
from monai_ood.data.formats.common import LPS_TO_RAS, Decoded, Header, UnreadableError

WHOLE_NUMBER_MODES = {"L": np.uint8, "LA": np.uint8, "RGB": np.uint8, "RGBA": np.uint8, "I;16": np.uint16}


def read_header(source: Source) -> Header:
    tensor = source.content
    # LoadImage takes the time axis of a 4D file for channels.
    if _format(tensor) in ("nifti", "itk") and tensor.ndim == 4 and tensor.meta.get("original_channel_dim") == -1:
        shape = tuple(tensor.shape)
        return Header(shape[:3], volumes=shape[3]) if _channels_last(tensor) else Header(shape[1:], volumes=shape[0])
    return Header(tuple(tensor.shape))


def decode(source: Source, spatial_dims: int) -> Decoded:
    tensor, meta = source.content, source.content.meta
    values, affine = as_numpy(tensor), as_numpy(tensor.affine.detach()).astype(float)
    if affine.shape == (3, 3):
        affine = np.insert(np.insert(affine, 2, 0, axis=0), 2, (0, 0, 1, 0), axis=1)
    if meta.get("space") == "LPS":
        affine = LPS_TO_RAS @ affine
    if "has_geometry" in meta or "sampling_rate" in meta:  # from `read_case`
        placed = affine if meta.get("has_geometry") else None
        facts = {name: meta.get(name) for name in ("white", "sampling_rate", "channel_names", "sixteen_bits")}
        return Decoded(values, placed, **facts, microvolts=meta.get("microvolts", ()))
    stored_as = _format(tensor)
    if stored_as in (None, "arrays"):
        if stored_as and values.ndim > len(meta["spatial_shape"]) and len(values) == 1:
            values = values[0]
        decoded = interpret(values, spatial_dims)
        placed_volume = decoded.values.ndim == 4 and not np.array_equal(affine, np.eye(4))
        return replace(decoded, affine=affine) if placed_volume else decoded
    if _channels_last(tensor):
        values = np.moveaxis(values, -1, 0)
    elif values.ndim == len(meta["spatial_shape"]):
        values = values[None]
    if "mode" in meta:
        return _from_pillow(values, meta, stored_as, spatial_dims)
    if values.ndim == 3 and stored_as != "nifti":
        return Decoded(values.swapaxes(1, 2))
    if source.volume is not None:
        values = values[source.volume : source.volume + 1]
    return Decoded(values[..., None] if values.ndim == 3 else values, affine)


def _format(tensor: Any) -> str | None:
    if "spatial_shape" not in tensor.meta or "has_geometry" in tensor.meta:
        return None
    suffix = formats.suffix_of(str(tensor.meta.get("filename_or_obj", "")))
    return formats.IMAGE_SUFFIXES.get(suffix.replace(".img", ".hdr"), "dicom")


def _channels_last(tensor: Any) -> bool:
    """`EnsureChannelFirst` leaves no mark, so the shape has to tell."""
    grid = tuple(int(length) for length in tensor.meta["spatial_shape"])
    shape = tuple(tensor.shape)
    cropped_colour_picture = len(grid) == 2 and len(shape) == 3 and shape[0] > 4 >= shape[2]
    return cropped_colour_picture or (shape[:-1] == grid and shape[1:] != grid)


def _from_pillow(values: np.ndarray, meta: dict[str, Any], stored_as: str, spatial_dims: int) -> Decoded:
    path, samples = Path(meta["filename_or_obj"]), values.transpose(2, 1, 0)
    if _is_unchanged(samples, path):  # then the file also has what LoadImage lost: palette, EXIF, bit depth
        return formats.decode(Source(stored_as, (path,)), spatial_dims)
    if meta["mode"] in ("P", "CMYK"):
        raise UnreadableError(f"LoadImage does not give the colours of a mode {meta['mode']} picture; pass its file")
    values = without_alpha(samples)
    with np.errstate(invalid="ignore"):
        stored: np.ndarray = values.astype(WHOLE_NUMBER_MODES.get(meta["mode"], np.float32))
    return picture(stored) if np.array_equal(stored, values) else Decoded(values)


def _is_unchanged(samples: np.ndarray, path: Path) -> bool:
    from PIL import Image

    try:
        with Image.open(path) as image:
            stored = np.atleast_3d(np.asarray(image))
    except OSError:
        return False
    return np.array_equal(stored, samples) or np.array_equal(stored.swapaxes(0, 1), samples)
