"""Kinds of evidence that a case is unusual, each measured as a surprise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import torch
from torch import Tensor

from monai_ood.parts import Part
from monai_ood.scores.appearance import APPEARANCE
from monai_ood.scores.gaussians import distances, fit_gaussians, held_out_distances
from monai_ood.scores.reference import Reference
from monai_ood.scores.statistics import Statistics
from monai_ood.scores.surprise import fence, fit_robust_surprise, fit_surprise, surprise
from monai_ood.transforms.fields import interpolation_blur

_ENOUGH_HELD_OUT, _FEW = 500, 50
_RUINED_FROM, _RUINED_SLOPE = 1.0, 2.0  # log-odds, at the least; and how fast surprise grows from there
_AFFORDABLE, _HOPELESS = 0.015, 0.5  # shares of the normal images that are taken for negatives


class Evidence(Part):
    weight: float  # its prior share of the false alarms, relative to the others
    reason: str | None = None  # for a flag that it raises; by default that of its place in the score
    says: str | None = None

    def applies(self, reference: Reference) -> bool:
        """False where it rests on something optional that this model lacks."""
        return True

    def fit(self, reference: Reference) -> None:
        self.rescale(self.normal_values(reference))

    def rescale(self, values: Tensor) -> None:
        """Learn how surprising a value is from those of normal cases."""
        self.state["surprise"] = fit_surprise(values)

    def normal_values(self, reference: Reference) -> Tensor:
        """Learn whatever `value` needs, and return its values on normal cases that it has not learned from."""
        return self.value(reference.held_out)

    def value(self, statistics: Statistics) -> Tensor:
        raise NotImplementedError

    def locate(self, statistics: Statistics) -> Tensor | None:
        """Where it lies, from 0 to 1 on any grid over the image, if the network's map does not show that."""
        return None

    def __call__(self, statistics: Statistics) -> Tensor:
        return surprise(self.value(statistics), self.state["surprise"])


@dataclass
class Large(Evidence):
    """One statistic, unusual when large."""

    name: str
    weight: float = 1.0

    def value(self, statistics: Statistics) -> Tensor:
        return statistics[self.name]


class _WhereGiven(Large):
    """Left out where the statistics lack it."""

    def applies(self, reference: Reference) -> bool:
        return self.name in reference.held_out


@dataclass
class OneSided(_WhereGiven):
    """The map's peak beside that of the other side, where the statistics have it."""

    name: str = "local_one_sided"


@dataclass
class Doubt(Large):
    """The log-odds that the vector latent is wide. Among few cases they can by chance be far too much alike."""

    name: str = "doubt"

    def rescale(self, values: Tensor) -> None:
        self.state["surprise"] = fit_surprise(values, _FEW / max(_FEW, len(values)) * 2)


@dataclass
class Peak(Large):
    """Log-odds, by default those of the map's peak, where the held-out cases may be too few to show their tail.

    Args:
        least_spread: the standard deviation that they are taken to have at least. Some healthy heads have findings.
        steeper: past the normal cases, surprise grows this much faster. Log-odds level off however clear a lesion is.
    """

    name: str = "local"
    least_spread: float = 1.6
    steeper: float = 1.0

    def rescale(self, values: Tensor) -> None:
        self.state["surprise"] = fit_robust_surprise(values, self.least_spread, self.steeper)


@dataclass
class Far(Peak):
    """One of the statistics that `WithFeatures` adds. One that needs abnormal examples is left out without them."""

    least_spread: float = 0.01
    says: str | None = None

    def applies(self, reference: Reference) -> bool:
        return self.name != "resemblance" or self.name in reference.held_out


@dataclass
class Ruined(_WhereGiven):
    """The verdict of a `Glance`. It takes few false alarms, and rises steeply once the normal cases are behind it."""

    name: str = "ruined"
    weight: float = 0.01
    says: str | None = "It is plainly not a normal image: part of it is missing, misplaced, inverted or noise."

    def rescale(self, values: Tensor) -> None:
        knots, slopes = fit_robust_surprise(values, 2.0)
        slopes[1] = _RUINED_SLOPE
        self.state["surprise"] = torch.stack([knots + (_RUINED_FROM - knots[1]).clamp(min=0), slopes])


