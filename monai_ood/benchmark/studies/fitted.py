"""A run's model with its test images, ready to be changed and measured."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from monai_ood.benchmark.plan import Run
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
        self.label, self.detector, prepare = run.label, detector, detector.preprocessing
        self.network = members_of(detector.network)[0]  # of a cross-fitted model's two, the first
        named = [(kind_of(case), case) for case in Task(run.folder, run.half).cases(prepare)]
        for name, folder in others.items():
            cases = Task(Path(run.folder) / folder, run.half).cases(prepare)
            named += [(name, case) for case in cases if kind_of(case) == NORMAL]
        sets: dict[str, list[Tensor]] = {NORMAL: []}
        self.subjects: dict[str, list[str]] = defaultdict(list)
        for name, case in named:
            items = prepare(prepare.read(case)).items
            if len(items) != 1:
                raise InputError(f"{case.name}: a study takes cases that the network sees whole")
            sets.setdefault(name, []).append(items)
            self.subjects[name].append(case.subject or case.name)
        self.sets = {name: torch.cat(items) for name, items in sets.items()}

    def measured(self, measure: Measure, images: Tensor) -> Statistics:
        return measure_all(measure, images.split(1), self.detector.device)

    def scores(self, images: Tensor) -> np.ndarray:
        return self.detector.scorer(self.measured(self.detector.measure, images))["score"].numpy()
