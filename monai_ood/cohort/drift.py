"""Whether a batch as a whole scores unlike the calibration cases."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from monai_ood.support.console import count

LEVEL = 0.01
_HINT = 0.05  # a p-value that most readers take for a finding
SMALLEST_SHIFT = 0.15  # from one half; abnormal cases alone reach it only when they are 30% of the batch


@dataclass(frozen=True)
class Drift:
    """A rank test between the batch and the calibration cases.

    Attributes:
        part: "score", or "whole" where that part of it rose further.
        shift: how often a subject of the batch outscores a calibration case: one half without drift.
        testable: whether there are enough subjects on both sides for any shift to count.
        group: the scanner or site, where it has a calibration of its own.
    """

    part: str
    shift: float
    p_value: float
    subjects: int
    testable: bool
    group: str | None = None

    @property
    def drifted(self) -> bool:
        return self.p_value <= LEVEL and abs(self.shift - 0.5) >= SMALLEST_SHIFT

    def statement(self) -> str:
        batch = f"group {self.group}" if self.group else "batch"
        if not self.testable:
            return (
                f"Drift cannot be judged: the {batch} ({count(self.subjects, 'subject')}) or the calibration set "
                "has too few subjects."
            )
        figures = (
            f"its {'whole-case ' * (self.part == 'whole')}scores exceed a calibration case's {self.shift:.0%} of the "
            f"time, against 50% expected, over {count(self.subjects, 'subject')}"
        )
        if self.p_value > _HINT:
            return f"No clear drift of the {batch} from the training data: {figures}, which chance explains."
        if abs(self.shift - 0.5) < SMALLEST_SHIFT:
            return f"No clear drift of the {batch} from the training data: {figures}, too small a shift to act on."
        if not self.drifted:
            return f"The {batch} may have drifted from the training data: {figures}. More subjects would tell."
        meaning = (
            "Either many cases are abnormal, or they come from another scanner or site and normal ones are flagged "
            "too often"
            if self.shift > 0.5
            else "Abnormal cases may be missed"
        )
        return (
            f"The {batch} as a whole has drifted from the training data: {figures} (p = {self.p_value:.2g}). "
            f"{meaning}. The command `monai-ood calibrate` adapts the model to a site from its normal cases."
        )


def measure_drift(
    batch: Mapping[str, np.ndarray],
    subjects: Sequence[Hashable],
    normals: Mapping[str, np.ndarray],
    calibration_subjects: float,
    tests: int = 1,
) -> Drift:
    """The Mann–Whitney test on the part that moved furthest, with the subject as the unit on both sides.

    A subject's cases count as one observation, which is right if they are all alike and cautious otherwise. The
    calibration set's own sampling error is in the variance, so a huge batch does not make a chance offset certain.

    Args:
        batch: the values of each part of the score; `normals` holds the calibration cases'.
        tests: how many such tests are made beside each other.
    """
    places: dict[Hashable, int] = {}
    owners = np.array([places.setdefault(subject, len(places)) for subject in subjects])
    shifts = {
        part: float((np.bincount(owners, _share_below(values, normals[part])) / np.bincount(owners)).mean())
        for part, values in batch.items()
    }
    spread = math.sqrt((len(places) + calibration_subjects + 1) / (12 * len(places) * calibration_subjects))

    def p_value(shift: float) -> float:
        return min(1.0, float(2 * tests * len(shifts) * stats.norm.sf(abs(shift - 0.5) / spread)))

    # A low score may hide an abnormal case; a low part of it only says that the batch is very typical.
    part = max((name for name in shifts if name == "score" or shifts[name] > 0.5), key=lambda n: abs(shifts[n] - 0.5))
    return Drift(part, shifts[part], p_value(shifts[part]), len(places), p_value(1) <= LEVEL)


def _share_below(values: np.ndarray, normal: np.ndarray) -> np.ndarray:
    ordered = np.sort(normal)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))
