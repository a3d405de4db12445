"""Answers about the whole batch, beside its scores."""

import json

from ignite.engine import Events

from monai_ood.cohort.subjects import SUBJECT_COLUMNS
from monai_ood.cohort.summary import FDR, summarise_rows
from monai_ood.console import say
from monai_ood.engines import OODEvaluator
from monai_ood.report.tables import write_table
from monai_ood.settings import flag, positive

SUBJECTS, COHORT = "subjects.csv", "cohort.json"


class CohortHandler:
    """Adds `subject`, `q_value` and `is_discovery` to the rows, and writes `subjects.csv` and `cohort.json`.

    Attach it after the `ResultWriter`. It sets `state.cohort`.

    Args:
        fdr: the false-discovery rate.
        subjects: False where another handler gives the answer for each subject.
    """

    def __init__(self, fdr: float = FDR, subjects: bool = True) -> None:
        self.fdr, self.subjects = positive("fdr", fdr, below=1), flag(subjects)

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._summarise)
        engine.add_event_handler(Events.COMPLETED, self._tell)

    def _summarise(self, engine: OODEvaluator) -> None:
        state = engine.state
        state.cohort = summarise_rows(
            engine.detector, engine.cases, state.rows, state.subject_names, self.fdr, engine.alpha, engine.group
        )
        if not self.subjects:
            state.cohort.subjects = []
        if state.cohort.subjects:
            write_table(state.folder / SUBJECTS, state.cohort.subjects, SUBJECT_COLUMNS)
        (state.folder / COHORT).write_text(json.dumps(state.cohort.to_json(), indent=2), "utf-8")

    def _tell(self, engine: OODEvaluator) -> None:
        if engine.state.scored > 1:
            say("\n".join(engine.state.cohort.statements()))
