"""A recording on the report's page: its events, and the trace at each onset."""

from functools import partial

import numpy as np

from monai_ood.data.case import START, Case
from monai_ood.data.formats.signals import Signal
from monai_ood.eeg.events import Event, RecordingResult, Timeline
from monai_ood.eeg.recording import open_recording
from monai_ood.eeg.windows import SignalWindows
from monai_ood.model.result import Result
from monai_ood.report.drawn import Drawn
from monai_ood.report.exhibits import Exhibit, exhibit
from monai_ood.report.traces import Moment, draw_traces, time_in_words
from monai_ood.report.views import SIGNAL_WIDTH


@exhibit.register
def exhibit_recording(windows: SignalWindows, result: Result) -> Exhibit:
    if not isinstance(result, RecordingResult) or result.timeline is None:  # a block, as an audit ranks them
        return partial(_draw, windows, result.case, [], result.case.place.get(START, 0), None)
    timeline = result.timeline
    strongest = sorted(result.events, key=lambda event: (event.p_value, -event.peak))
    return partial(
        _draw, windows, result.case, strongest, int(timeline.edges[timeline.scores.argmax()]), _course(timeline)
    )


def _draw(
    windows: SignalWindows, case: Case, events: list[Event], oddest: int, course: np.ndarray | None, budget: int
) -> Drawn:
    recording = open_recording(case).in_units_of(1.0)
    rows = windows.rows(recording.names, recording.channels)
    names = recording.names or windows.channel_names
    signal = Signal(
        len(rows),
        recording.samples,
        lambda start, stop: recording.read(start, stop)[rows],
        windows.rate_of(recording.rate),
        [names[row] if names else str(row + 1) for row in rows],
        [recording.microvolts[row] for row in rows] if recording.microvolts else (),
        recording.start_s,
    )
    moments = [Moment(own.onset_sample, own.samples, _in_words(own, signal), own.channel) for own in events]
    stretch = "This block" if course is None else "No event; its oddest stretch"
    without_events = Moment(oddest, 0, f"{stretch} starts at {time_in_words(signal, oddest)}")
    return draw_traces(signal, moments or [without_events], course, budget)


def _in_words(event: Event, signal: Signal) -> str:
    length = f"{event.duration_s:,.1f} s" if event.duration_s else f"{event.samples:,} samples"
    where = f", strongest in {event.channel}" * (signal.channels > 1)
    return f"{length} from {time_in_words(signal, event.onset_sample)}{where} (p = {event.p_value:.2g})"


def _course(timeline: Timeline) -> np.ndarray:
    """The highest score under each pixel, so that a short event stays visible."""
    starts = np.arange(SIGNAL_WIDTH) * timeline.edges[-1] // SIGNAL_WIDTH
    return np.maximum.reduceat(timeline.scores, np.searchsorted(timeline.edges, starts, "right") - 1)
