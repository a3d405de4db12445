"""How far a picture's pretrained features lie from those of normal pictures."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.parts import Part
from monai_ood.scores.statistics import Statistics, peak_of
from monai_ood.transforms.fields import coordinates

_RIDGE = 0.03  # added to the correlations
_RIDGE_OF_EXAMPLES = 4.0  # a few examples tell a direction only among those in which pictures vary much
_CENTRE = 0.5  # the spread of the weights about a picture's centre, in half-widths
_MOST_INHERITED, _INHERITED_MEAN = 300, 5  # the pictures that an earlier model counts for
_ODD, _ODD_SPREAD = 0.4, 0.1  # the log of a patch's relative distance at which the map is one half; and its softness


class Tokens(NamedTuple):
    texture: Tensor  # the class token after an early block: (batch, width)
    middle: Tensor  # (batch, rows, columns, width)
    deep: Tensor

    def rows(self) -> dict[str, Tensor]:
        return self._asdict() | {"content": centred_mean(self.deep)}


def centred_mean(patches: Tensor) -> Tensor:
    """Over the rows and columns. What a picture is about is seldom at its edge."""
    weights = (coordinates(patches.shape[1:3], patches.device).square().sum(1).flatten() / -2 / _CENTRE**2).softmax(0)
    return torch.einsum("p,bp...->b...", weights, patches.flatten(1, 2))


@dataclass
class FeatureDensity(Part):
    """One Gaussian for each kind of token, which all places share. It holds only means and covariances.

    Its statistics are logs of Mahalanobis distances: `texture` and `content` for the picture, `patches` for its
    typical patch, and `oddest_patches`. With two abnormal examples or more, `resemblance` grows in their direction.
    """

    def start_from(self, earlier: Sequence[FeatureDensity]) -> None:
        for name in earlier[0].state:
            self.state[name] = torch.stack([own.state[name] for own in earlier if name in own.state]).mean(0)

    def fit(self, batches: Iterable[Tokens]) -> None:
        moments: dict[str, Tensor] = {}
        pictures = 0
        for tokens in batches:
            pictures += len(tokens.texture)
            for name, rows in tokens.rows().items():
                flat = functional.pad(rows.flatten(0, -2), (0, 1), value=1).double()
                moments[name] = moments.get(name, 0) + (flat.T @ flat).cpu()
        inherited = min(_MOST_INHERITED, self.state["pictures"].item()) if self.state else 0
        for name, sums in moments.items():
            mean = sums[-1, :-1] / sums[-1, -1]
            covariance = sums[:-1, :-1] / sums[-1, -1] - mean[:, None] * mean
            for kind, own, earlier in (("mean", mean, _INHERITED_MEAN), ("covariance", covariance, inherited)):
                old = self.state[f"{name}_{kind}"] if inherited else own
                self.state[f"{name}_{kind}"] = own.lerp(old.double(), earlier / (earlier + pictures)).float()
            self.state[f"{name}_whitener"] = _whitener(self.state[f"{name}_covariance"], _RIDGE)
        self.state["pictures"] = torch.tensor(float(pictures + inherited))

    def fit_examples(self, batches: Iterable[Tokens]) -> None:
        """One alone is not used, for the model would then hold that picture's features."""
        rows = [row.cpu() - self.state["content_mean"] for tokens in batches for row in tokens.rows()["content"]]
        whitener = _whitener(self.state["content_covariance"], _RIDGE_OF_EXAMPLES)
        if len(rows) > 1:
            offsets = torch.stack(rows)
            total = (offsets / (offsets @ whitener).norm(dim=1, keepdim=True)).sum(0)
            self.state["examples"] = self.state.get("examples", 0) + total
        if "examples" in self.state:
            self.state["towards_examples"] = whitener @ functional.normalize(self.state["examples"] @ whitener, dim=0)

    def __call__(self, tokens: Tokens) -> Statistics:
        own: Mapping[str, Tensor] = {
            name: values.to(tokens.deep.device) for name, values in self.state.items() if "covariance" not in name
        }
        offsets = {name: rows - own[f"{name}_mean"] for name, rows in tokens.rows().items()}
        far = {name: (rows @ own[f"{name}_whitener"]).square().sum(-1).log() / 2 for name, rows in offsets.items()}
        middle, deep = far.pop("middle"), far.pop("deep")
        # A typical patch lies as far away as the root of the number of features.
        oddness = (middle + deep)[:, None] / 2 - math.log(tokens.deep.shape[-1]) / 2
        statistics = far | {"patches": centred_mean(deep), "oddest_patches": peak_of(oddness, 0.02)}
        if "examples" in own:
            statistics["resemblance"] = offsets["content"] @ own["towards_examples"]
        return statistics | {"map": ((oddness - _ODD) / _ODD_SPREAD).sigmoid()}


def _whitener(covariance: Tensor, ridge: float) -> Tensor:
    spread = covariance.diag().double().clamp(min=0).sqrt()
    spread = spread + 0.02 * spread.mean() + 1e-6
    shrunk = covariance / spread / spread[:, None] + ridge * torch.eye(len(spread))
    return (torch.linalg.inv(torch.linalg.cholesky(shrunk)).T / spread[:, None]).float()
