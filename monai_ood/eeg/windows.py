"""Preprocessing for signals: one rate, one order of channels, and overlapping windows of one channel each."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from statistics import mode

import numpy as np
import torch
from monai.data import MetaTensor
from scipy.signal import resample_poly
from torch import Tensor

from monai_ood.data.case import START, STOP, Case
from monai_ood.eeg import blocks
from monai_ood.eeg.channels import channel_rows, without_triggers
from monai_ood.eeg.recording import Recording, open_recording
from monai_ood.eeg.scaling import compressed, spread
from monai_ood.errors import InputError
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count, progress, say
from monai_ood.support.settings import positive
from monai_ood.transforms import Prepared, Preprocessing

SHORTEST_WINDOW = 64  # samples
_WINDOW_WITHOUT_RATE = 512
_MOST_VALUES = 2**26  # of a recording that is read whole, to recognise it later
_WINDOWS_A_BLOCK = 10  # at most, laid end to end


@dataclass
class SignalWindows(Preprocessing):
    """An item is one window of one channel; the network is shared by all channels. Fitting fills in whatever is None.

    Args:
        sampling_rate: in Hz, of files that state none; by default that of most training files.
        channel_names: the channels to use; by default those of most training files.
        window_seconds: the length of a window, if there are enough data for it.
        highest_rate: faster recordings are brought down to this.
        alpha: the false-alarm rate that there must be enough blocks for.
        rate: what the network sees; by default the slowest training file's. None where no rate is known at all.
        window: in samples at `rate`.
        block: likewise. Training recordings are cut into blocks of this length.
        by_subject: whether there were enough subjects for p-values that hold for a new one.
        microvolts: in one unit of the training data. Files that state another unit are converted to it.
    """

    sampling_rate: float | None = None
    channel_names: Sequence[str] | None = None
    window_seconds: float = 3.0
    highest_rate: float = 128.0
    alpha: float = 0.05
    rate: float | None = None
    window: int | None = None
    block: int | None = None
    channels: int | None = None
    by_subject: bool = False
    microvolts: float | None = None

    spatial_dims = 1
    levels = ("signal",)

    def __post_init__(self) -> None:
        for name in ("sampling_rate", "window_seconds", "highest_rate", "rate", "window", "block"):
            if (value := getattr(self, name)) is not None:
                number = positive(name, value)
                setattr(self, name, max(SHORTEST_WINDOW, round(number)) if name in ("window", "block") else number)
        if self.channel_names is not None:
            names = self.channel_names.split(",") if isinstance(self.channel_names, str) else self.channel_names
            self.channel_names = [str(name).strip() for name in names]

    def divide(self, cases: list[Case], fitting: bool) -> list[Case]:
        if not fitting:
            return cases
        opened: dict[str, Recording] = {}
        marks = {}
        for case in progress([case for case in cases if not case.skipped], "Opening", "recording"):
            with suppress(InputError):  # left whole, it is reported when it is read
                marks[case.name] = (recording := open_recording(case)).mark()
                # Without its reader, lest thousands of files stay open.
                opened[case.name] = replace(recording, span=lambda *_: np.empty(0))
        if not opened:
            return cases
        recordings, first_set = list(opened.values()), "scale" not in self.state
        if first_set:
            self._choose_rate_and_channels(recordings)
        for name, recording in list(opened.items()):
            try:
                self.rows(recording.names, recording.channels)
            except InputError as error:  # said once, and not for each block
                cases = [replace(case, error=f"{name}: {error}") if case.name == name else case for case in cases]
                del opened[name]
        if not (recordings := list(opened.values())):
            return cases
        lengths = {name: self.length_of(recording) for name, recording in opened.items()}
        stretches = blocks.needs_stretches([recording.case for recording in recordings], [*lengths.values()])
        block = self._choose_lengths([*lengths.values()], stretches)
        self.by_subject, divided = not stretches, []
        for case in cases:
            if case.name not in opened:
                divided.append(case)
                continue
            step = self.step(opened[case.name].rate)
            starts = [round(start * step) for start in blocks.block_starts(lengths[case.name], block, stretches)]
            divided += blocks.blocks_of(case, starts, round(block * step), stretches, marks[case.name])
        if first_set:
            self._report(len(divided) - len(cases) + len(opened), len(opened), stretches)
        return divided

    def undivided(self, cases: Sequence[Case]) -> list[Case]:
        cut = sorted((case for case in cases if STOP in case.place), key=lambda case: case.place[STOP])
        ends = {(case.sources if case.files else id(case.sources)): case for case in cut}
        small = (case for case in ends.values() if case.place[STOP] * (self.channels or 1) <= _MOST_VALUES)
        return [replace(case, place={}) for case in small]

    def open(self, case: Case) -> Recording:
        return open_recording(case).in_units_of(self.microvolts)

    def read(self, case: Case) -> MetaTensor:
        recording = self.open(case)
        stop = min(recording.samples, case.place.get(STOP, recording.samples))
        values = torch.from_numpy(recording.read(case.place.get(START, 0), stop))
        return MetaTensor(values, meta={"sampling_rate": recording.rate, "channel_names": recording.names})

    def fit(self, images: Sequence[MetaTensor]) -> None:
        spreads = []
        for image in images:
            with suppress(InputError):  # reported by name when it is prepared
                spreads.append(spread(self._cut_whole(image)[0].double())[..., 0])
        typical = torch.cat(spreads).median(0).values if spreads else torch.ones(self.channels or 1).double()
        # A channel that is flat in training, such as a reference, borrows the scale of the others.
        self.state["scale"] = torch.where(typical > 1e-6 * typical.max(), typical, typical.max().item() or 1.0)

    def __call__(self, image: MetaTensor) -> Prepared:
        windows, starts = self._cut_whole(image)
        times = np.arange(image.shape[1]) / self.step(image.meta["sampling_rate"])
        return Prepared(self.items(windows), partial(_stitched, starts, times))

    def items(self, windows: Tensor) -> Tensor:
        """From (windows, channels, samples) to the network's (windows × channels, 1, samples)."""
        return compressed(windows / self.state["scale"][:, None]).flatten(0, 1)[:, None]

    def rate_of(self, stated: float | None) -> float | None:
        return stated or self.sampling_rate

    def step(self, stated: float | None) -> float:
        """A recording's samples for each of the network's."""
        rate = self.rate_of(stated)
        return rate / self.rate if rate and self.rate else 1.0

    def length_of(self, recording: Recording) -> int:
        """In the network's samples."""
        return round(recording.samples / self.step(recording.rate))

    def rows(self, names: Sequence[str] | None, present: int) -> list[int]:
        return channel_rows(self.channel_names, self.channels or present, names, present)

    def starts(self, length: int) -> np.ndarray:
        """Where windows begin, spread evenly so that they overlap by about half."""
        assert self.window
        if length < self.window / 4:
            raise InputError(f"it is too short: {self.in_words(length)}, and a window has {self.in_words(self.window)}")
        room = max(0, length - self.window)
        return np.linspace(0, room, 1 + math.ceil(2 * room / self.window - 0.25)).round().astype(int)

    def cut(self, values: np.ndarray, stated: float | None, starts: np.ndarray) -> Tensor:
        """Resample (channels, samples), and take (windows, channels, samples). What is missing is mirrored."""
        assert self.window
        centred = values - values.mean(1, keepdims=True, dtype=np.float64)
        ratio = Fraction(self.step(stated)).limit_denominator(1000)
        if ratio != 1:
            centred = resample_poly(centred, ratio.denominator, ratio.numerator, axis=1, padtype="antireflect")
        padded = np.pad(centred, ((0, 0), (0, max(0, starts[-1] + self.window - centred.shape[1]))), "reflect")
        return torch.from_numpy(padded[:, starts[:, None] + np.arange(self.window)]).transpose(0, 1)

    def in_words(self, samples: int) -> str:
        return f"{samples / self.rate:.3g} s" if self.rate else count(samples, "sample")

    def _cut_whole(self, image: MetaTensor) -> tuple[Tensor, np.ndarray]:
        stated, rows = image.meta["sampling_rate"], self.rows(image.meta["channel_names"], len(image))
        starts = self.starts(round(image.shape[1] / self.step(stated)))
        return self.cut(image.numpy()[rows], stated, starts), starts

    def _choose_rate_and_channels(self, recordings: list[Recording]) -> None:
        if stated := [recording.rate for recording in recordings if recording.rate]:
            self.sampling_rate = self.sampling_rate or mode(sorted(stated))
        if self.sampling_rate:
            slowest = min(recording.rate or self.sampling_rate for recording in recordings)
            self.rate = self.rate or min(self.highest_rate, slowest)
        units = sorted(unit for recording in recordings for unit in recording.microvolts if unit)
        self.microvolts = self.microvolts or mode(units or [1.0])
        named = sorted(tuple(without_triggers(recording.names)) for recording in recordings if recording.names)
        if self.channel_names is None and named:
            self.channel_names = list(mode(named))
        self.channels = len(self.channel_names or ()) or mode(recording.channels for recording in recordings)

    def _choose_lengths(self, lengths: list[int], stretches: bool) -> int:
        window = self.window or (round(self.window_seconds * self.rate) if self.rate else _WINDOW_WITHOUT_RATE)
        window = max(window, SHORTEST_WINDOW)
        if self.block is None:
            # Well over what alpha needs, so that the tail of their scores shows.
            wanted = math.ceil(2.5 * (cases_needed(positive("alpha", self.alpha, below=1)) + 1))
            shortest = self.window or SHORTEST_WINDOW
            self.block = blocks.block_length(lengths, stretches, wanted, shortest, _WINDOWS_A_BLOCK * window)
        self.window = min(window, self.block)
        return self.block

    def _report(self, pieces: int, recordings: int, stretches: bool) -> None:
        assert self.block and self.window and self.channels
        rate = f"at {self.rate:g} Hz" if self.rate else "of unknown rate (give it with --set sampling_rate=HZ)"
        say(
            f"{count(recordings, 'recording')} with {count(self.channels, 'channel')} {rate}: {count(pieces, 'block')} "
            f"of {self.in_words(self.block)}, seen through windows of {self.in_words(self.window)}"
        )
        if stretches:
            say(
                f"Too few subjects to split by subject: each stretch of {blocks.BLOCKS_A_STRETCH} blocks counts as "
                "one, so the p-values hold only for the people recorded"
            )


def changeovers(starts: np.ndarray, window: int) -> np.ndarray:
    """The times at which the middle of the next window becomes the nearest."""
    return (starts[1:] + starts[:-1] + window) / 2


def _stitched(starts: np.ndarray, times: np.ndarray, items: Tensor) -> Tensor:
    """Each of the input's samples takes its value from the window whose middle is nearest."""
    length = items.shape[-1]
    nearest = np.searchsorted(changeovers(starts, length), times)
    offsets = (times - starts[nearest]).round().clip(0, length - 1).astype(int)
    return items.reshape(len(starts), -1, length)[torch.from_numpy(nearest), :, torch.from_numpy(offsets)].T
