"""The HTML page of a run."""

from ignite.engine import Events

from monai_ood.engines import OODEvaluator
from monai_ood.report.curves import accuracy_sections
from monai_ood.report.gallery import SHOWN, Gallery
from monai_ood.report.histogram import score_histogram
from monai_ood.report.page import REPORT, write_page
from monai_ood.support.console import say
from monai_ood.support.settings import flag


class ReportWriter:
    """If `enabled`, writes `report.html`. It shows what the other handlers have found.

    Args:
        shown: how many of the oddest cases are drawn. Each is read and run through the network once more.
    """

    def __init__(self, enabled: bool = True, shown: int = SHOWN) -> None:
        self.enabled, self.shown = flag(enabled), int(shown)

    def attach(self, engine: OODEvaluator) -> None:
        if self.enabled:
            engine.add_event_handler(Events.STARTED, self._start)
            engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
            engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self) -> None:
        self._gallery = Gallery(self.shown)

    def _add(self, engine: OODEvaluator) -> None:
        for _, result, row in engine.context.batch():
            self._gallery.consider(result, row["path"])

    def _finish(self, engine: OODEvaluator) -> None:
        run = engine.context
        detector, calibration, cohort, outcomes = run.detector, run.detector.calibration, run.cohort, run.outcomes
        normal = calibration.normal(group=run.group).numpy()
        write_page(
            run.folder / REPORT,
            run.rows,
            self._gallery.cards(),
            detector.restore,
            calibration.map_threshold(run.group) if "peak" in calibration.state else None,
            title="Evaluation" if outcomes else "Scores",
            about=detector.about,
            level=calibration.level,
            alpha=run.alpha,
            calibration_cases=len(normal),
            statements=cohort.statements() if cohort else [],
            warnings=[test.statement() for test in cohort.drift if test.drifted] if cohort else [],
            subjects=cohort.subjects if cohort else [],
            histogram=score_histogram(run.rows, normal),
            in_blocks=not detector.aggregation.whole_cases,
            accuracy=accuracy_sections(outcomes, run.metrics),
        )
        say(f"The report is {run.destination / REPORT}")
