"""What normal heads look like at each place, and how to lay another head over them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from monai_ood.grids import coarser, enlarge, shrink
from monai_ood.transforms.fields import blur_evenly, sample_at
from monai_ood.transforms.intensity import foreground

_ARM = 80.0  # mm; positions are divided by it, so that linear terms and offsets are of one size
_AFFINE_STAGES = ((12.0, 6), (6.0, 6), (2.0, 5))  # blur in mm, and steps
_WARP_STAGES = ((3.5, 7.0, 7), (0.0, 5.0, 7))  # blur of the images and of the forces in mm, and steps
_STIFFNESS_MM = 2.4
_REACH_MM = 35.0  # from the heart of the brain to its surface
_LEEWAY_MM = 4.0
_MOST_POINTS = 20_000  # that an affine map or a shading field is fitted on
_MANY_POINTS = 1_000_000


class Grid(NamedTuple):
    """Values shaped (channels, X, Y, Z), `mm` apart, with the origin at their centre."""

    values: Tensor
    mm: float

    def at(self, points: Tensor) -> Tensor:
        """Interpolated at `points`, shaped (3, ...), in mm. Outside is 0."""
        half_widths = torch.tensor(self.values.shape[1:])[:, None] * self.mm / 2
        # Sampling gives each core whole cases, so many points are dealt out among copies of the one.
        hands = math.gcd(points[0].numel(), torch.get_num_threads()) if points[0].numel() > _MANY_POINTS else 1
        positions = (points.flatten(1) / half_widths).view(3, hands, 1, 1, -1).transpose(0, 1)
        sampled = sample_at(self.values.expand(hands, *self.values.shape), positions, "zeros")
        return sampled.transpose(0, 1).reshape(-1, *points.shape[1:])

    def blurred(self, mm: float) -> Grid:
        return Grid(blur_evenly(self.values[None], mm / self.mm)[0], self.mm) if mm else self


def grid_points(size: Sequence[int], mm: float) -> Tensor:
    return torch.stack(torch.meshgrid([(torch.arange(side) - (side - 1) / 2) * mm for side in size], indexing="ij"))


def moved(affine: Tensor, points: Tensor) -> Tensor:
    return torch.addmm(affine[:, 3:], affine[:, :3], points.flatten(1)).view_as(points)


class Placement(NamedTuple):
    """The atlas's point x lies at affine(x + warp(x)) in a head."""

    affine: Tensor
    warp: Grid

    def in_head(self, size: Sequence[int], mm: float) -> Tensor:
        """Where the points of a grid over the atlas lie."""
        return moved(self.affine, grid_points(size, mm) + enlarge(self.warp.values[None], size)[0])


