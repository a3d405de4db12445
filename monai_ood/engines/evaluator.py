"""The Ignite engine that scores cases with a fitted model."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

from ignite.engine import Engine
from monai.engines import Evaluator

from monai_ood.cohort.subjects import subject_names
from monai_ood.data.inputs import Inputs
from monai_ood.engines.processes import OneProcess
from monai_ood.engines.scoring_run import ScoringEvents, ScoringRun
from monai_ood.model.detector import Detector
from monai_ood.model.result import Result
from monai_ood.support.console import progress, say
from monai_ood.support.devices import describe_device, exact_arithmetic
from monai_ood.support.settings import flag, positive


class SavedModel:
    """A model folder, opened when it is first needed."""

    def __init__(self, folder: str | os.PathLike[str], device: str = "auto", trust_code: bool = False) -> None:
        self.folder, self.device, self.trust_code = str(folder), device, flag(trust_code)

    @cached_property
    def detector(self) -> Detector:
        return Detector.load(self.folder, self.device, self.trust_code)


class OODEvaluator(Evaluator):
    """Each iteration's `state.output` is a list of `Result`. Handlers share the `context`.

    When the run is over, `state` counts the cases `scored`, `flagged` and `failed`. Handlers put whatever must be
    closed, or undone after an error, on `resources`.

    Args:
        alpha: the false-alarm rate; by default the model's.
        group: the scanner or site of cases that do not name one.
        processes: `Processes` divides the cases among those of `torchrun`.
    """

    context: ScoringRun

    def __init__(
        self,
        inferer: SavedModel | Detector,
        dataset: Inputs,
        alpha: float | None = None,
        group: str | None = None,
        val_handlers: Sequence[Any] | None = None,
        processes: OneProcess | None = None,
    ) -> None:
        self.processes = processes or OneProcess()
        self.inferer, self.dataset, self.group = inferer, dataset, None if group is None else str(group)
        self.given_alpha = None if alpha is None else positive("alpha", alpha, below=1)
        self.resources = ExitStack()
        handlers = val_handlers if self.processes.leads else None
        super().__init__("cpu", iter(()), val_handlers=handlers, event_names=[ScoringEvents], decollate=False)

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]
        detector = self.inferer if isinstance(self.inferer, Detector) else self.inferer.detector
        cases = self.dataset.cases(detector.preprocessing) if self.processes.leads else []
        run = self.context = ScoringRun(detector, cases, self.given_alpha or detector.calibration.alpha, self.group)
        self.data_loader, self.state.epoch_length = self._batches(), None
        with self.processes.joined(detector.device), self.resources, exact_arithmetic():
            say(describe_device(detector.device))
            self.fire_event(ScoringEvents.LISTED)
            run.names, run.subject_names = {case.name: case.name for case in run.cases}, subject_names(run.cases)
            super().run(global_epoch)
        self.state.metrics = run.metrics
        self.state.scored, self.state.flagged, self.state.failed = run.scored, run.flagged, run.failed

    def _batches(self) -> Iterator[list[Result]]:
        run = self.context
        with progress(None, "Scoring", "case", total=len(run.cases)) as bar:
            for results in self.processes.scored(
                run.cases, partial(run.detector.batches, alpha=run.alpha, group=run.group)
            ):
                yield results
                bar.update(len(results))

    def _iteration(self, engine: Engine, batchdata: Any) -> Any:
        self.context.results = batchdata
        self.fire_event(ScoringEvents.SCORED)
        self.context.record()
        return batchdata