@dataclass
class Inverted(_WhereGiven):
    """The verdict of a `Polarity`. Of its weight it takes only as much as it needs to find nearly all negatives."""

    name: str = "inverted"
    weight: float = 7.0
    says: str | None = "Its tones seem inverted, as in a negative."

    def rescale(self, values: Tensor) -> None:
        super().rescale(values)
        # A negative gets its image's value with the other sign, so the normal cases show how negatives would fare.
        mistaken = (values > -values.quantile(0.96)).float().mean()
        self.state["needed"] = torch.where(mistaken < _HOPELESS, mistaken / _AFFORDABLE, 0).clamp(0.02, 1)

    def __call__(self, statistics: Statistics) -> Tensor:
        return super().__call__(statistics) + self.state["needed"].log()


@dataclass
class Anywhere(Evidence):
    """The map's peak. Its weight is for every `area` pixels: a larger image has more places to be wrong.

    A few cases cannot show how far normal peaks reach, and the smallest objects among them would set the threshold. The
    peak is then judged by the object's size, on a fixed scale that steepens as that of `Peak` does.
    """

    area: int = 2000
    weight: float = 1.0

    def rescale(self, values: Tensor) -> None:
        fixed = "by_size" in self.state
        self.state["surprise"] = fit_robust_surprise(values.median()[None], 2.0, 3.0) if fixed else fit_surprise(values)

    def fit(self, reference: Reference) -> None:
        if "local_by_size" in reference.held_out and len(reference.held_out["local"]) < _ENOUGH_HELD_OUT / 2:
            self.state["by_size"] = torch.tensor(True)
        super().fit(reference)
        sizes = reference.over_held_out(lambda images: {"area": torch.ones_like(images[:, 0]).flatten(1).sum(1)})
        self.state["places"] = sizes["area"][0] / self.area

    def value(self, statistics: Statistics) -> Tensor:
        return statistics["local_by_size" if "by_size" in self.state else "local"]

    def __call__(self, statistics: Statistics) -> Tensor:
        return super().__call__(statistics) + self.state["places"].log()


@dataclass
class Atypical(Evidence):
    """Several statistics, unusual in any direction: their distance under a Gaussian, as in DoSE.

    Where held-out cases are few, the training cases inform the Gaussian too. What counts as a surprising distance is
    still judged on held-out cases, unless the statistics need no network.

    Args:
        ridge: shrinkage of the correlations; by default it is estimated.
        allow_resampling: for appearance in 3D. A volume that has been interpolated once, as any reformatting does,
            counts as typical.
    """

    names: Sequence[str]
    weight: float = 1.0
    ridge: float | None = None
    allow_resampling: bool = False

    def normal_values(self, reference: Reference) -> Tensor:
        rows, variants = self._rows(reference.held_out), []
        unseen = len(rows)
        if set(self.names) <= set(APPEARANCE):
            rows = torch.cat([self._rows(reference.training_appearance()), rows])
            unseen = len(rows)
        elif unseen < _ENOUGH_HELD_OUT:
            rows = torch.cat([self._rows(reference.training), rows])
        if self.allow_resampling:
            blurs = [partial(interpolation_blur, axes=axes) for n in (2, 3) for axes in combinations(range(3), n)]
            variants = [self._rows(reference.training_appearance(blur)) for blur in blurs]

        values = held_out_distances([rows, *variants], self.ridge)
        self.state.update(fit_gaussians([rows[values <= fence(values)], *variants], self.ridge))
        return values[-unseen:]

    def value(self, statistics: Statistics) -> Tensor:
        return distances(self._rows(statistics), self.state).amin(1)

    def _rows(self, statistics: Statistics) -> Tensor:
        return torch.column_stack([statistics[name] for name in self.names])