@dataclass(eq=False)
class Atlas:
    """Mirror-symmetric, on a grid of `mm`. A head is a `Grid` of its channels and, last, where the scan covers it.

    Args:
        mean, spread: of the normal heads, shaped (channels, X, Y, Z). Heads are placed by the first channel.
        covered: the share of their scans that reach each place.
    """

    mean: Tensor
    spread: Tensor
    covered: Tensor
    mm: float

    mirrored: ClassVar[bool] = True
    # Holds an affine map to its start, the more the worse it fits. Where scans agree little, it would follow chance.
    caution: ClassVar[float] = 0.0

    @classmethod
    def of(cls, heads: Sequence[Grid], size: Sequence[int]) -> Atlas:
        """Average the heads, place each on the average, and repeat."""
        mm = heads[0].mm
        atlas = cls._averaged([head.at(grid_points(size, mm)) for head in heads], mm)
        for deform in (False, False, True):
            placements = [atlas.place(head, deform) for head in heads]
            usual = torch.stack([placement.warp.values for placement in placements]).mean(0)
            placed = []
            for head, (affine, warp) in zip(heads, placements, strict=True):
                values = head.at(Placement(affine, Grid(warp.values - usual, warp.mm)).in_head(size, mm))
                placed.append(torch.cat([values[:-1] / atlas.field(atlas.shading(values, 1)), values[-1:]]))
            atlas = cls._averaged(placed, mm)
        return atlas

    @classmethod
    def _averaged(cls, placed: list[Tensor], mm: float) -> Atlas:
        heads = torch.stack([*placed, *(head.flip(1) for head in placed if cls.mirrored)])
        values, covered = heads[:, :-1], heads[:, -1:].clamp(0, 1)
        weights = covered / (covered.sum(0) + 0.1)
        mean = (values * weights).sum(0)
        return cls(mean, ((values - mean).square() * weights).sum(0).sqrt(), covered.mean(0)[0], mm)

    @cached_property
    def points(self) -> Tensor:
        return grid_points(self.mean.shape[1:], self.mm)

    @cached_property
    def tissue(self) -> Tensor:
        return foreground(self.mean[0])

    @cached_property
    def inside(self) -> Tensor:
        """1 deep in the head, and falling off towards the air."""
        return self.smoothed(self.tissue, 6)

    @cached_property
    def agreement(self) -> Tensor:
        """From 0 to 1: how alike normal heads are around each place. The brain is high, the face and neck are low."""
        level, variance, share = (
            self.smoothed(values * self.tissue, 8) for values in (self.mean[0], self.spread[0] ** 2 + 1e-4, 1)
        )
        ratio = level.square() / (variance * share + 1e-6) * self.covered
        deep = ratio[self.inside >= 0.9 * self.inside.max()]
        return (ratio / deep.quantile(0.6).clamp(min=1e-6)).clamp(max=1)

    @cached_property
    def places(self) -> Tensor:
        """From 0 to 1: where findings are looked for. That is in and around the largest region of agreement."""
        # Smoothing cuts thin bridges, lest the muscles of the neck join the brain.
        alike = self.smoothed(self.agreement**3 * self.inside**2, 10)
        regions, _ = ndimage.label(alike >= 0.8 * alike.max())
        heart = regions == np.bincount(regions[regions > 0]).argmax()
        # What the heart encloses belongs to it: the ventricles vary much, and many lesions lie beside them.
        enclosed = (self.smoothed(torch.from_numpy(heart).float(), 15) / 0.3).clamp(max=1) ** 4
        within = torch.from_numpy(_REACH_MM - ndimage.distance_transform_edt(~heart, self.mm)).float() / 10
        steady = torch.maximum((self.agreement / 0.45).clamp(max=1) ** 3 * self.tissue, enclosed * self.inside**2)
        return steady * within.clamp(0, 1)

    @cached_property
    def near(self) -> Tensor:
        """`places` with their surroundings: in a whole head, the brain and the skull."""
        return (4 * self.smoothed(self.places, 5)).clamp(max=1)

    @cached_property
    def core(self) -> Tensor:
        """`places` without their rim, where the skull base and the orbits pull on a warp."""
        smooth = self.smoothed(self.places, 9)
        return (smooth / smooth.max()) ** 4

    def may_hold_tissue(self, points: Tensor) -> Tensor:
        """In and just around normal heads, and wherever their scans did not reach. `points` may lie off the grid."""
        limits = self.points[:, -1:, -1:, -1:]
        return Grid(self._around[None], self.mm).at(points.clamp(-limits, limits))[0] > 0.5

    @cached_property
    def _around(self) -> Tensor:
        ever = (self.mean[0] + 2 * self.spread[0] > 0.2) | (self.covered < 0.5)
        return torch.from_numpy(ndimage.distance_transform_edt(~ever.numpy(), self.mm) <= _LEEWAY_MM).float()

    def smoothed(self, values: Tensor, mm: float) -> Tensor:
        return Grid(values[None], self.mm).blurred(mm).values[0]

    def place(self, head: Grid, deform: bool = True) -> Placement:
        head = Grid(head.values[[0, -1]], head.mm)
        affine, _ = self.fit_affine(head, self.first_guess(head))
        still = Placement(affine, Grid(torch.zeros(3, *coarser(self.mean.shape[1:], 2)), 2 * self.mm))
        return self._fit_warp(head, still) if deform else still

    def first_guess(self, head: Grid) -> Tensor:
        return torch.eye(3, 4)

    def likeness(self, head: Grid, start: Tensor) -> float:
        """The correlation that a short fit reaches. Stretching can make the wrong thing fit, so it has a price."""
        affine, correlation = self.fit_affine(head, start, 2)
        return correlation - 3 * float(torch.linalg.svdvals(affine[:, :3]).clamp(min=1e-3).log().var())

    def fit_affine(self, head: Grid, affine: Tensor, stages: int = len(_AFFINE_STAGES)) -> tuple[Tensor, float]:
        """By Gauss–Newton steps, beside a ramp of brightness. Also gives the correlation that was reached."""
        chosen, trust = self._anchors
        points = self.points.flatten(1)[:, chosen]
        terms = torch.cat([points / _ARM, torch.ones_like(points[:1])])
        held, gone = torch.tensor([1, 1, 1, 0.2] * 3 + [0] * 4), torch.zeros(16)
        for (width, steps), (target, slopes) in zip(_AFFINE_STAGES[:stages], self._targets, strict=False):
            soft = head.blurred(width).values
            source = Grid(torch.stack([soft[0] / soft[-1].clamp(min=0.3), head.values[-1]]), head.mm)
            jacobian, ramp = torch.cat([(slopes[:, None] * terms).flatten(0, 1), target * terms]), torch.zeros(4)
            for _ in range(steps):
                values, covered = source.at(moved(affine, points))
                errors = target - values / (ramp @ terms).clamp(-2, 2).exp()
                weights = trust * covered.square().square_() / (1 + (errors / 0.1) ** 2)
                weighted, pull = jacobian * weights, self.caution * (weights @ errors.square()) * held
                normal = weighted @ jacobian.T
                damped = normal + torch.diag(0.01 * normal.diag() + 1e-4 + pull)
                step = torch.linalg.solve(damped, weighted @ errors - pull * gone)
                # What is no head at all must not be stretched without end.
                change = step[:12].view(3, 4).clamp(-8, 8) / torch.tensor([_ARM] * 3 + [1])
                affine, ramp = affine + affine[:, :3] @ change, ramp - step[12:]
                gone = gone + step.clamp(-8, 8)
        (one, both), (_, other) = torch.stack([target, values]).cov(correction=0, aweights=trust * covered + 1e-6)
        return affine, float(both / (one * other + 1e-12).sqrt())

    def _fit_warp(self, head: Grid, placement: Placement) -> Placement:
        """Thirion's demons, with each force divided by the strength of the edges around it."""
        size, warp = self.mean.shape[1:], placement.warp
        field = self.field(self.shading(head.at(placement.in_head(size, self.mm)), 2))
        for width, reach, steps in _WARP_STAGES:
            source = Grid(torch.cat([Grid(head.values[:1], head.mm).blurred(width).values, head.values[1:]]), head.mm)
            target = self.smoothed(self.mean[0], width)
            for _ in range(steps):
                values, covered = source.at(Placement(placement.affine, warp).in_head(size, self.mm))
                errors = target - values / field
                slopes = torch.stack(torch.gradient(target - errors / 2, spacing=self.mm))
                weights = covered.square().square_() / (1 + (errors / 0.25) ** 2)
                sums = torch.cat([slopes * errors, slopes.square().sum(0, keepdim=True)]) * weights
                forces = Grid(shrink(sums[None], warp.values.shape[1:])[0], warp.mm).blurred(reach).values
                warp = Grid(warp.values + 1.8 * forces[:3] / (forces[3] + 1e-5), warp.mm).blurred(_STIFFNESS_MM)
        return Placement(placement.affine, warp)

    def shading(self, placed: Tensor, degree: int) -> Tensor:
        """The polynomial that is the log of a placed head's brightness over the atlas's. Lesions are outvoted."""
        chosen, precision = self._even_tissue
        terms = _monomials(self.points.flatten(1)[:, chosen], degree)
        values, covered = placed[[0, -1]].flatten(1)[:, chosen]
        ratios = ((values + 0.01) / (self.mean[0].flatten()[chosen] + 0.01)).clamp(min=0.05).log()
        errors, precision = ratios - ratios.median(), precision * covered.clamp(0, 1)
        for _ in range(4):
            weighted = terms * (precision / (1 + errors.square() * precision / 2))
            coefficients = torch.linalg.solve(weighted @ terms.T + torch.eye(len(terms)), weighted @ ratios)
            errors = ratios - coefficients @ terms
        return coefficients

    def field(self, coefficients: Tensor) -> Tensor:
        """The factor that `shading` of degree 1 or 2 describes."""
        logs = coefficients @ self._terms[: len(coefficients)]
        return logs.clamp(-1.5, 1.5).exp().view_as(self.tissue)

    @cached_property
    def _terms(self) -> Tensor:
        return _monomials(self.points.flatten(1), 2)

    @cached_property
    def _anchors(self) -> tuple[Tensor, Tensor]:
        return _heaviest(self.agreement**2 * (3 * self.inside).clamp(max=1))

    @cached_property
    def _even_tissue(self) -> tuple[Tensor, Tensor]:
        return _heaviest(self.tissue * self.agreement * (self.inside * self.mean[0] / (self.spread[0] + 0.05)) ** 2)

    @cached_property
    def _targets(self) -> list[tuple[Tensor, Tensor]]:
        """The mean and its gradient at the anchors, for each stage."""
        chosen, means = self._anchors[0], [self.smoothed(self.mean[0], width) for width, _ in _AFFINE_STAGES]
        gradients = [torch.stack(torch.gradient(mean, spacing=self.mm)).flatten(1) for mean in means]
        return [(mean.flatten()[chosen], slopes[:, chosen]) for mean, slopes in zip(means, gradients, strict=True)]


def _heaviest(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Flat indices of an even sample of the places that have any weight, and their weights."""
    chosen = torch.nonzero(weights.flatten() >= 0.01 * weights.max())[:, 0]
    chosen = chosen[:: 1 + len(chosen) // _MOST_POINTS]
    return chosen, weights.flatten()[chosen]


def _monomials(points: Tensor, degree: int) -> Tensor:
    """1, x, y, z, x², xy and so on."""
    factors = (axes for order in range(degree + 1) for axes in itertools.combinations_with_replacement(range(3), order))
    return torch.stack([(points[list(axes)] / _ARM).prod(0) for axes in factors])
