"""A run's model with its test images, ready to be changed and measured."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from monai_ood.benchmark.plan import Run
from monai_ood.data.case import Case
from monai_ood.data.task import NORMAL, Task, kind_of
from monai_ood.errors import InputError
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import measure_all
from monai_ood.networks.folds import members_of
from monai_ood.scores import Statistics
from monai_ood.scores.reference import Measure


class Fitted:
    """`sets` holds the preprocessed test cases of each kind, the normal ones first, and `subjects` their subjects.

    Args:
        others: further sets by name: the normal test cases of other tasks, relative to this task's folder.
    """

    def __init__(self, run: Run, detector: Detector, others: Mapping[str, str]) -> None:
        self.run, self.label, self.detector, self.others = run, run.label, detector, others
        self.network = members_of(detector.network)[0]  # of a cross-fitted model's two, the first

    @cached_property
    def sets(self) -> dict[str, Tensor]:
        return {name: torch.cat(list(map(self._items, cases))) for name, cases in self._cases.items()}

    @cached_property
    def subjects(self) -> dict[str, list[str]]:
        return {name: [case.subject or case.name for case in cases] for name, cases in self._cases.items()}

    def measured(self, measure: Measure, images: Tensor) -> Statistics:
        return measure_all(measure, images.split(1), self.detector.device)

    def scores(self, images: Tensor) -> np.ndarray:
        return self.detector.scorer(self.measured(self.detector.measure, images))["score"].numpy()

    @cached_property
    def _cases(self) -> dict[str, list[Case]]:
        run, prepare = self.run, self.detector.preprocessing
        named: dict[str, list[Case]] = {NORMAL: []}
        for case in Task(run.folder, run.half).cases(prepare):
            named.setdefault(kind_of(case), []).append(case)
        for name, folder in self.others.items():
            cases = Task(Path(run.folder) / folder, run.half).cases(prepare)
            named.setdefault(name, []).extend(case for case in cases if kind_of(case) == NORMAL)
        return named

    def _items(self, case: Case) -> Tensor:
        prepare = self.detector.preprocessing
        if len(items := prepare(prepare.read(case)).items) != 1:
            raise InputError(f"{case.name}: a study takes cases that the network sees whole")
        return items
