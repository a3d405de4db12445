"""Opening a recording so that any span of it can be read without the rest."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from monai_ood.data import formats
from monai_ood.data.case import Case, Source
from monai_ood.data.formats.common import UnreadableError, naming
from monai_ood.data.formats.signals import Signal
from monai_ood.data.reading import read_case
from monai_ood.errors import InputError, about
from monai_ood.support.settings import positive

RATE_COLUMN = "sampling_rate"
_ANOTHER_UNIT = 300  # times the training data's amplitude; that of EEG varies by a factor of twenty, and units by 1000
_PLACES, _SAMPLES_A_PLACE = 5, 256


@dataclass(frozen=True, kw_only=True)
class Recording(Signal):
    """`rate` and `names` are None where neither the file nor its row in a table gives them."""

    case: Case

    def read(self, start: int, stop: int) -> np.ndarray:
        """Finite float32 values, shaped (channels, samples)."""
        with naming(self.case.name, self.case.files), np.errstate(over="ignore"):
            values = self.span(start, stop).astype(np.float32, order="C", casting="same_kind")
            if not (finite := np.isfinite(values).all(0)).all():
                raise UnreadableError(f"it has NaN or infinite values, the first at sample {start + finite.argmin():,}")
        return values

    def mark(self) -> str:
        """Tells recordings apart by a few samples from their middle."""
        middle = self.samples // 2
        return hashlib.sha256(self.read(middle, min(self.samples, middle + 256)).data).hexdigest()[:8]

    def require_scale(self, rows: list[int], usual: np.ndarray) -> None:
        """Refuse a recording that is in another unit throughout. `usual` is the amplitude of each of `rows`."""
        starts = np.linspace(0, max(0, self.samples - _SAMPLES_A_PLACE), _PLACES).astype(int).tolist()
        pieces = [self.read(start, min(self.samples, start + _SAMPLES_A_PLACE))[rows] for start in starts]
        ratios = np.std(pieces, -1, dtype=np.float64) / usual
        faintest = 0 if any(self.microvolts) else 1 / _ANOTHER_UNIT  # in a stated unit, a dead amplifier gives that
        if (ratios := ratios[ratios > 0]).size and (ratios.min() > _ANOTHER_UNIT or ratios.max() < faintest):
            raise InputError(
                f"{self.case.name}: its unit is ambiguous: all its channels have about {np.median(ratios):.1g} times "
                "the amplitude of the training data. Convert it to their unit, or state its own in the file"
            )


def open_recording(case: Case) -> Recording:
    """Errors name the case."""
    whole = case.error or len(case.sources) != 1
    source = Source("metatensors", content=read_case(case, 1)) if whole else case.sources[0]
    with naming(case.name, case.files):
        signal = formats.open_signal(source)
    with about(case.name):
        rate = signal.rate or case.columns.get(RATE_COLUMN) or None
        return replace(Recording(**vars(signal), case=case), rate=positive(RATE_COLUMN, rate) if rate else None)
