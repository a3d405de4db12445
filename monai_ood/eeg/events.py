"""What a detector says about a recording: its score over time, and its events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from monai_ood.eeg.scan import Runs
from monai_ood.model.result import Result

_LONGEST_LULL = 4  # windows; two of them laid end to end
_FRINGE = 0.25  # of the score in an event's core: what is fainter does not lengthen it


@dataclass(frozen=True)
class Event:
    """`onset_s` and `duration_s` are None where no sampling rate is known. Samples are the recording's own, from 0.

    Attributes:
        peak: the highest score over time within it.
        p_value: how often a normal recording of this length has so strong an event anywhere.
        channel: the channel that is most unusual at the peak: its name, or else its number from 1.
    """

    onset_s: float | None
    duration_s: float | None
    onset_sample: int
    samples: int
    peak: float
    p_value: float
    channel: str


class Timeline(NamedTuple):
    """The score over time. Step i lasts from sample `edges[i]` to `edges[i + 1]`: the middle of one window."""

    edges: np.ndarray
    scores: np.ndarray
    channels: np.ndarray  # the most unusual one at each step, as an index into `channel_names`
    channel_names: Sequence[str]
    rate: float | None
    start_s: float = 0.0  # of a recording that follows a break in its file

    def time(self, sample: int) -> float | None:
        return round(self.start_s + sample / self.rate, 6) if self.rate else None

    def seconds(self, samples: int) -> float | None:
        return round(samples / self.rate, 6) if self.rate else None

    def per_sample(self) -> np.ndarray:
        return np.repeat(self.scores.astype(np.float32), np.diff(self.edges))


@dataclass
class RecordingResult(Result):
    """`map` is the score at each of the recording's samples, and `mask` is true during its events."""

    events: list[Event] = field(default_factory=list)
    timeline: Timeline | None = field(default=None, repr=False)

    @cached_property
    def mask(self) -> np.ndarray | None:
        if self.timeline is None:
            return None
        mask = np.zeros(self.timeline.edges[-1], bool)
        for event in self.events:
            mask[event.onset_sample : event.onset_sample + event.samples] = True
        return mask


def find_events(
    timeline: Timeline, runs: Runs, p_values: np.ndarray, chosen: np.ndarray, outline: float
) -> list[Event]:
    """Each `chosen` run, grown over brief lulls while the score is above `outline`."""
    strongest = np.full(len(timeline.scores), np.inf)
    for index in np.flatnonzero(chosen):
        run = strongest[runs.firsts[index] : runs.stops[index]]
        np.minimum(run, p_values[index], out=run)
    core = np.isfinite(strongest)
    raised = np.pad(core | (timeline.scores > outline), _LONGEST_LULL)
    bridged = ndimage.binary_closing(raised, np.ones(_LONGEST_LULL + 1))[_LONGEST_LULL:-_LONGEST_LULL]
    events = []
    for (region,) in ndimage.find_objects(ndimage.label(bridged)[0]):
        if core[region].any():
            steps = _trimmed(timeline.scores, region, region.start + np.flatnonzero(core[region]), outline)
            onset, end = int(timeline.edges[steps.start]), int(timeline.edges[steps.stop])
            peak = steps.start + timeline.scores[steps].argmax()
            times = (timeline.time(onset), timeline.seconds(end - onset), onset, end - onset)
            channel = timeline.channel_names[timeline.channels[peak]]
            events.append(Event(*times, float(timeline.scores[peak]), float(strongest[region].min()), channel))
    return events


def _trimmed(scores: np.ndarray, region: slice, core: np.ndarray, outline: float) -> slice:
    """Reach out from the core only as far as the evidence adds up, lest a chance bump move the onset."""
    level = max(outline, _FRINGE * np.median(scores[core]))

    def reach(outwards: np.ndarray) -> int:
        return int(np.concatenate([[0], np.cumsum(outwards - level)]).argmax())

    first, stop = core[0], core[-1] + 1
    return slice(first - reach(scores[region.start : first][::-1]), stop + reach(scores[stop : region.stop]))
