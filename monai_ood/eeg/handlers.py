"""Handlers for scoring recordings."""

from dataclasses import asdict, fields, replace
from typing import Any

from ignite.engine import Events

from monai_ood.eeg.events import Event, RecordingResult, Timeline
from monai_ood.eeg.recording import RATE_COLUMN
from monai_ood.engines import OODEvaluator, ScoringEvents
from monai_ood.support.console import count, say
from monai_ood.support.settings import positive
from monai_ood.support.tables import write_table

EVENTS, TIMELINES = "events.csv", "timelines"


class GivenRate:
    """Gives a sampling rate to the recordings that have none, in their file or in their row of a table."""

    def __init__(self, sampling_rate: float | None = None) -> None:
        self.rate = None if sampling_rate is None else positive(RATE_COLUMN, sampling_rate)

    def attach(self, engine: OODEvaluator) -> None:
        if self.rate:
            engine.add_event_handler(ScoringEvents.LISTED, self)

    def __call__(self, engine: OODEvaluator) -> None:
        engine.context.cases = [
            replace(case, columns={**case.columns, RATE_COLUMN: case.columns.get(RATE_COLUMN) or str(self.rate)})
            for case in engine.context.cases
        ]


class EventWriter:
    """Writes `events.csv` and each recording's score over time."""

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._finish)

    def _start(self) -> None:
        self._rows: list[dict[str, Any]] = []

    def _add(self, engine: OODEvaluator) -> None:
        folder = engine.context.folder
        for number, result, row in engine.context.batch():
            if not isinstance(result, RecordingResult) or result.timeline is None:
                continue
            name = row["path"]
            self._rows += [{"path": name, "event": n, **asdict(event)} for n, event in enumerate(result.events, 1)]
            row["timeline"] = f"{TIMELINES}/{number:05d}.csv"
            (folder / TIMELINES).mkdir(exist_ok=True)
            write_table(folder / row["timeline"], _timeline_rows(result.timeline))

    def _finish(self, engine: OODEvaluator) -> None:
        write_table(
            engine.context.folder / EVENTS, self._rows, ["path", "event", *(item.name for item in fields(Event))]
        )
        say(f"Found {count(len(self._rows), 'event')}")


def _timeline_rows(timeline: Timeline) -> list[dict[str, Any]]:
    steps = zip(timeline.edges[:-1].tolist(), timeline.scores.round(4).tolist(), timeline.channels, strict=True)
    return [
        {"time_s": timeline.time(start), "sample": start, "score": score, "channel": timeline.channel_names[channel]}
        for start, score, channel in steps
    ]
