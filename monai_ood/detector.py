"""A fitted model: the one way from a case to a decision."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from monai_ood.allocator import keep_freed_memory
from monai_ood.data.case import Case
from monai_ood.data.identity import SeenCases
from monai_ood.data.inputs import Inputs
from monai_ood.errors import InputError, about
from monai_ood.measuring import VALUES_A_BATCH, full_precision, measure_cases, with_measures
from monai_ood.model_folder import read_model, write_model
from monai_ood.networks.blocks import for_device
from monai_ood.parts import Part
from monai_ood.result import SKIPPED, Result, Results
from monai_ood.scores import Calibration, Score, Statistics, StatisticsInferer
from monai_ood.settings import pick_device, positive
from monai_ood.transforms import Prepared, Preprocessing


class _Waiting(NamedTuple):
    result: Result
    prepared: Prepared | None


class Streamer(Part):
    """Scores a case piece by piece, where cases differ in length and may not fit into memory."""

    def calibrate(self, detector: "Detector", blocks: Iterable[Tensor], groups: Sequence[str | None]) -> None:
        """Fit the detector's calibration on preprocessed normal pieces."""
        raise NotImplementedError

    def __call__(self, detector: "Detector", case: Case, alpha: float, group: str | None) -> Result:
        """Raises an `InputError` that names the case if it cannot be scored."""
        raise NotImplementedError


@dataclass(repr=False, eq=False)
class Detector:
    """Get one from `monai_ood.fit` or `Detector.load`.

    Attributes:
        about: how it was fitted: bundle, method, steps, loss, classes and the sizes of the split.
    """

    preprocessing: Preprocessing
    network: nn.Module
    inferer: StatisticsInferer
    scorer: Score
    calibration: Calibration
    seen: SeenCases
    about: dict[str, Any]
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    streamer: Streamer | None = None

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
        parts = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "device"}
        present = {name: part for name, part in parts.items() if part is not None}
        write_model(Path(folder).expanduser(), present, overwrite)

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

    def score_all(
        self, inputs: Any, alpha: float | None = None, group: str | None = None, series: str | None = None
    ) -> Results:
        """One result for each case in `inputs`; one that cannot be scored has the reason in its `status`.

        Args:
            inputs: files, folders, CSVs, arrays, tensors, or nibabel or SimpleITK images.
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
        for name in {case.group or group for case in cases}:
            self.calibration.require(alpha, name)
        keep_freed_memory()
        if self.streamer:
            yield from ([self._streamed(self.streamer, case, alpha, group)] for case in cases)
            return
        waiting, values = [], 0
        for case in cases:
            waiting.append(entry := self._prepare(case))
            values += entry.prepared.items.numel() if entry.prepared else 0
            if values >= VALUES_A_BATCH:
                yield self._decide(waiting, alpha, group)
                waiting, values = [], 0
        if waiting:
            yield self._decide(waiting, alpha, group)

    def measure(self, items: Tensor) -> Statistics:
        """The statistics of a preprocessed batch."""
        return with_measures(self.preprocessing, partial(self.inferer, network=self.network), items)

    def restore(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        """The case as the network saw it and as it thinks it should look: (channels, *the input's shape) each."""
        prepared = self.preprocessing(self.preprocessing.read(case))
        images, _ = self.preprocessing.unpacked(prepared.items)
        with full_precision():
            restored = [self.inferer.restore(batch.to(self.device), self.network) for batch in images.split(16)]
        return prepared.to_input(images).numpy(), prepared.to_input(torch.cat(restored).cpu()).numpy()

    def _streamed(self, streamer: Streamer, case: Case, alpha: float, default_group: str | None) -> Result:
        if case.skipped:
            return Result(case, SKIPPED)
        try:
            result = streamer(self, case, alpha, case.group or default_group)
        except InputError as error:
            return Result(case, str(error))
        result.restore = self.restore
        return result

    def _prepare(self, case: Case) -> _Waiting:
        if case.skipped:
            return _Waiting(Result(case, SKIPPED), None)
        try:
            image, level = self.preprocessing.read_checked(case)
            with about(case.name):
                if level != self.calibration.level:
                    raise InputError(
                        f"it is a {level}, and this model is calibrated on {self.calibration.level}s, so its "
                        f"p-value would be wrong. Fit or calibrate on normal {level}s"
                    )
                prepared = self.preprocessing(image)
        except InputError as error:
            return _Waiting(Result(case, str(error)), None)
        placed = image.ndim == 4 and image.meta["has_geometry"]
        return _Waiting(Result(case, affine=image.affine.numpy() if placed else None), prepared)

    def _decide(self, waiting: list[_Waiting], alpha: float, default_group: str | None) -> list[Result]:
        ready = [(result, prepared) for result, prepared in waiting if prepared]
        if ready:
            statistics, maps = measure_cases(self.measure, [prepared.items for _, prepared in ready], self.device)
            columns = {name: values.tolist() for name, values in self.scorer(statistics).items()}
            reasons = self.scorer.reasons(statistics)
            if maps and all(len(own) == 1 for own in maps):
                maps = list(self.scorer.located(statistics, torch.cat(maps)).split(1))
        for index, (result, prepared) in enumerate(ready):
            parts, group = {name: values[index] for name, values in columns.items()}, result.case.group or default_group
            if not all(map(math.isfinite, parts.values())):
                result.status = f"{result.path}: its values lie too far outside the training data's range to be scored"
                continue
            if "nearest_class" in parts:
                parts["nearest_class"] = self.about["classes"][int(parts["nearest_class"])]
            parts = self.calibration.p_values(parts, group) | parts
            result.score, result.p_value, result.parts = parts.pop("score"), parts.pop("p_value"), parts
            result.is_ood, result.restore = result.p_value <= alpha, self.restore
            if result.is_ood:
                result.reason, result.explanation = reasons[index]
            if maps:
                result.make_map = partial(_on_input_grid, prepared.to_input, maps[index])
                result.map_threshold = self.calibration.map_threshold(group)
        return [result for result, _ in waiting]


def _on_input_grid(to_input: Any, maps: Tensor) -> np.ndarray:
    return np.ascontiguousarray(to_input(maps)[0].numpy())
