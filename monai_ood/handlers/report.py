"""The HTML page of a run."""

from ignite.engine import Events

from monai_ood.cohort.case_rows import case_row
from monai_ood.data.case import Case
from monai_ood.data.keys import KEY_ID
from monai_ood.data.task import kind_of
from monai_ood.engines import OODEvaluator
from monai_ood.engines.scoring_run import ScoringRun
from monai_ood.errors import InputError
from monai_ood.model.result import OK, Row
from monai_ood.report.curves import accuracy_sections
from monai_ood.report.gallery import Gallery, oddest_first
from monai_ood.report.histogram import score_histogram
from monai_ood.report.page import MOST_ROWS, REPORT, write_page
from monai_ood.support.console import say
from monai_ood.support.settings import flag


class ReportWriter:
    """If `enabled`, writes `report.html`. It shows what the other handlers have found.

    Args:
        shown: draw this many of the oddest cases, in place of the flagged ones, up to 1,000, and twelve more.
    """

    def __init__(self, enabled: bool = True, shown: int | None = None) -> None:
        if shown is not None and not str(shown).isdecimal():
            raise InputError(f"shown must be a whole number, not {shown!r}")
        self.enabled, self.shown = flag(enabled), None if shown is None else int(shown)

    def attach(self, engine: OODEvaluator) -> None:
        if self.enabled:
            engine.add_event_handler(Events.STARTED, self._start)
            engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
            engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self, engine: OODEvaluator) -> None:
        self._gallery = Gallery(engine.context.detector.preprocessing, self.shown)

    def _add(self, engine: OODEvaluator) -> None:
        for _, result, row in engine.context.batch():
            self._gallery.consider(result, row["path"])

    def _finish(self, engine: OODEvaluator) -> None:
        run = engine.context
        detector, calibration = run.detector, run.detector.calibration
        normal = calibration.normal(group=run.group).numpy()
        pairs = list(zip(run.cases, run.rows, strict=True))
        ranked = sorted((pair for pair in pairs if pair[1]["status"] == OK), key=lambda pair: oddest_first(pair[1]))
        rows = [_for_review(run, case, row) for case, row in ranked[:MOST_ROWS]]
        rows += [row for _, row in ranked[MOST_ROWS:]] + [row for row in run.rows if row["status"] != OK]
        write_page(
            run.folder / REPORT,
            rows,
            self._gallery.cards(),
            self._gallery.typical(),
            run.cohort.subjects if run.cohort else [],
            run.fields,
            title="Evaluation" if run.outcomes else "Scores",
            about=detector.about,
            alpha=run.alpha,
            cohort=run.cohort,
            calibration_cases=len(normal),
            histogram=score_histogram(run.rows, normal),
            in_blocks=not detector.aggregation.whole_cases,
            accuracy=accuracy_sections(run.outcomes, run.metrics),
            pseudonymised=bool(run.key_id),
        )
        say(f"The report is {run.destination / REPORT}")


def _for_review(run: ScoringRun, case: Case, row: Row) -> Row:
    source = case_row(case)
    if source and run.key_id:
        source = {"image": row["path"], KEY_ID: run.key_id}
    return row | {"source": source, "kind": kind_of(case) if case.columns.get("kind") else None, "group": case.group}
