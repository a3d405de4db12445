"""From a network and a batch to named statistics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from monai.inferers import Inferer
from torch import Tensor

from monai_ood.grids import coarser, enlarge, resize, shrink
from monai_ood.losses.elbo import elbo_terms, total
from monai_ood.networks import VAE, Posterior
from monai_ood.networks.posterior import WIDE_STD
from monai_ood.parts import Part
from monai_ood.scores.appearance import appearance
from monai_ood.scores.glaring import Glance
from monai_ood.scores.sides import one_sided
from monai_ood.transforms.fields import blur_evenly
from monai_ood.transforms.intensity import standing_out

Statistics = dict[str, Tensor]
FOLD_MARK = "@"  # in a cross-fitted model, between a name and the number of its fold
_LIT = 40  # batches of training images that `fit` learns from


class StatisticsInferer(Inferer, Part):
    """Gives statistics shaped (batch,) or (batch, n), and optionally a `map` shaped (batch, 1, *size).

    A case's statistics must not depend on the rest of its batch.
    """

    def set_up(self, earlier: StatisticsInferer | None) -> None:
        """Before a fit spends any time, fetch what is needed. `earlier` is that of a model that it goes on from."""

    def fit_examples(self, abnormal: Iterable[Tensor]) -> None:
        """After `fit`, learn from batches of abnormal images."""

    def of_folds(self, fitted: Sequence[Any]) -> StatisticsInferer | None:
        """One for all folds, from copies of this one, if they can share their work."""

    def fit(self, training: Iterable[Tensor], network: Any) -> None:
        """Learn from batches of the training images, where there is anything to learn beside the trained network."""

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        raise NotImplementedError

    def restore(self, inputs: Tensor, network: Any) -> Tensor:
        """The inputs as the network thinks they should look."""
        return inputs


def per_case_statistics(items: Statistics) -> Statistics:
    """A volume's statistics from those of its slices: the worst for the `local` ones, the mean for the others."""
    return {
        name: rows.amax(0, True) if name.startswith("local") else rows.mean(0, True) for name, rows in items.items()
    }


def fixed_noise(like: Tensor, draw: int = 0) -> Tensor:
    """The same noise for every case, batch and device, so that a sampled score repeats."""
    generator = torch.Generator().manual_seed(draw)
    return torch.randn(like.shape[1:], generator=generator).to(like.device).expand_as(like)


def error_map(residual: Tensor) -> Tensor:
    return shrink(residual.abs().mean(1, keepdim=True), coarser(residual.shape[2:], 4))


def errors_by_scale(residual: Tensor) -> Tensor:
    errors = [shrink(residual, coarser(residual.shape[2:], scale)).square().flatten(1).mean(1) for scale in (1, 2, 4)]
    return (torch.stack(errors, 1) + 1e-9).log()


def peak_of(maps: Tensor, share: float) -> Tensor:
    """The mean of each map's highest values."""
    return maps.flatten(1).topk(max(1, round(share * maps.shape[1:].numel()))).values.mean(1)


@dataclass
class VAEStatistics(StatisticsInferer):
    """The separate statistics of a VAE.

    `elbo`, `kl` (to the standard prior) and `incp_kl` (to the wide one) are in nats. `doubt` is the log-odds that the
    vector latent is wide. `residuals` holds the log error at three scales, and `features` the encoder's activations.
    `local` is the mean over the map's peak, in log-odds for a posterior map. `local_by_size` lowers those odds
    for an object that fills little of the image.

    Args:
        map: "posterior", the probability that the spatial latent is wide there, or "residual".
        flip_axes: the posterior map is averaged with that of the image mirrored along each of these.
        peak: the share of the searched part of the image that `local` is taken over.
        offset: taken off the posterior map's log-odds. Where training is dense with lesions, it would overstate them.
        searched: that part's share of the image. With a context, `fit` sets it.
        glance: adds `ruined`, the log-odds that the image is plainly abnormal, and at times `inverted`.
        sides: for slices of a head. Adds `local_one_sided`, which discounts what the other side shows too.
    """

    map: str = "posterior"
    flip_axes: Sequence[int] = ()
    peak: float = 0.002
    wide_std: float = WIDE_STD
    offset: float = 0.0
    searched: float = 1.0
    glance: Glance | None = None
    sides: bool = False

    def fit(self, training: Iterable[Tensor], network: Any) -> None:
        """Where images are aligned, a place that lights up in normal ones, such as the eye, must light up more."""
        self.state.clear()
        training = islice(training, _LIT)
        if self.glance:
            self.glance.fit(training := list(training))
        if not (self.map == "posterior" and getattr(network, "context", None) and network.spatial_channels):
            return
        places = network.context.values[:, -1:]
        doubts = (network.encode(images).posteriors["spatial"].doubt(self.wide_std) for images in training)
        lit = torch.cat([resize((doubt - self.offset).sigmoid(), places.shape[2:]) for doubt in doubts]).mean(0, True)
        lit = blur_evenly(lit + lit.flip(2), 1.0) + 1e-9
        self.searched = places.mean().item()
        self.state["lit"] = (lit / lit[places >= places.max() / 2].median()).clamp(min=1).log().cpu()

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        posteriors, features = network.encode(inputs)
        noise = {name: fixed_noise(q.mean) for name, q in posteriors.items()}
        decoded, likelihood, divergences = elbo_terms(network, posteriors, inputs, noise=noise)
        residual, size = network.expected(decoded) - inputs, inputs.shape[2:]
        whole = posteriors["vector" if "vector" in posteriors else "spatial"]
        kl = total(*divergences.values())

        if self.map == "posterior" and "spatial" in posteriors:
            evidence = self._doubt_map(inputs, network, posteriors["spatial"])
            anomaly = lesions = enlarge(evidence, size).sigmoid()
        else:
            evidence = error_map(residual)
            anomaly, lesions = enlarge(evidence, size), None
        looks = appearance(inputs, lesions) | (self.glance(inputs) if self.glance else {})
        local = peak_of(evidence, self.peak * self.searched)
        if lesions is not None:
            looks["local_by_size"] = local + (standing_out(inputs).flatten(1).mean(1) + 0.01).log()
        if self.sides:
            looks["local_one_sided"] = peak_of(one_sided(evidence, inputs), self.peak)
        return looks | {
            "elbo": likelihood - kl,
            "kl": kl,
            "log_kl": kl.log(),
            "incp_kl": total(whole.incp_kl(self.wide_std)),
            "doubt": whole.doubt(self.wide_std).flatten(1).mean(1),
            "latent_norm": total(whole.mean.square()).log(),
            "residuals": errors_by_scale(residual),
            "features": features,
            "local": local,
            "map": anomaly,
        }

    def restore(self, inputs: Tensor, network: VAE) -> Tensor:
        return network(inputs)

    def _doubt_map(self, inputs: Tensor, network: VAE, posterior: Posterior) -> Tensor:
        views = [posterior.doubt(self.wide_std)]
        for axis in self.flip_axes:
            mirrored = network.encode(inputs.flip(axis + 2)).posteriors["spatial"]
            views.append(mirrored.doubt(self.wide_std).flip(axis + 2))
        doubt = torch.stack(views).mean(0) - self.offset
        if network.context and "lit" in self.state:
            doubt = doubt + enlarge(network.context.log_prior() - self.state["lit"].to(doubt), doubt.shape[2:])
        return doubt
