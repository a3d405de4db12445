"""A fitted model: the one way from a case to a decision."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from monai_ood.bundles import bundle_names, overlay_names
from monai_ood.data.case import Case
from monai_ood.data.identity import SeenCases
from monai_ood.data.inputs import Inputs
from monai_ood.errors import InputError
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.folder import read_model, write_model
from monai_ood.model.measuring import full_precision, with_measures
from monai_ood.model.result import SKIPPED, Result, Results
from monai_ood.networks.blocks import for_device
from monai_ood.scores import Calibration, Score, Statistics, StatisticsInferer
from monai_ood.support.devices import exact_arithmetic, pick_device
from monai_ood.support.settings import positive
from monai_ood.transforms import Preprocessing

_NOT_SAVED = ("device", "odd_normals")


@dataclass(repr=False, eq=False)
class Detector:
    """Get one from `monai_ood.fit` or `Detector.load`.

    Attributes:
        about: how it was fitted: bundle, method, steps, loss, classes and the sizes of the split.
        bundle_files: the configs, metadata and README that it has from its bundle.
        odd_normals: after a fit, the training cases that look abnormal, the oddest first. They are not saved.
    """

    preprocessing: Preprocessing
    network: nn.Module
    statistics: StatisticsInferer
    scorer: Score
    aggregation: Aggregation
    calibration: Calibration
    seen: SeenCases
    about: dict[str, Any]
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    bundle_files: dict[str, str] = field(default_factory=dict)
    odd_normals: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.network = for_device(self.network, self.device).eval()

    def __repr__(self) -> str:
        return f"Detector(bundle={self.about['bundle']!r}, method={self.about['method']!r})"

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], device: str | torch.device = "auto", trust_code: bool = False
    ) -> Self:
        """Open a saved model. No code from the folder is run; `trust_code` lets it name your own classes."""
        return read_model(Path(folder).expanduser(), partial(cls, device=pick_device(device)), trust_code)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        parts = {item.name: getattr(self, item.name) for item in fields(self) if item.name not in _NOT_SAVED}
        write_model(Path(folder).expanduser(), parts, overwrite)

    def score(
        self, inputs: Any, alpha: float | None = None, group: str | None = None, series: str | None = None
    ) -> Any:
        """A `Result` for one case, raising if it cannot be scored; `Results` for a list or for several cases."""
        results = self.score_all(inputs, alpha, group, series)
        scored = [result for result in results if result.status != SKIPPED]
        if len(scored) != 1 or isinstance(inputs, list | tuple):
            return results
        if scored[0].failed:
            raise InputError(scored[0].status)
        return scored[0]

    @exact_arithmetic()  # also for the cases that are being prepared between two batches
    def score_all(
        self, inputs: Any, alpha: float | None = None, group: str | None = None, series: str | None = None
    ) -> Results:
        """One result for each case in `inputs`; one that cannot be scored has the reason in its `status`.

        Args:
            inputs: whatever `monai_ood.fit` takes.
            alpha: the false-alarm rate; by default the one the model was fitted for.
            group: the scanner or site of cases that do not name one.
            series: a pattern that selects series.
        """
        cases = Inputs(inputs, series, "test").cases(self.preprocessing)
        return Results(result for batch in self.batches(cases, alpha, group) for result in batch)

    def batches(
        self, cases: list[Case], alpha: float | None = None, group: str | None = None
    ) -> Iterator[list[Result]]:
        """The results in order, a few at a time, in bounded memory."""
        alpha = self.calibration.alpha if alpha is None else positive("alpha", alpha, below=1)
        results = self.aggregation.results(self, cases, alpha, group)
        return iter(exact_arithmetic()(partial(next, results, None)), None)  # the caller's settings hold in between

    def shipped_recipe(self) -> tuple[str, str]:
        """Its bundle and method. Any other name could be a path, and a config there would be run as code."""
        bundle, method = self.about["bundle"], self.about["method"]
        if bundle not in bundle_names() or method not in overlay_names("methods"):
            raise InputError(f"{bundle} with {method} is not a shipped bundle and method: give them to monai-ood fit")
        return bundle, method

    def shortage(self, alpha: float, group: str | None = None) -> str | None:
        """Why every result at this alpha is undecided, if that is so."""
        return self.calibration.shortage(alpha, group) if self.aggregation.whole_cases else None

    def measure(self, items: Tensor) -> Statistics:
        """The statistics of a preprocessed batch."""
        return with_measures(self.preprocessing, partial(self.statistics, network=self.network), items)

    @exact_arithmetic()
    def restore(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        """The case as the network saw it and as it thinks it should look: (channels, *the input's shape) each."""
        prepared = self.preprocessing(self.preprocessing.read(case))
        images, _ = self.preprocessing.unpacked(prepared.items)
        with full_precision():
            restored = [self.statistics.restore(batch.to(self.device), self.network) for batch in images.split(16)]
        return prepared.to_input(images).numpy(), prepared.to_input(torch.cat(restored).cpu()).numpy()
