"""Scoring a recording of any length, a few windows at a time."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from monai_ood.data.case import Case
from monai_ood.data.store import ItemStore
from monai_ood.eeg.blocks import BLOCKS_A_STRETCH
from monai_ood.eeg.events import RecordingResult, Timeline, find_events
from monai_ood.eeg.p_values import block_p_values, recording_p_values
from monai_ood.eeg.recording import Recording, open_recording
from monai_ood.eeg.scan import block_hop, over_channels, strongest_runs
from monai_ood.eeg.windows import SignalWindows, changeovers
from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import VALUES_A_BATCH, measure_cases
from monai_ood.model.result import SKIPPED, Result
from monai_ood.scores import Statistics
from monai_ood.scores.reasons import LOCAL, reason

_MOST_WINDOWS = 10_000  # that a score is fitted on


class _Steps(NamedTuple):
    """One value a window."""

    excess: np.ndarray  # over a typical normal window
    channels: np.ndarray  # the most unusual one
    parts: dict[str, np.ndarray]  # of that channel's score


@dataclass
class StrongestBlock(Aggregation):
    """A recording's score is that of its strongest block, and its p-value allows for the number of blocks.

    Args:
        outline: an event lasts while the score over time passes this share of normal windows.
    """

    outline: float = 0.95

    whole_cases = False

    def pieces(self, cases: ItemStore) -> ItemStore:
        """Single windows."""
        windows = ItemStore()
        for item in cases[torch.randperm(len(cases))[:_MOST_WINDOWS].sort().values].split(1):
            windows.add(item)
        return windows

    def fit(self, detector: Detector, held_out: Iterable[Tensor]) -> None:
        """Learn what is typical of windows from blocks that neither the network nor the calibration uses."""
        channels = _windows(detector).channels or 1
        scores = np.concatenate([_scores(detector, items)["score"].reshape(-1, channels) for items in held_out])
        typical = np.median(scores, 0) if len(scores) >= 100 else np.full(channels, np.median(scores))
        self.state["channel"] = torch.from_numpy(typical)
        self.state["window"] = torch.tensor(np.median(over_channels(scores - typical)))

    def scores(self, detector: Detector, cases: Iterable[Tensor]) -> Statistics:
        """Of blocks. `course` holds all their windows' scores."""
        courses = [self._steps(detector, items).excess for items in cases]
        return {
            "score": torch.tensor([strongest_runs(course, len(course)).scores[0] for course in courses]),
            "peak": torch.tensor([course.max() for course in courses]),
            "course": torch.from_numpy(np.concatenate(courses)),
        }

    def adapt(self, calibration_scores: Statistics) -> None:
        self.state["outline"] = torch.tensor(np.quantile(calibration_scores["course"].numpy(), self.outline))

    def results(self, detector: Detector, cases: list[Case], alpha: float, group: str | None) -> Iterator[list[Result]]:
        for case in cases:
            try:
                result = (
                    Result(case, SKIPPED) if case.skipped else self._result(detector, case, alpha, case.group or group)
                )
            except InputError as error:
                result = Result(case, str(error))
            yield [result]

    def _result(self, detector: Detector, case: Case, alpha: float, group: str | None) -> RecordingResult:
        windows = _windows(detector)
        assert windows.block
        timeline, parts = self._follow(detector, open_recording(case))
        block, normal = len(windows.starts(windows.block)), detector.calibration.normal(group=group).numpy()
        runs = strongest_runs(timeline.scores, block)
        # As far apart as the stretches that the split takes for independent. Windows overlap by half.
        apart = math.ceil(BLOCKS_A_STRETCH * (block + 1) / block_hop(block))
        p_values = recording_p_values(runs.scores, normal, apart)
        outline, best = float(self.state["outline"]), runs.scores.argmax()
        events = find_events(timeline, runs, p_values, alpha, outline)
        columns = {
            "events": len(events),
            "duration_s": timeline.seconds(int(timeline.edges[-1])),
            "blocks": len(p_values),
            "p_block": float(block_p_values(runs.scores, normal)[best]),
        }
        run = slice(runs.firsts[best], runs.stops[best])
        why = reason(LOCAL, "A stretch of it is unlike normal recordings.") if events else (None, None)
        return RecordingResult(
            case,
            score=float(runs.scores[best]),
            p_value=float(p_values.min()),
            is_ood=bool(events),
            parts=columns | {name: float(values[run].mean()) for name, values in parts.items()},
            map_threshold=outline,
            make_map=timeline.per_sample,
            events=events,
            timeline=timeline,
            restore=detector.restore,
            reason=why[0],
            explanation=why[1],
        )

    def _follow(self, detector: Detector, recording: Recording) -> tuple[Timeline, dict[str, np.ndarray]]:
        """The score over time, and its parts."""
        windows, name = _windows(detector), recording.case.name
        assert windows.window
        with about(name):
            rows = windows.rows(recording.names, recording.channels)
            starts = windows.starts(windows.length_of(recording))
        _warn_about_rate(windows, recording.rate)
        pieces = [self._steps(detector, items) for items in _pieces(windows, recording, rows, starts)]
        scores = np.concatenate([piece.excess for piece in pieces])
        if not np.isfinite(scores).all():
            raise InputError(f"{name}: its values lie too far outside the training data's range to be scored")
        changes = changeovers(starts, windows.window) * windows.step(recording.rate)
        edges = np.concatenate([[0], changes.round(), [recording.samples]]).astype(int)
        labels = recording.names or windows.channel_names or [str(row + 1) for row in rows]
        channels = np.concatenate([piece.channels for piece in pieces])
        timeline = Timeline(edges, scores, channels, [labels[row] for row in rows], windows.rate_of(recording.rate))
        return timeline, {part: np.concatenate([piece.parts[part] for piece in pieces]) for part in pieces[0].parts}

    def _steps(self, detector: Detector, items: Tensor) -> _Steps:
        typical = self.state["channel"].numpy()
        parts = {name: values.reshape(-1, len(typical)) for name, values in _scores(detector, items).items()}
        excess = parts.pop("score") - typical
        worst = excess.argmax(1)
        of_worst = {name: values[np.arange(len(worst)), worst] for name, values in parts.items()}
        return _Steps(over_channels(excess) - float(self.state["window"]), worst, of_worst)


