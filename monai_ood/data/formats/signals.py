"""What the readers of recordings return, and what they share."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from monai_ood.data.formats.common import Decoded, Header, UnreadableError, check_shape

SHORTEST_PART_S = 1.0  # less between two breaks holds no window
_FILES_KEPT = 4  # threads are at neighbouring files
_RATES = (0.1, 1e6)  # Hz
_MICROVOLTS = {"n|nano": 1e-3, r"u|micro|[^\0-\x7f]+": 1.0, "m|milli": 1e3, "": 1e6}  # µ comes in many encodings

Opened = TypeVar("Opened")


@dataclass(frozen=True)
class Signal:
    """A recording without breaks, of which any span can be read. `rate` is in Hz."""

    channels: int
    samples: int
    span: Callable[[int, int], np.ndarray]  # from the first sample and the one after the last to (channels, samples)
    rate: float | None = None
    names: list[str] | None = None
    microvolts: Sequence[float | None] = ()  # in a unit of each channel, where the file says so
    start_s: float = 0.0  # after the start of its file
    parts: int = 1  # that its file holds

    def in_units_of(self, microvolts: float | None) -> Self:
        factors = np.array([[own / microvolts if own and microvolts else 1.0] for own in self.microvolts])
        if (factors == 1).all():
            return self
        units = [own and microvolts for own in self.microvolts]
        return replace(self, span=lambda start, stop: factors * self.span(start, stop), microvolts=units)

    def header(self) -> Header:
        return Header((self.channels, self.samples), volumes=self.parts, sampling_rate=self.rate, start_s=self.start_s)

    def decoded(self) -> Decoded:
        """In microvolts, where the unit is known."""
        check_shape((self.channels, self.samples))
        signal = self.in_units_of(1.0)
        values = signal.span(0, self.samples)
        return Decoded(values, sampling_rate=self.rate, channel_names=self.names, microvolts=signal.microvolts)


def signal_of(decoded: Decoded) -> Signal:
    values, names = np.atleast_2d(decoded.values), decoded.channel_names
    if values.ndim != 2:
        raise UnreadableError("it is an image, and this model takes signals")
    if values.dtype.kind not in "buif":
        raise UnreadableError(f"its values are of type {values.dtype}, not real numbers")
    names = None if names is None else [str(name) for name in names]
    channels, samples = values.shape
    return Signal(channels, samples, lambda a, b: values[:, a:b], decoded.sampling_rate, names, decoded.microvolts)


def microvolts_in(unit: str) -> float | None:
    spellings = _MICROVOLTS.items()
    return next((size for prefix, size in spellings if re.fullmatch(f"({prefix})v(olts?)?", unit.strip(), re.I)), None)


def checked_rate(rate: float) -> float:
    if not _RATES[0] <= rate <= _RATES[1]:
        raise UnreadableError(f"it states a sampling rate of {rate:g} Hz, which no recording has")
    return rate


def long_enough(parts: list[range], a_second: float) -> list[range]:
    return [part for part in parts if len(part) >= SHORTEST_PART_S * a_second] or [max(parts, key=len)]


def last_files_kept[Opened](open_file: Callable[[Path], Opened]) -> Callable[[Path], Opened]:
    """A recording is opened again for each of its blocks. What was found is kept until the file changes."""
    kept, lock = lru_cache(_FILES_KEPT)(lambda path, *stamp: open_file(path)), threading.Lock()

    @wraps(open_file)
    def opened(path: Path) -> Opened:
        status = path.stat()
        with lock:  # or each thread would parse the same long file
            return kept(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    return opened
