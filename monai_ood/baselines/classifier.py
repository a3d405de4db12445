"""Methods that rest on a classifier of the normal cases' classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.errors import InputError
from monai_ood.grids import shrink
from monai_ood.losses import Batch, Loss
from monai_ood.networks.blocks import Block
from monai_ood.parts import Part
from monai_ood.scores import Reference, Score, Statistics, StatisticsInferer
from monai_ood.scores.gaussians import distances, fit_gaussians

_GRID = 4


class Classifier(nn.Module, Part):
    """Strided convolutions, then one hidden layer of `hidden` features."""

    def __init__(
        self,
        in_channels: int = 1,
        size: Sequence[int] = (28, 28),
        classes: int = 2,
        channels: Sequence[int] = (16, 32, 32),
        hidden: int = 64,
    ) -> None:
        super().__init__()
        if classes < 2:
            raise InputError(
                "this method trains a classifier, so it needs a CSV whose `class` column names at least two classes; "
                f"the training data have {classes or 'none'}"
            )
        self.in_channels, self.size, self.classes = in_channels, size, classes
        self.channels, self.hidden = channels, hidden
        self.down = nn.Sequential(*(Block(len(size), *pair, 2) for pair in pairwise([in_channels, *channels])))
        self.to_features = nn.Linear(channels[-1] * _GRID ** len(size), hidden)
        self.to_classes = nn.Linear(hidden, classes)

    def features(self, images: Tensor) -> Tensor:
        return self.to_features(shrink(self.down(images).float(), [_GRID] * len(self.size)).flatten(1))

    def forward(self, images: Tensor) -> Tensor:
        return self.to_classes(self.features(images).relu()).float()


@dataclass
class CrossEntropyLoss(Loss):
    """Cases without a class are left out."""

    def __call__(self, network: Classifier, batch: Batch) -> dict[str, Tensor]:
        each = functional.cross_entropy(network(batch["image"]), batch["label"], ignore_index=-1, reduction="none")
        return {"loss": each.mean()}


@dataclass
class ODINStatistics(StatisticsInferer):
    """`confidence`: the largest softmax of logits / `temperature`, after a `step` that raises it (Liang et al., 2018).

    It is given as temperature · log(classes · softmax), which ranks alike and survives rounding to float32.
    """

    temperature: float = 1000.0
    step: float = 0.0014

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        with torch.enable_grad():
            leaf = inputs.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(self._confidence(network(leaf)).sum(), leaf)
        return {"confidence": self._confidence(network(inputs + self.step * gradient.sign())).float()}

    def _confidence(self, logits: Tensor) -> Tensor:
        largest = (logits.double() / self.temperature).softmax(1).amax(1)
        return self.temperature * (logits.shape[1] * largest).log()


@dataclass
class VoteStatistics(StatisticsInferer):
    """`confidence`: the log-odds of the largest mean softmax of an `Ensemble` (Lakshminarayanan et al., 2017)."""

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        votes = torch.stack([member(inputs).log_softmax(1) for member in network.members]).logsumexp(0)
        ordered = votes.sort(1, descending=True).values
        return {"confidence": ordered[:, 0] - ordered[:, 1:].logsumexp(1)}


@dataclass
class HiddenStatistics(StatisticsInferer):
    """A classifier's last hidden layer as `features`."""

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        return {"features": network.features(inputs)}


@dataclass
class Mahalanobis(Score):
    """The distance of the features to the nearest class mean, under one covariance for all (Lee et al., 2018)."""

    def fit(self, reference: Reference) -> None:
        labelled = reference.labels >= 0
        if not labelled.any():
            raise InputError("the Mahalanobis score needs a CSV with a `class` column; the training data have none")
        rows = reference.training["features"][labelled]
        classes, places = reference.labels[labelled].unique(return_inverse=True)
        means = torch.stack([rows[places == place].mean(0) for place in range(len(classes))])
        self.state.update(fit_gaussians([rows - means[places]]), means=means, classes=classes)

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        nearest = distances(statistics["features"], self.state).min(1)
        return {"score": nearest.values, "nearest_class": self.state["classes"][nearest.indices]}
