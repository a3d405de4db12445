"""The stretches of a recording about its events, in as many bytes as the page can spare for it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from monai_ood.data.formats.signals import Signal
from monai_ood.report.drawn import Drawn
from monai_ood.report.pixels import Levels, data_url

_BEFORE_S, _LENGTH_S = 4, 16
_USUAL_RATE = 200  # Hz; it sizes the stretch where no rate is known
_MOST_SAMPLES, _FEWEST_SAMPLES = 4096, 500  # a channel
_MOST_LISTED = 200


class Moment(NamedTuple):
    """An event, or with no `samples` just a place to look."""

    onset: int
    samples: int
    text: str
    channel: str | None = None


def draw_traces(signal: Signal, moments: Sequence[Moment], course: np.ndarray | None, budget: int) -> Drawn:
    """`moments` come strongest first. `course` is the score along the whole recording."""
    listed, stretches = moments[:_MOST_LISTED], list[dict[str, Any]]()
    most = max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, 3 * budget // (4 * signal.channels)))
    for moment in listed:
        stretch = _stretch(signal, moment, most)
        if (budget := budget - len(stretch["values"])) < 0 and stretches:
            break
        stretches.append(stretch)
    pixels = {
        "names": signal.names or [str(row + 1) for row in range(signal.channels)],
        "unit": "µV" if signal.microvolts and all(signal.microvolts) else "units",
        "rate": signal.rate,
        "start_s": signal.start_s,
        "samples": signal.samples,
        "course": None if course is None else course.astype(float).round(2).tolist(),
        "events": [moment[:2] for moment in moments if moment.samples],
        "stretches": stretches,
    }
    in_time = sorted(range(len(listed)), key=lambda place: listed[place].onset)
    findings = [{"text": listed[place].text, "at": place if place < len(stretches) else None} for place in in_time]
    notes = [f"The strongest {len(listed)} of its {len(moments):,} events are listed."] * (len(moments) > len(listed))
    if len(stretches) < len(listed):
        notes.append(f"To keep the page small, it has the traces of the strongest events only: {len(stretches)}.")
    if stretches[0]["step"] > 1:
        notes.append(f"A trace keeps the lowest and the highest of every {2 * stretches[0]['step']} samples.")
    return Drawn(pixels, findings, notes)


def time_in_words(signal: Signal, sample: int) -> str:
    if not signal.rate:
        return f"sample {sample:,}"
    minutes, seconds = divmod(int(signal.start_s + sample / signal.rate), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def _stretch(signal: Signal, moment: Moment, most: int) -> dict[str, Any]:
    rate = signal.rate or _USUAL_RATE
    length = max(_FEWEST_SAMPLES, round(_LENGTH_S * rate))
    first = max(0, min(moment.onset - length * _BEFORE_S // _LENGTH_S, signal.samples - length))
    values = signal.span(first, min(signal.samples, first + length)).astype(float)
    values -= np.median(values, 1, keepdims=True)
    usual = float(np.median(np.quantile(np.abs(values), 0.995, 1)))
    if (step := math.ceil(values.shape[1] / most)) > 1:
        values = _envelope(values, step)
    peaks = np.abs(values).max(1, keepdims=True)
    shares = values / np.where(peaks > 0, peaks, 1)
    levels = Levels.of(shares)
    return {
        "first": first,
        "step": step,
        "onset": moment.onset if moment.samples else None,
        "channel": moment.channel,
        "usual": usual or float(peaks.max()) or 1.0,
        "peaks": [float(f"{peak:.5g}") for peak in peaks[:, 0]],
        "levels": levels.listed(),
        "values": data_url(levels.codes(shares)),
    }


def _envelope(values: np.ndarray, step: int) -> np.ndarray:
    """Two values for each two steps, in the order that they came, so that no spike is lost."""
    runs = values[:, : values.shape[1] // (2 * step) * 2 * step].reshape(len(values), -1, 2 * step)
    extremes = np.sort(np.stack([runs.argmin(2), runs.argmax(2)], 2), 2)
    return np.take_along_axis(runs, extremes, 2).reshape(len(values), -1)
