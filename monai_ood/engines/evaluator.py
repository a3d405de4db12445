"""The Ignite engine that scores cases with a fitted model."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

from ignite.engine import Engine, Events
from monai.engines import Evaluator

from monai_ood.console import progress
from monai_ood.data.case import Case
from monai_ood.data.inputs import Inputs
from monai_ood.detector import Detector
from monai_ood.engines.processes import OneProcess
from monai_ood.result import Result
from monai_ood.settings import flag, positive


class SavedModel:
    """A model folder, opened when it is first needed."""

    def __init__(self, folder: str | os.PathLike[str], device: str = "auto", trust_code: bool = False) -> None:
        self.folder, self.device, self.trust_code = str(folder), device, flag(trust_code)

    @cached_property
    def detector(self) -> Detector:
        return Detector.load(self.folder, self.device, self.trust_code)


class OODEvaluator(Evaluator):
    """Each iteration's `state.output` is a list of `Result`. `state.failed` counts the cases that could not be scored.

    Handlers put whatever must be closed, or undone after an error, on `resources`.

    Args:
        alpha: the false-alarm rate; by default the model's.
        group: the scanner or site of cases that do not name one.
        processes: `Processes` divides the cases among those of `torchrun`.
    """

    detector: Detector
    cases: list[Case]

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
        super().__init__("cpu", iter(()), val_handlers=val_handlers if self.processes.leads else None, decollate=False)
        self.add_event_handler(Events.ITERATION_COMPLETED, self._count)  # last, for a handler may fail a case

    @property
    def alpha(self) -> float:
        return self.given_alpha or self.detector.calibration.alpha

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]
        self.detector = self.inferer if isinstance(self.inferer, Detector) else self.inferer.detector
        self.cases = self.dataset.cases(self.detector.preprocessing) if self.processes.leads else []
        self.data_loader, self.state.epoch_length = self._batches(), None
        self.state.failed = self.state.flagged = self.state.scored = 0
        with self.processes.joined(self.detector.device), self.resources:
            super().run(global_epoch)

    def _batches(self) -> Iterator[list[Result]]:
        with progress(None, "Scoring", "case", total=len(self.cases)) as bar:
            score = partial(self.detector.batches, alpha=self.alpha, group=self.group)
            for results in self.processes.scored(self.cases, score):
                yield results
                bar.update(len(results))

    def _iteration(self, engine: Engine, batchdata: Any) -> Any:
        return batchdata

    def _count(self) -> None:
        results = self.state.output
        self.state.failed += sum(result.failed for result in results)
        self.state.flagged += sum(bool(result.is_ood) for result in results)
        self.state.scored += sum(result.score is not None for result in results)