def _windows(detector: Detector) -> SignalWindows:
    if not isinstance(detector.preprocessing, SignalWindows):
        raise InputError("recordings are scored only with monai_ood.eeg.SignalWindows as the preprocessing")
    return detector.preprocessing


def _scores(detector: Detector, items: Tensor) -> dict[str, np.ndarray]:
    """The score and its parts, for each item on its own."""
    statistics, _ = measure_cases(detector.measure, list(items.split(1)), detector.device)
    return {name: values.double().numpy() for name, values in detector.scorer(statistics).items()}


def _pieces(windows: SignalWindows, recording: Recording, rows: list[int], starts: np.ndarray) -> Iterator[Tensor]:
    """The network's items, in order of time."""
    assert windows.window
    step, at_once = windows.step(recording.rate), max(1, VALUES_A_BATCH // (len(rows) * windows.window))
    level, blank = recording.read(0, 1)[rows], True
    for piece in np.split(starts, range(at_once, len(starts), at_once)):
        stop = recording.samples if piece[-1] == starts[-1] else round((piece[-1] + windows.window) * step)
        values = recording.read(round(piece[0] * step), stop)[rows]
        blank = blank and bool((values == level).all())
        yield windows.items(windows.cut(values, recording.rate, piece - piece[0]))
    if blank:
        raise BlankImageError(f"{recording.case.name}: it is blank: every value is {level[0, 0]:g}")


def _warn_about_rate(windows: SignalWindows, stated: float | None) -> None:
    if stated and not windows.rate:
        warnings.warn(
            f"the model was fitted without a sampling rate, so recordings at {stated:g} Hz are scored as they are. If "
            "the training data had another rate, fit again with --set sampling_rate=HZ",
            stacklevel=1,
        )
    elif stated and windows.rate and stated < 0.95 * windows.rate:
        warnings.warn(
            f"recordings at {stated:g} Hz lack the highest frequencies of this model, made for {windows.rate:g} Hz, "
            f"and may be flagged for that. Fit again with --set preprocessing#highest_rate={stated:g}",
            stacklevel=1,
        )
