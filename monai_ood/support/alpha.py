"""What a false-alarm rate asks of the data, and the answer where they do not suffice."""

import math
from enum import StrEnum


class Undecided(StrEnum):
    """In place of true or false, where there are too few normal subjects to flag anything. It counts as false."""

    UNDECIDED = "undecided"

    def __bool__(self) -> bool:
        return False


UNDECIDED = Undecided.UNDECIDED
Decision = bool | Undecided


def cases_needed(alpha: float) -> int:
    """With n calibration subjects the smallest p-value is 1 / (n + 1)."""
    return math.ceil(1 / alpha - 1 - 1e-9)


def is_significant(p_value: float, alpha: float) -> bool:
    return p_value <= alpha * (1 + 1e-9)  # a sum of weights is not exact
