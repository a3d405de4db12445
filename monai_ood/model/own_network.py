"""A detector from a network that was trained in any loop."""

from typing import Any

import torch
from monai.transforms import Compose, Randomizable
from torch import nn

from monai_ood.data.identity import SeenCases
from monai_ood.data.inputs import Inputs
from monai_ood.data.screening import refuse_leaks, screen
from monai_ood.data.training_set import TrainingSet
from monai_ood.errors import InputError
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.calibrating import calibrated_detector, remember, require_consent
from monai_ood.model.detector import Detector
from monai_ood.networks import VAE
from monai_ood.scores import Atypical, CombinedScore, Large, ResidualStatistics, Score, StatisticsInferer, VAEStatistics
from monai_ood.support.console import say
from monai_ood.support.devices import pick_device


class _Unseen(TrainingSet):
    """The network is trained already, so every case can calibrate."""

    def _report_split(self) -> None:
        """No part is set aside."""


def from_network(
    network: nn.Module,
    normals: Any,
    preprocessing: Any = None,
    *,
    trained_on: Any = None,
    statistics: StatisticsInferer | None = None,
    score: Score | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    device: str | torch.device | None = None,
    keep_training_data: bool = False,
) -> Detector:
    """Calibrate a trained network on normal cases of subjects that it has not seen.

    Args:
        network: a `monai_ood.networks.VAE`, or any network that reconstructs its input. The detector keeps it.
        normals: whatever `fit` takes.
        preprocessing: MONAI transforms from a file to the network's input. By default those of `normals`, if that is a
            MONAI `Dataset`, without the random ones; or else none.
        trained_on: the network's training cases. `normals` and test sets are then checked against them.
        statistics: what is taken from the network. By default a VAE's own, or else the reconstruction error.
        score: how those become one number. By default all of them count.
        alpha: the false-alarm rate.
        device: by default the network's own.
        keep_training_data: consent to a score whose model holds normal cases.
    """
    if preprocessing is None and _is_dataset(normals) and normals.transform is not None:
        preprocessing = _without_random(normals.transform)
    own = isinstance(network, VAE)
    statistics = statistics or (VAEStatistics() if own else ResidualStatistics())
    score = score or (CombinedScore() if own else CombinedScore([Large("local")], _of_residuals(), []))
    about = {"bundle": "custom", "method": "custom", "training": {"steps": 0}}
    about |= require_consent(statistics, score, keep_training_data)
    dims = _spatial_dims(network)
    data = _Unseen(Inputs(_as_given(normals)), preprocessing or [], None, alpha, seed, None, dims, cross_fit=True)
    data.load()
    if trained_on is not None:
        training = screen(Inputs(_as_given(trained_on)).cases(data.preprocessing), data.preprocessing).digests
        (seen := SeenCases()).add(training.values(), training)
        refuse_leaks(seen, dict(zip(data.cases, data.digests, strict=True)))
    place = pick_device(device) if device else next(network.parameters(), torch.empty(0)).device
    detector = calibrated_detector(network, data, statistics, score, Aggregation(), place, about)
    if trained_on is not None:
        remember(detector, list(training), training.values())
    return detector


def _of_residuals() -> list[Atypical]:
    return [Atypical(["residuals"]), Atypical(["spectrum"], 0.25)]


def _as_given(cases: Any) -> Any:
    """The records of a MONAI `Dataset`, before its transforms."""
    return cases.data if _is_dataset(cases) else cases


def _is_dataset(cases: Any) -> bool:
    return hasattr(cases, "transform") and hasattr(cases, "data")


def _without_random(transform: Any) -> list[Any]:
    steps = Compose(transform).flatten().transforms
    if random := [type(step).__name__ for step in steps if isinstance(step, Randomizable)]:
        say(f"Left out of the preprocessing, as random: {', '.join(random)}")
    return [step for step in steps if not isinstance(step, Randomizable)]


def _spatial_dims(network: nn.Module) -> int:
    kernels = (layer.kernel_size for layer in network.modules() if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d))
    if not (dims := getattr(network, "spatial_dims", None) or len(next(kernels, ()))):
        raise InputError("the network has no convolution: give it an attribute `spatial_dims` of 1, 2 or 3")
    return dims
