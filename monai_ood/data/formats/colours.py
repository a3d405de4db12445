"""From stored samples to an upright grey or RGB picture."""

import numpy as np

from monai_ood.data.formats.common import Decoded

CAMERA_BIT_DEPTHS = (8, 10, 12, 14, 16)


def white_of(values: np.ndarray) -> float | None:
    """The value of full white. Cameras leave the top bits of 16 unused, and files seldom say how many."""
    if values.dtype.kind == "b":
        return 1.0
    if values.dtype.kind != "u" or values.dtype.itemsize > 2:
        return None
    if values.dtype.itemsize == 1:
        return 255.0
    used = int(np.bitwise_or.reduce(values, axis=None))
    bits = next(depth for depth in CAMERA_BIT_DEPTHS if used < 2**depth)
    step = 2 ** (bits - 8)
    shifted_from_8_bits = used % step == 0
    return float(255 * step if shifted_from_8_bits else 2**bits - 1)


def without_alpha(samples: np.ndarray) -> np.ndarray:
    """Channel-first grey or RGB from (rows, columns), or from 1 to 4 samples on a last axis."""
    if samples.ndim == 2:
        return samples[None]
    return samples.transpose(2, 0, 1)[: 3 if samples.shape[2] >= 3 else 1]


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation to the last two axes."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(-1, -2)
    if orientation in (2, 3, 6, 7):
        values = values[..., ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[..., ::-1, :]
    return values


def picture(values: np.ndarray) -> Decoded:
    return Decoded(values, white=white_of(values))
