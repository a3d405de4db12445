"""Handlers for scoring recordings."""

from dataclasses import asdict, fields, replace
from typing import Any

from ignite.engine import Events

from monai_ood.console import count, say
from monai_ood.eeg.events import Event, RecordingResult, Timeline
from monai_ood.eeg.recording import RATE_COLUMN
from monai_ood.engines import OODEvaluator
from monai_ood.report.tables import write_table
from monai_ood.settings import positive

EVENTS, TIMELINES = "events.csv", "timelines"


class GivenRate:
    """Gives a sampling rate to the recordings that have none, in their file or in their row of a table."""

    def __init__(self, sampling_rate: float | None = None) -> None:
        self.rate = None if sampling_rate is None else positive(RATE_COLUMN, sampling_rate)

    def attach(self, engine: OODEvaluator) -> None:
        if self.rate:
            engine.add_event_handler(Events.STARTED, self)

    def __call__(self, engine: OODEvaluator) -> None:
        engine.cases = [
            replace(case, columns={**case.columns, RATE_COLUMN: case.columns.get(RATE_COLUMN) or str(self.rate)})
            for case in engine.cases
        ]


class EventWriter:
    """Writes `events.csv` and each recording's score over time. Attach it before the `ResultWriter`."""

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._finish)

    def _start(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._recordings = 0

    def _add(self, engine: OODEvaluator) -> None:
        for result in engine.state.output:
            self._recordings += 1
            if not isinstance(result, RecordingResult) or result.timeline is None:
                continue
            name = engine.state.names[result.path]
            self._rows += [{"path": name, "event": n, **asdict(event)} for n, event in enumerate(result.events, 1)]
            result.parts["timeline"] = f"{TIMELINES}/{self._recordings:05d}.csv"
            (engine.state.folder / TIMELINES).mkdir(exist_ok=True)
            write_table(engine.state.folder / result.parts["timeline"], _timeline_rows(result.timeline))

    def _finish(self, engine: OODEvaluator) -> None:
        write_table(engine.state.folder / EVENTS, self._rows, ["path", "event", *(item.name for item in fields(Event))])
        say(f"Found {count(len(self._rows), 'event')}")


def _timeline_rows(timeline: Timeline) -> list[dict[str, Any]]:
    steps = zip(timeline.edges[:-1].tolist(), timeline.scores.round(4).tolist(), timeline.channels, strict=True)
    return [
        {"time_s": timeline.seconds(start), "sample": start, "score": score, "channel": timeline.channel_names[channel]}
        for start, score, channel in steps
    ]
