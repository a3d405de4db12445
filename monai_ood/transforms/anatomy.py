"""How a head compares with the atlas: its coverage, orientation, shading, contrast and shape."""

import itertools
import math

import torch
from torch import Tensor

from monai_ood.grids import coarser, shrink
from monai_ood.transforms.atlas import Atlas, Grid, Placement, grid_points
from monai_ood.transforms.intensity import centre_of, tissue_profiles

_SHAPE_MM = 10.0  # displacements are kept on a grid of about this
_LEVELS = torch.tensor([0.03, 0.15, 0.4, 0.7, 0.95])
_CUBE, _CUBE_MM = 20, 12.0
_PLAINLY_UPRIGHT = 0.6  # a head that is so much nearer to the atlas than any turn of it needs no fit to show that
CUT = 0.2  # a head that grows by this share of its widest section from one slice to the next has been cut there


def scanned_limits(values: Tensor, cut: float) -> list[tuple[float, float]]:
    """For each axis of (X, Y, Z), the planes at which the head ends abruptly, in voxels.

    Where it does not, there is no limit, wherever the grid ends: the air goes on. Within the grid, a step
    of `cut` counts as abrupt.
    """
    profiles = tissue_profiles(values)
    return [(_abrupt_start(areas, cut), len(areas) - 1 - _abrupt_start(areas.flip(0), cut)) for areas in profiles]


def _abrupt_start(areas: Tensor, cut: float) -> float:
    first = int(torch.nonzero(areas >= 0.02 * areas.max())[0])
    growth = areas[first : first + 2].diff(prepend=torch.zeros(1))
    start = first + int(growth.argmax())
    return start - 0.5 if growth.max() > (cut if start else CUT) * areas.max() else -math.inf


def anatomy(atlas: Atlas, placement: Placement, placed: Tensor) -> dict[str, Tensor]:
    """`placed` is the head on the atlas's grid.

    Returns:
        coverage: the share of the brain and its surroundings that the scan reaches.
        ramp, shading: the linear and the curved parts of its log brightness over the atlas's, per 80 mm.
        contrast: its mean brightness in each of five classes of the atlas's brightness.
        missing: the largest share of any neighbourhood in which tissue is expected and absent.
        warp: its displacement from the atlas in mm, after the best affine map.
        size: the logs of that map's stretch along each axis.
        watched: where the warp is to be trusted.
    """
    shading, covered = atlas.shading(placed, 2), placed[-1].clamp(0, 1)
    ramp = atlas.shading(placed, 1)
    even = placed[:-1] / atlas.field(ramp)
    usual = atlas.near * atlas.tissue * (atlas.covered > 0.95)
    mean = atlas.mean[0]
    absent = ((0.45 * mean - even[0]) / 0.05 + 0.5).clamp(0, 1) * (mean - 2 * atlas.spread[0] > 0.25)
    missing = atlas.smoothed(absent * covered * atlas.near, 8)
    grid = [max(3, side) for side in coarser(mean.shape, max(1, _SHAPE_MM / atlas.mm))]
    return {
        "coverage": 1 - ((1 - covered) * usual).sum()[None] / usual.sum().clamp(min=1),
        "ramp": ramp[1:],
        "shading": shading[4:],
        "contrast": _contrast(atlas, even, covered),
        "missing": shrink(missing[None, None], grid)[0],
        "warp": shrink(placement.warp.values[None], grid)[0],
        "size": placement.affine[:, :3].norm(dim=0).clamp(min=1e-3).log(),
        "watched": shrink((covered * atlas.core)[None, None], grid)[0],
    }


def _contrast(atlas: Atlas, even: Tensor, covered: Tensor) -> Tensor:
    means = []
    weights = (atlas.places * covered).flatten()
    for values, mean in zip(even, atlas.mean, strict=True):
        knots = mean[atlas.places >= 0.5 * atlas.places.max()].quantile(_LEVELS)
        classes = (mean.flatten()[:, None] - knots).abs().argmin(1)
        totals = torch.bincount(classes, weights, len(knots))
        means.append(torch.bincount(classes, weights * values.flatten(), len(knots)) / (totals + 1e-3))
    return torch.cat(means)


def turned(atlas: Atlas, head: Grid, placement: Placement) -> float:
    """How much better a head would fit if its axes were others. All are tried roughly, and the likeliest is fitted."""
    head = Grid(head.values[[0, -1]], head.mm)
    points = grid_points([_CUBE] * 3, _CUBE_MM)
    centre = (torch.tensor(centre_of(atlas.mean)) - (torch.tensor(atlas.mean.shape[1:]) - 1) / 2) * atlas.mm
    target = Grid(atlas.mean[:1], atlas.mm).blurred(_CUBE_MM / 3).at(points + centre[:, None, None, None])[0]
    cube = Grid(head.values[:1], head.mm).blurred(_CUBE_MM / 3).at(points)[0]
    # The atlas is its own mirror image, so the first axis need not be flipped.
    turns = list(itertools.product(itertools.permutations(range(3)), ([], [1], [2], [1, 2])))
    cubes = torch.stack([cube.permute(order).flip(flips) for order, flips in turns]).flatten(1)
    gaps = 1 - torch.cosine_similarity(cubes, target.flatten()[None])
    if gaps[0] < _PLAINLY_UPRIGHT * gaps[1:].min():
        return 0.0
    order, flips = turns[1 + int(gaps[1:].argmin())]
    matrix = torch.eye(3)[:, list(order)] * torch.tensor([-1 if axis in flips else 1 for axis in range(3)])
    other = torch.column_stack([matrix, -matrix @ centre])
    return max(0.0, atlas.likeness(head, other) - atlas.likeness(head, placement.affine))
