"""Scanners fill what they did not measure, such as the corners of a CT slice, with a value that nothing has."""

from typing import Any

import numpy as np

PADDING = np.float32(np.finfo(np.float32).min)  # stands for it until the whole volume is known
_AIR, _DENSEST_AIR, _BELOW_AIR = -1000, -900, -1100  # Hounsfield units


def is_padding(stored: np.ndarray, dataset: Any) -> np.ndarray | None:
    first = dataset.get("PixelPaddingValue")
    if not isinstance(first, int) or stored.dtype.kind == "f":
        return None
    last = dataset.get("PixelPaddingRangeLimit")
    # Its sign is that of the pixels, whatever its own type says.
    low, high = np.sort(np.array([first, last if isinstance(last, int) else first]).astype(stored.dtype))
    padding = (stored >= low) & (stored <= high)
    return padding if padding.any() and first != 0 else None  # zero is a measured value too


def fill_padding(values: np.ndarray, in_hounsfield_units: bool) -> None:
    """With the scan's own air, or else its darkest value; in place."""
    lowest = values.min()
    if not in_hounsfield_units:
        if lowest == PADDING:
            padding = values == PADDING
            values[padding] = values.min(where=~padding, initial=0)
    # Anonymisers may remove the tag that declares it.
    elif lowest == PADDING or (lowest < _BELOW_AIR and (values[..., 0, 0] == lowest).all()):
        air = values[(values > _BELOW_AIR) & (values < _DENSEST_AIR)]
        values[values == lowest] = np.median(air[:: 1 + len(air) // 100_000]) if air.size else _AIR
