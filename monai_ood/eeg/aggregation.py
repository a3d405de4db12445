"""Scoring a recording of any length, a few windows at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from monai_ood.data.case import Case
from monai_ood.data.store import ItemStore, Piece
from monai_ood.eeg.blocks import BLOCKS_A_STRETCH
from monai_ood.eeg.events import RecordingResult, Timeline, find_events
from monai_ood.eeg.p_values import block_p_values, new_subject_p_values, recording_p_values
from monai_ood.eeg.recording import Recording
from monai_ood.eeg.scan import block_hop, over_channels, strongest_runs
from monai_ood.eeg.windows import SignalWindows, changeovers
from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import VALUES_A_BATCH, measure_cases
from monai_ood.model.result import SKIPPED, Result, Row
from monai_ood.scores import Calibration, Statistics
from monai_ood.scores.calibration import Verdict
from monai_ood.scores.reasons import LOCAL, reason
from monai_ood.support.alpha import UNDECIDED, cases_needed, is_significant

_MOST_WINDOWS = 10_000  # that a score is fitted on
_USUAL_RATE = 200.0  # Hz; it turns samples into hours where no rate is known
_LOOK = (
    "Undecided: look at its events. Normal recordings have up to about {:g} of those an hour, and ruling chance out "
    "at this length takes about {:,} normal subjects."
)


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
        false_events: an hour of normal recording has about this many events at most.
    """

    outline: float = 0.95
    false_events: float = 5.0

    whole_cases = False

    def pieces(self, store: ItemStore, cases: Sequence[int]) -> list[Piece]:
        """Single windows."""
        windows = [Piece(case, item, item + 1) for case in cases for item in store.items_of([case])]
        return [windows[index] for index in torch.randperm(len(windows))[:_MOST_WINDOWS].sort().values]

    def fit(self, detector: Detector, held_out: Iterable[Tensor]) -> None:
        """Learn what is typical of windows from blocks that the network has not seen."""
        channels = _windows(detector).channels or 1
        scores = np.concatenate([_scores(detector, items)["score"].reshape(-1, channels) for items in held_out])
        typical = np.median(scores, 0) if len(scores) >= 100 else np.full(channels, np.median(scores))
        self.state["channel"] = torch.from_numpy(typical)
        self.state["window"] = torch.tensor(np.median(over_channels(scores - typical)))

    def scores(self, detector: Detector, cases: Iterable[Tensor], known: Statistics | None = None) -> Statistics:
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

    def verdict(self, scored: Sequence[Row], calibration: Calibration, alpha: float, group: str | None) -> Verdict:
        """Recordings of unlike length compare only by their p-values. Hommel's test joins those however related."""
        p_value = float(stats.false_discovery_control([row["p_value"] for row in scored], method="by").min())
        if is_significant(p_value, alpha) or not any(row["events"] for row in scored):
            return Verdict(p_value, is_significant(p_value, alpha))
        return Verdict(p_value, UNDECIDED, _subjects_needed(sum(row["blocks"] for row in scored), calibration, alpha))

    def _result(self, detector: Detector, case: Case, alpha: float, group: str | None) -> RecordingResult:
        windows = _windows(detector)
        assert windows.block
        timeline, parts = self._follow(detector, windows.open(case))
        block, normals = len(windows.starts(windows.block)), detector.calibration.normals(group=group)
        runs = strongest_runs(timeline.scores, block)
        if windows.by_subject:
            p_values = new_subject_p_values(runs.scores, normals)
        else:  # as far apart as the stretches that the split takes for independent. Windows overlap by half
            apart = math.ceil(BLOCKS_A_STRETCH * (block + 1) / block_hop(block))
            p_values = recording_p_values(runs.scores, normals.scores, apart)
        alone = block_p_values(runs.scores, normals.scores)
        hours = timeline.edges[-1] / (timeline.rate or _USUAL_RATE) / 3600
        rare = alone <= min(alpha, self.false_events * hours / ((len(alone) + 1) / 2))  # blocks overlap by half
        outline, best, p_value = float(self.state["outline"]), runs.scores.argmax(), float(p_values.min())
        events = find_events(timeline, runs, p_values, rare | (p_values <= alpha), outline)
        columns = {
            "events": len(events),
            "duration_s": timeline.seconds(int(timeline.edges[-1])),
            "blocks": len(p_values),
            "p_block": float(alone[best]),
        }
        run = slice(runs.firsts[best], runs.stops[best])
        result = RecordingResult(
            case,
            score=float(runs.scores[best]),
            p_value=p_value,
            is_ood=p_value <= alpha,
            parts=columns | {name: float(values[run].mean()) for name, values in parts.items()},
            map_threshold=outline,
            make_map=timeline.per_sample,
            events=events,
            timeline=timeline,
            restore=detector.restore,
        )
        if result.is_ood:
            result.reason, result.explanation = reason(LOCAL, "A stretch of it is unlike normal recordings.")
        elif events:
            needed = _subjects_needed(len(p_values), detector.calibration, alpha)
            result.is_ood, result.explanation = UNDECIDED, _LOOK.format(self.false_events, needed)
        return result

    def _follow(self, detector: Detector, recording: Recording) -> tuple[Timeline, dict[str, np.ndarray]]:
        """The score over time, and its parts."""
        windows, name = _windows(detector), recording.case.name
        assert windows.window
        with about(name):
            rows = windows.rows(recording.names, recording.channels)
            _require_comparable_rate(windows, recording.rate)
            starts = windows.starts(windows.length_of(recording))
        recording.require_scale(rows, windows.state["scale"].numpy())
        pieces = [self._steps(detector, items) for items in _pieces(windows, recording, rows, starts)]
        scores = np.concatenate([piece.excess for piece in pieces])
        if not np.isfinite(scores).all():
            raise InputError(f"{name}: its values lie too far outside the training data's range to be scored")
        changes = changeovers(starts, windows.window) * windows.step(recording.rate)
        edges = np.concatenate([[0], changes.round(), [recording.samples]]).astype(int)
        labels = recording.names or windows.channel_names or [str(row + 1) for row in rows]
        channels = np.concatenate([piece.channels for piece in pieces])
        rate = windows.rate_of(recording.rate)
        timeline = Timeline(edges, scores, channels, [labels[row] for row in rows], rate, recording.start_s)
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


def _subjects_needed(blocks: int, calibration: Calibration, alpha: float) -> int:
    """With recordings like those of the fit, for a block beyond them all to flag so many."""
    return cases_needed(alpha / max(1, blocks / (2 * np.median(calibration.normals().sizes) - 1)))


def _require_comparable_rate(windows: SignalWindows, stated: float | None) -> None:
    if stated and not windows.rate:
        raise InputError(
            f"it is sampled at {stated:g} Hz, and the model was fitted without a sampling rate, so the two cannot be "
            "compared. Fit again with --set sampling_rate=HZ"
        )
    if stated and windows.rate and stated < 0.95 * windows.rate:
        raise InputError(
            f"at {stated:g} Hz it lacks the highest frequencies of this model, made for {windows.rate:g} Hz, and would "
            f"be flagged for that. Fit again with --set preprocessing#highest_rate={stated:g}"
        )
