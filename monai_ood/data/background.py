"""SPM and others write NaN where a volume shows nothing."""

import numpy as np
from scipy import ndimage


def fill_background(channels: np.ndarray) -> None:
    """Give the NaN around the anatomy the background's value, in place. Any within the anatomy stay."""
    for values in map(np.squeeze, channels):
        missing = np.isnan(values)
        if missing.all() or not missing.any() or _lacks_a_slice(missing):
            continue
        known = values[~missing]
        low, high = np.quantile(known[:: 1 + len(known) // 100_000], (0.05, 0.95))
        # In Hounsfield units and z-scores, zero is tissue.
        level = known.min() if low < -0.1 * abs(high) else 0
        around = np.ones((3,) * values.ndim)
        inside = ndimage.binary_fill_holes(~missing & (values != level), around)
        values[missing & ~inside] = level


def _lacks_a_slice(missing: np.ndarray) -> bool:
    """A lost slice reaches the volume's sides, as the background does."""
    for axis in range(missing.ndim):
        present = np.flatnonzero(~missing.all(tuple(other for other in range(missing.ndim) if other != axis)))
        if (np.diff(present) > 1).any():
            return True
    return False
