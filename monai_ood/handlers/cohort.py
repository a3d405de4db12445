"""Answers about the whole batch, beside its scores."""

import json

from ignite.engine import Events

from monai_ood.cohort.summary import FDR, summarise_rows
from monai_ood.engines import OODEvaluator
from monai_ood.support.console import say
from monai_ood.support.settings import positive
from monai_ood.support.tables import write_table

SUBJECTS, COHORT = "subjects.csv", "cohort.json"


class CohortHandler:
    """Adds `subject`, `q_value` and `is_discovery` to the rows, and writes `subjects.csv` and `cohort.json`.

    Args:
        fdr: the false-discovery rate.
        subjects: ignored. The configs of `blood_cell` models of format 1 pass it.
    """

    def __init__(self, fdr: float = FDR, subjects: bool = True) -> None:
        self.fdr = positive("fdr", fdr, below=1)

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._summarise)
        engine.add_event_handler(Events.COMPLETED, self._tell)

    def _summarise(self, engine: OODEvaluator) -> None:
        run = engine.context
        run.cohort = summarise_rows(
            run.detector, run.cases, run.rows, run.subject_names, self.fdr, run.alpha, run.group
        )
        if run.cohort.subjects:
            write_table(run.folder / SUBJECTS, run.cohort.subjects)
        (run.folder / COHORT).write_text(json.dumps(run.cohort.to_json(), indent=2), "utf-8")

    def _tell(self, engine: OODEvaluator) -> None:
        if (run := engine.context).scored > 1 and run.cohort:
            say("\n".join(run.cohort.statements()))
