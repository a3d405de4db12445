"""A fitted model as one module from a preprocessed batch to scores and maps, for `monai.bundle onnx_export`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from monai_ood.errors import InputError
from monai_ood.grids import averaged
from monai_ood.model.detector import Detector
from monai_ood.scores.statistics import per_case_statistics
from monai_ood.support.settings import flag

_ADAPTIVE_POOLS = (functional.adaptive_avg_pool1d, functional.adaptive_avg_pool2d)


class ScoreGraph(nn.Module):
    """Maps (batch, channels, *size) to a score for each case and, if the method has one, a map (batch, 1, *size).

    For a 2D model that is calibrated on volumes, a batch is the slices of one volume and has one score.
    """

    def __init__(self, folder: str, trust_code: bool = False) -> None:
        super().__init__()
        self.detector = Detector.load(folder, "cpu", flag(trust_code))
        if not self.detector.aggregation.whole_cases:
            raise InputError(f"{folder}: it scores recordings piece by piece, which one graph cannot do")
        self.network = self.detector.network
        self.slices = self.detector.calibration.level == "volume" and self.detector.preprocessing.spatial_dims == 2
        self.operations = _ExportableOperations()
        with torch.no_grad():
            self(torch.rand(2, *self.detector.about["input_shape"]))  # draws the fixed noise before any tracing

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        with self.operations:
            statistics = self.detector.measure(image)
            maps = [statistics.pop("map")] if "map" in statistics else []
            scorer = self.detector.scorer
            if self.slices:
                return scorer(per_case_statistics(statistics))["score"], *maps
            return scorer(statistics)["score"], *(scorer.located(statistics, own) for own in maps)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> None:
        """MONAI loads `--ckpt_file`, but the score and its calibration hold only for the weights already here."""
        own = self.network.state_dict()
        if own.keys() != state_dict.keys() or not all(own[name].equal(state_dict[name]) for name in own):
            raise InputError("--ckpt_file must be models/model.pt of the model in --bundle_root")


class _ExportableOperations(TorchFunctionMode):
    """Replaces the operations that ONNX lacks by ones that give the same values."""

    def __init__(self) -> None:
        super().__init__()
        self.noise: list[Tensor] = []
        self.draws = 0

    def __enter__(self) -> Self:
        self.draws = 0
        return super().__enter__()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in _ADAPTIVE_POOLS:
            return averaged(*args, **kwargs)
        if kwargs.get("generator") is not None:  # seeded noise must become a constant, not be drawn anew
            self.draws += 1
            if self.draws > len(self.noise):
                self.noise.append(func(*args, **kwargs))
            return self.noise[self.draws - 1]
        return func(*args, **kwargs)
