"""What the handlers of one scoring run share, and when each may do what."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ignite.engine import EventEnum

from monai_ood.cohort.summary import Cohort
from monai_ood.data.case import Case
from monai_ood.model.detector import Detector
from monai_ood.model.result import Result, Row
from monai_ood.report.fields import FieldCard


class ScoringEvents(EventEnum):
    """With Ignite's own, these are the stages of a run. Within a stage the order of the handlers does not matter.

    LISTED: change or refuse the cases. STARTED: open files, choose names. SCORED: fail results of the batch.
    ITERATION_COMPLETED: add columns to its rows. EPOCH_COMPLETED: sum up. COMPLETED: write what needs the sums.
    """

    LISTED = "listed"
    SCORED = "scored"


class Outcome(NamedTuple):
    kind: str
    subject: str
    score: float
    flagged: bool
    reason: str | None


@dataclass
class ScoringRun:
    """An evaluator's `context`.

    Attributes:
        names, subject_names: what to call a case and a subject in any output.
        key_id: in a pseudonymised run, what its rows in the key are known by.
        folder: where to write. Its files move to `destination` when the run is complete.
        results: those of the current batch.
        rows: those of `scores.csv` so far.
        outcomes, metrics: of a labelled task.
        fields: pictures that hold many cases, for the report; the oddest first.
    """

    detector: Detector
    cases: list[Case]
    alpha: float
    group: str | None
    names: dict[str, str] = field(default_factory=dict)
    subject_names: dict[str, str] = field(default_factory=dict)
    key_id: str | None = None
    folder: Path = Path()
    destination: Path = Path()
    results: list[Result] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    metrics: dict[str, Any] = field(default_factory=dict)
    cohort: Cohort | None = None
    fields: list[FieldCard] = field(default_factory=list)
    scored: int = 0
    flagged: int = 0
    failed: int = 0

    def batch(self) -> list[tuple[int, Result, Row]]:
        """Each result of the current batch, with its number from 1 and its row."""
        first = len(self.rows) - len(self.results)
        return [(first + index + 1, result, self.rows[first + index]) for index, result in enumerate(self.results)]

    def record(self) -> None:
        """Give the current batch its rows, and count it."""
        self.rows += [result.row() | {"path": self.names[result.path]} for result in self.results]
        self.scored += sum(result.score is not None for result in self.results)
        self.flagged += sum(bool(result.is_ood) for result in self.results)
        self.failed += sum(result.failed for result in self.results)
