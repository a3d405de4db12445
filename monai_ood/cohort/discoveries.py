"""Flags that control the false-discovery rate of a whole batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count


@dataclass(frozen=True)
class Discoveries:
    """Benjamini and Hochberg's procedure on conformal p-values.

    Attributes:
        rate: the share of normal cases that the discoveries may hold, on average.
        q_values: for each case, the lowest rate at which it would be a discovery.
        calibration_cases: their subjects set the smallest p-value; None where p-values can go below that.
    """

    rate: float
    q_values: list[float]
    calibration_cases: int | None

    @property
    def flags(self) -> list[bool]:
        return [value <= self.rate + 1e-12 for value in self.q_values]

    @property
    def fewest(self) -> int:
        """Even at the smallest p-value, fewer abnormal cases than this cannot be discovered."""
        if self.calibration_cases is None:
            return 1
        return math.ceil(len(self.q_values) / (self.calibration_cases + 1) / self.rate - 1e-9)

    @property
    def calibration_too_small(self) -> bool:
        """Whether finding nothing says nothing."""
        return self.fewest > 1 and not any(self.flags)

    def statement(self) -> str:
        cases, control = len(self.q_values), f"a short list with at most {100 * self.rate:g}% normal cases"
        if not self.calibration_too_small:
            return (
                f"The short list for follow-up has {count(sum(self.flags), 'case')} (column is_discovery): on average "
                f"at most {100 * self.rate:g}% of such a list are normal."
            )
        reach = "none of them" if self.fewest > cases else f"no fewer than {self.fewest:,} at once, and lists none"
        return (
            f"The calibration set is too small for {control} among {count(cases, 'case')}: with its "
            f"{self.calibration_cases:,} subjects it can list {reach}. Finding a single one would take "
            f"{cases_needed(self.rate / cases):,} normal subjects."
        )


def find_discoveries(p_values: Sequence[float], rate: float, calibration_cases: int | None) -> Discoveries:
    return Discoveries(rate, stats.false_discovery_control(p_values).tolist(), calibration_cases)
