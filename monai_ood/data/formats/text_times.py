"""The sampling rate that a column of times gives."""

import re
from collections.abc import Sequence

import numpy as np

from monai_ood.data.formats.common import UnreadableError

_IN_A_SECOND = {
    r"(^|[^a-z])(ms|msec|milli\w*)$": 1e3,
    r"(^|[^a-z])(us|µs|micro\w*)$": 1e6,
    r"(^|[^a-z])(s|sec\w*)$": 1.0,
}
_SLOWEST = 8.0  # Hz. Units differ by 1000, so one of them gives a rate from this to 1000 times this
_JITTER_S = 0.25  # a computer stamps samples as they arrive, in bursts


def seconds_on_clock(cells: Sequence[str]) -> np.ndarray:
    import pandas as pd  # slow to import

    stamps = pd.Series(cells).str.extract(r"(\d+):(\d\d)(?::(\d\d))?([.,]\d+)?").replace(",", ".", regex=True)
    first, second, third, fraction = stamps.astype(float).to_numpy().T
    whole = np.where(np.isnan(third), 60 * first + second, 3600 * first + 60 * second + third)
    return whole + np.nan_to_num(fraction)


def rate_of(times: np.ndarray, lines: np.ndarray, unit: str, stated: float | None) -> float | None:
    """None where the column only counts the samples. A break in time, or rows out of order, are an error.

    Args:
        lines: the number of each time's line.
        unit: what the header says of it, if anything.
        stated: the rate that the file gives in words.
    """
    if not np.isfinite(times).all():
        raise UnreadableError(f"line {lines[np.isfinite(times).argmin()]:,} has no time")
    steps = np.diff(times)
    if not steps.any():
        return stated
    a_second = next((size for pattern, size in _IN_A_SECOND.items() if re.search(pattern, unit, re.I)), None)
    if a_second is None and (steps[steps >= 0] == 1).all() and (steps > 0).mean() > 0.9:
        return stated
    usual = float(np.mean(steps, where=np.abs(steps) <= np.quantile(np.abs(steps), 0.999, method="higher")))
    usual = max(usual, float(np.median(steps)), 1e-9)
    a_second = a_second or 1000.0 ** max(0, np.ceil(np.log(_SLOWEST * usual) / np.log(1000)))
    is_exact = np.quantile(np.abs(steps - usual), 0.9) < 0.2 * usual
    slack = 0.5 * usual if is_exact else max(_JITTER_S * a_second, np.median(steps[steps > 0]))
    if (broken := (steps > usual + slack) | (steps < usual - slack)).any():
        at = broken.argmax()
        raise UnreadableError(
            f"its time jumps from {times[at]:.12g} to {times[at + 1]:.12g} in line {lines[at + 1]:,}; "
            "save each continuous part in a file of its own"
        )
    rate = float(len(steps) * a_second / (times[-1] - times[0]))
    # Times are rounded, which leaves the rate this uncertain.
    doubt = rate * (np.abs(steps - steps.mean()).max() / (times[-1] - times[0]) + 1e-9)
    return stated or (float(round(rate)) if abs(rate - round(rate)) <= 2 * doubt else round(rate, 4))
