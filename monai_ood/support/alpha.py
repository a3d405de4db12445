"""What a false-alarm rate asks of the data."""

import math


def cases_needed(alpha: float) -> int:
    """With n calibration cases the smallest p-value is 1 / (n + 1)."""
    return math.ceil(1 / alpha - 1 - 1e-9)
