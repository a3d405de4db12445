"""From a case to a tensor."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor

from monai_ood.data import formats
from monai_ood.data.background import fill_background
from monai_ood.data.case import Case, Source
from monai_ood.data.files import cases_at
from monai_ood.data.formats.common import MAX_VOXELS, Decoded, UnreadableError, by, naming, spacing_of
from monai_ood.data.regridding import on_grid_of, reoriented
from monai_ood.errors import InputError

__all__ = ["MAX_VOXELS", "read_case", "read_mask"]

_COARSEST_MM, _LONGEST_MM = 50, 3000  # of a scan's voxels, and of its sides


def read_case(case: Case, spatial_dims: int) -> MetaTensor:
    """Read a case as finite float32 values, channel first, or raise an `InputError` that names it and the cause.

    A signal is (C, T), in microvolts where its file states a unit, with `sampling_rate` and `channel_names` in `meta`.
    A picture is (C, rows, columns), upright. A volume is (C, I, J, K) on the file's own grid, with its RAS affine in
    mm. Both have `white` and `has_geometry` in `meta`. The model's `spatial_dims` only settles what an array without
    named axes holds.
    """
    decoded = _decode_case(case, spatial_dims)
    meta: dict[str, Any]
    if decoded.values.ndim == 2:
        meta = {"sampling_rate": decoded.sampling_rate, "channel_names": decoded.channel_names}
        meta["microvolts"] = list(decoded.microvolts)
    else:
        meta = {"white": _stated_white(case) or decoded.white, "has_geometry": decoded.affine is not None}
        meta["sixteen_bits"] = decoded.sixteen_bits and (decoded.values.ndim == 3 or decoded.affine is None)
    meta["affine"] = torch.from_numpy(np.eye(4) if decoded.affine is None else np.array(decoded.affine, np.float64))
    return MetaTensor(torch.from_numpy(decoded.values), meta=meta)


def read_mask(path: str | PathLike[str], image: MetaTensor) -> torch.Tensor:
    """Read a lesion mask as booleans with the spatial shape of `image`: true wherever it is not zero."""
    shape = tuple(image.shape[1:])
    cases = cases_at(Path(path), signals=len(shape) == 1).cases
    if len(cases) != 1:
        raise InputError(f"{path}: a mask must be one image, and this holds {len(cases)}")
    mask = _decode_case(cases[0], len(shape))
    values: np.ndarray | None = mask.values
    if mask.affine is not None and image.meta.get("has_geometry"):
        values = reoriented(mask, image.affine.numpy(), shape)
    if values is None or values.shape[1:] != shape:
        same_size = values is None and sorted(mask.values.shape[1:]) == sorted(shape)
        cause = "it lies elsewhere in space" if same_size else f"it is {by(mask.values.shape[1:])}, not {by(shape)}"
        raise InputError(f"{path}: the mask does not fit its image: {cause}")
    return torch.from_numpy(np.ascontiguousarray(values.any(axis=0)))


def _stated_white(case: Case) -> float | None:
    bits = case.columns.get("bits", "").removesuffix(".0")  # as pandas writes a column with empty cells
    if bits not in ("", *map(str, range(1, 17))):
        raise InputError(f"{case.name}: `bits` must be a whole number from 1 to 16, not {bits!r}")
    return 2.0 ** int(bits) - 1 if bits else None


def _decode_case(case: Case, spatial_dims: int) -> Decoded:
    if case.error:
        raise InputError(case.error)
    if not case.sources:
        raise InputError(f"{case.name}: the case has nothing to read; get cases from `find_cases`")
    with naming(case.name, case.files):
        first = _decode(case.sources[0], spatial_dims)
    if len(case.sources) == 1:
        return first
    channels = [first]
    for source in case.sources[1:]:
        with naming(f"{case.name}: its channel {source.files[0]}", source.files):
            other = _decode(source, spatial_dims)
            channels.append(replace(other, values=on_grid_of(first, other)))
    white = first.white if len({channel.white for channel in channels}) == 1 else None
    units = [unit for channel in channels for unit in channel.microvolts or [None] * len(channel.values)]
    values = np.concatenate([channel.values for channel in channels])
    return replace(first, values=values, white=white, channel_names=None, microvolts=units)


def _decode(source: Source, spatial_dims: int) -> Decoded:
    decoded = formats.decode(source, spatial_dims)
    stored, affine = decoded.values, decoded.affine
    if stored.dtype.kind not in "buif":
        raise UnreadableError(f"its values are of type {stored.dtype}, not real numbers")
    if affine is not None and not (np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3):
        raise UnreadableError("its voxel spacing or orientation is zero or not a number")
    if affine is not None:
        _check_size(spacing_of(affine), stored.shape[1:])
    with np.errstate(over="ignore"):
        values = stored.astype(np.float32, order="C")  # always a copy: the caller's array is never written to
    if stored.dtype.kind == "f" and not np.isfinite(values).all():
        if values.ndim == 4:
            fill_background(values)
        if faulty := np.count_nonzero(~np.isfinite(values)):
            raise UnreadableError(f"{faulty:,} of its values are NaN or infinite")
    return replace(decoded, values=values, sixteen_bits=decoded.sixteen_bits or stored.dtype.str[1:] == "u2")


def _check_size(spacing: tuple[float, ...], shape: tuple[int, ...]) -> None:
    sides = [step * length for step, length in zip(spacing, shape, strict=False)]
    if min(spacing) > _COARSEST_MM and max(sides) > _LONGEST_MM:
        metres = " x ".join(f"{side / 1000:.3g}" for side in sides)
        raise UnreadableError(f"its header gives it an impossible size, {metres} metres; mend its unit or spacing")
