"""From the cells' decisions to one answer for a field, a slide or a subject."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from ignite.engine import Events

from monai_ood.cells import preprocessing
from monai_ood.cells.overview import overview
from monai_ood.cells.preprocessing import FIELD, holds_no_cells
from monai_ood.data.case import Case
from monai_ood.data.formats.common import naming
from monai_ood.engines import OODEvaluator
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.detector import Detector
from monai_ood.model.result import OK, SKIPPED, Result, Row
from monai_ood.report.fields import Box, FieldCard
from monai_ood.scores import Calibration
from monai_ood.support.alpha import UNDECIDED, Decision, is_significant
from monai_ood.support.console import count, say
from monai_ood.support.tables import write_table

FIELDS = "fields.csv"
ABOVE_CHANCE, WITHIN_CHANCE, NO_CELLS = "more than chance", "within chance", "no cells"
_MANY_STAINED = 0.5  # of a field's cells; fewer are as often odd cells as an odd stain
Cells = Sequence[tuple[Case, Row]]


@dataclass(frozen=True)
class Summary:
    """Where no cell was scored, everything from `share_flagged` on is None.

    Attributes:
        name: the field's path, or the subject.
        verdict: "more than chance", "within chance", "undecided" or "no cells".
        cells: those that were scored.
        expected: the flags that as many normal cells get on average, at most.
        p_value: how often a normal subject's cells look as odd.
        share_unusual_stain: the share of cells whose `p_whole` is at most alpha.
        normals_needed: the number of normal subjects that would settle an undecided verdict.
    """

    name: str
    verdict: str
    cells: int
    failed: int
    flagged: int
    share_flagged: float | None = None
    expected: float | None = None
    p_value: float | None = None
    is_ood: Decision | None = None
    share_unusual_stain: float | None = None
    normals_needed: int | None = None


@dataclass
class CellCounts(Aggregation):
    """Fields count as subjects only where no subject is named, and a subject's row counts its cells."""

    def subject_of(self, case: Case) -> str | None:
        return _subject_of(case)

    def subject(self, own: Cells, calibration: Calibration, alpha: float, group: str | None) -> Row:
        return _columns(_summary("", own, calibration, alpha, group))


def summarise_fields(
    detector: Detector, results: Iterable[Result], alpha: float | None = None, group: str | None = None
) -> list[Summary]:
    """One summary for each field or slide in `results`. Give the `alpha` and `group` that they were scored with."""
    return _summarise(_field_of, detector, results, alpha, group)


def summarise_subjects(
    detector: Detector, results: Iterable[Result], alpha: float | None = None, group: str | None = None
) -> list[Summary]:
    """The same for each named subject, over all its crops, fields and slides."""
    return _summarise(_subject_of, detector, results, alpha, group)


class SummaryWriter:
    """Writes `fields.csv` where there are fields or slides, and hands them to the report."""

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._write)

    def _write(self, engine: OODEvaluator) -> None:
        run, rows = engine.context, []
        for name, own in _grouped(_field_of, zip(run.cases, run.rows, strict=True)).items():
            first, first_row = own[0]
            path = name if first_row["path"] == first.name else first_row["path"]  # a pseudonym stands for its field
            summary = _summary(name, own, run.detector.calibration, run.alpha, run.group)
            rows.append({"path": path} | _columns(summary))
            read = partial(_overview, run.detector, first)
            run.fields.append(FieldCard(rows[-1], _in_words(summary), _boxes(own, run.alpha), read))
        run.fields.sort(key=lambda field: (field.row["p_value"] or 2, -field.row["flagged"]))
        if rows:
            write_table(run.folder / FIELDS, rows)
            verdicts = [row["verdict"] for row in rows]
            say(
                f"{count(len(rows), 'field')}: {verdicts.count(ABOVE_CHANCE):,} with more flags than chance, "
                f"{verdicts.count(UNDECIDED):,} undecided, {verdicts.count(NO_CELLS):,} without cells"
            )


def _summary(name: str, own: Cells, calibration: Calibration, alpha: float, group: str | None) -> Summary:
    scored = [row for _, row in own if row["p_value"] is not None]
    failed = sum(row["status"] != OK and not holds_no_cells(case) for case, row in own)
    if not scored:
        return Summary(name, NO_CELLS, 0, failed, 0)
    cells, group = len(scored), own[0][0].group or group
    flagged = sum(is_significant(row["p_value"], alpha) for row in scored)
    p_value, is_ood, needed = calibration.subject_verdict([row["score"] for row in scored], alpha, group)
    stain = sum(is_significant(row["p_whole"], alpha) for row in scored) / cells if "p_whole" in scored[0] else None
    verdict = UNDECIDED.value if is_ood is UNDECIDED else ABOVE_CHANCE if is_ood else WITHIN_CHANCE
    return Summary(
        name, verdict, cells, failed, flagged, flagged / cells, alpha * cells, p_value, is_ood, stain, needed
    )


def _in_words(summary: Summary) -> str:
    if summary.expected is None:
        return "No cell could be scored in it, so it is not known to be normal."
    verdict = {
        ABOVE_CHANCE: "Together they are odder than chance explains",
        WITHIN_CHANCE: "Together they are no odder than chance explains",
        UNDECIDED: f"It is undecided: the model would need about {summary.normals_needed} normal subjects to tell",
    }[summary.verdict]
    words = f"{summary.flagged:,} of {count(summary.cells, 'cell')} flagged. {verdict}."
    if (share := summary.share_unusual_stain or 0) >= _MANY_STAINED:
        words += f" The stain is unusual in {share:.0%} of the cells: check the preparation and the lamp."
    return words


def _boxes(own: Cells, alpha: float) -> list[Box]:
    return [
        Box(
            row["path"],
            row["x"],
            row["y"],
            row["side"],
            bool(row["is_ood"]),
            is_significant(row.get("p_whole", 1), alpha),
        )
        for _, row in own
        if row["score"] is not None
    ]


def _overview(detector: Detector, case: Case) -> tuple[np.ndarray, float]:
    assert isinstance(detector.preprocessing, preprocessing.Cells)
    with naming(case.name, case.files):
        return overview(detector.preprocessing.canvas(case))


def _columns(summary: Summary) -> Row:
    return {column: value for column, value in asdict(summary).items() if column != "name"}


def _summarise(
    name_of: Callable[[Case], str | None],
    detector: Detector,
    results: Iterable[Result],
    alpha: float | None,
    group: str | None,
) -> list[Summary]:
    alpha = alpha or detector.calibration.alpha
    grouped = _grouped(name_of, ((result.case, result.row()) for result in results))
    return [_summary(name, own, detector.calibration, alpha, group) for name, own in grouped.items()]


def _grouped(name_of: Callable[[Case], str | None], cells: Iterable[tuple[Case, Row]]) -> dict[str, Cells]:
    by_name = defaultdict(list)
    for case, row in cells:
        if row["status"] != SKIPPED and (name := name_of(case)):
            by_name[name].append((case, row))
    return dict(by_name)


def _field_of(case: Case) -> str | None:
    return case.details.get(FIELD)


def _subject_of(case: Case) -> str | None:
    return None if case.subject == _field_of(case) else case.subject
