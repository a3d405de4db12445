"""What white noise on the test images does to a score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from monai_ood.benchmark.plots import figure, plain
from monai_ood.benchmark.studies.fitted import Fitted
from monai_ood.data.task import NORMAL
from monai_ood.metrics.detection import detection_metrics

_PROTOCOLS = {"neither": (False, False), "both": (True, True), "abnormal only": (False, True)}


def noise_protocol(models: Sequence[Fitted], picture: Path, std: float = 0.08) -> list[dict[str, Any]]:
    """Detection with noise on neither test set, on both, and on the abnormal one only.

    The last protocol is unfair, and the row of the kind `normal` shows by how much: normal images against their own
    noised copies.
    """
    rows = []
    for model in models:
        scores = {
            name: (model.scores(images), model.scores(_noised(images, std, seed)))
            for seed, (name, images) in enumerate(model.sets.items())
        }
        for kind in scores:
            subjects = np.array(model.subjects[NORMAL] + model.subjects[kind])
            abnormal = np.arange(len(subjects)) >= len(model.subjects[NORMAL])
            for protocol, (on_normal, on_abnormal) in _PROTOCOLS.items():
                if kind != NORMAL or on_normal != on_abnormal:
                    both = np.r_[scores[NORMAL][on_normal], scores[kind][on_abnormal]]
                    names = {"method": model.label, "kind": kind, "noise_on": protocol}
                    rows.append(names | detection_metrics(both, abnormal, subjects))
    return rows


def noise_levels(
    models: Sequence[Fitted], picture: Path, stds: Sequence[float] = (0, 0.02, 0.05, 0.1, 0.2, 0.4)
) -> list[dict[str, Any]]:
    """The median and quartiles of each set's score as the noise grows."""
    rows = []
    with figure(picture, 4.2 * len(models), 3.2) as drawn:
        for axes, model in zip(drawn.subplots(1, len(models), squeeze=False)[0], models, strict=True):
            for seed, (name, images) in enumerate(model.sets.items()):
                scores = [model.scores(_noised(images, std, seed)) for std in stds]
                low, median, high = np.quantile(scores, [0.25, 0.5, 0.75], axis=1)
                axes.plot(stds, median, "o-", label=plain(name))
                axes.fill_between(stds, low, high, alpha=0.25)
                rows += [
                    {"method": model.label, "set": name, "std": std, "median": values[0], "quartile_ci": values[1:]}
                    for std, *values in zip(stds, median, low, high, strict=True)
                ]
            axes.set(title=plain(model.label), xlabel="σ of the noise", ylabel="score: median and quartiles")
            axes.legend()
    return rows


def _noised(images: Tensor, std: float, seed: int) -> Tensor:
    return images + std * torch.randn(images.shape, generator=torch.Generator().manual_seed(seed))
