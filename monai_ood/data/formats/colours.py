"""From stored samples to an upright grey or RGB picture."""

import numpy as np

from monai_ood.data.formats.common import Decoded


def white_of(values: np.ndarray, bits: int | None = None) -> float | None:
    """The value of full white, where it is known. Cameras leave the top bits of 16 unused, and seldom say how many."""
    if values.dtype.kind == "b":
        return 1.0
    if values.dtype.kind != "u" or values.dtype.itemsize > 2:
        return None
    if bits and bits < 16:
        return 2.0**bits - 1
    if values.dtype.itemsize == 1:
        return 255.0
    # Only 8-bit pictures that were widened to the full 16 hold nothing but such multiples.
    return next((255.0 * step for step in (257, 256) if not (values % step).any()), None)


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
