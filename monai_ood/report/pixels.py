"""Any values as 8-bit pictures that a browser decodes, with a table that leads back to the values."""

import base64
import math
from typing import Self

import imagecodecs
import numpy as np

_SAMPLED, _KNOTS, _BINS = 200_000, 512, 2**14
_REACH = 3  # beyond all but the rarest values, in widths of their range; a hot pixel must not use up the levels


class Levels:
    """256 values, closer together where there are many, so that a narrow window on a CT still has fine steps."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        edges = np.linspace(values[0], values[-1], _BINS)
        self._codes = np.searchsorted((values[1:] + values[:-1]) / 2, edges).astype(np.uint8)

    @classmethod
    def of(cls, array: np.ndarray) -> Self:
        sample, low, high = sample_of(array).astype(float), float(array.min()), float(array.max())
        if high == low or (high - low <= 255 and (sample == sample.round()).all() and high - low > 1):
            return cls(low + np.arange(256.0))
        knots = np.quantile(sample, np.linspace(0, 1, _KNOTS))
        reach = _REACH * (knots[-2] - knots[1]) or math.inf
        knots[0], knots[-1] = max(low, knots[1] - reach), min(high, knots[-2] + reach)
        spent = np.concatenate([[0], np.cumsum(np.diff(knots) ** (2 / 3))])  # the least squared error (Panter, Dite)
        return cls(np.interp(np.linspace(0, spent[-1], 256), spent, knots))

    def codes(self, array: np.ndarray) -> np.ndarray:
        low, high = self.values[0], self.values[-1]
        return self._codes[((array - low) * ((_BINS - 1) / (high - low)) + 0.5).clip(0, _BINS - 1).astype(np.int16)]

    def listed(self) -> list[float]:
        digits = 5 - math.floor(math.log10(self.values[-1] - self.values[0]))
        return self.values.round(digits).tolist()


def thinned(array: np.ndarray, most: int, whole_axis: int | None = None) -> np.ndarray:
    """A view with at most `most` values along each axis but one."""
    steps = [1 if axis == whole_axis else math.ceil(length / most) for axis, length in enumerate(array.shape)]
    return array[tuple(slice(None, None, step) for step in steps)]


def sample_of(array: np.ndarray) -> np.ndarray:
    return thinned(array, round(_SAMPLED ** (1 / max(1, sum(length > 8 for length in array.shape))))).ravel()


def data_url(codes: np.ndarray, quality: int | None = None) -> str:
    """From (rows, columns) or (rows, columns, RGB): a JPEG of that quality, or else a PNG."""
    codes = np.ascontiguousarray(codes)
    if quality:
        file = imagecodecs.jpeg8_encode(codes, quality, subsampling="444", optimize=True)
    else:
        file = imagecodecs.png_encode(codes, 3)
    return f"data:image/{'jpeg' if quality else 'png'};base64,{base64.b64encode(file).decode()}"
