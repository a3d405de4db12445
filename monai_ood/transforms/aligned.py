"""Laying volumes over each other, on one grid."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.errors import InputError
from monai_ood.grids import enlarge
from monai_ood.transforms.anatomy import CUT, anatomy, scanned_limits
from monai_ood.transforms.atlas import Atlas, Grid, Placement, grid_points, moved
from monai_ood.transforms.beyond import beyond
from monai_ood.transforms.orientation import Oriented
from monai_ood.transforms.preprocessing import Prepared
from monai_ood.transforms.registration import align
from monai_ood.transforms.resampling import Window
from monai_ood.transforms.scans import Scans

_ATLAS_MM = 4.0  # the atlas is no finer than this, and no finer than half the network's grid
_COARSE = 3  # heads are aligned rigidly on a grid this many times coarser than the network's
_FINE = 2  # and interpolated from one this many times finer, where linear interpolation costs little sharpness
_MARGIN = 1.2  # room for a rotated head, relative to the network's grid
_ATLAS_STATE = ("mean", "spread", "covered")
_ALIGNMENTS = ("atlas", "rigid", "centre")


@dataclass
class AlignedVolumes(Scans):
    """Lays a scan over an atlas of the training scans. The code calls a scan's anatomy a head, whatever it is.

    `fit` chooses the grid that holds the training scans at their own resolution, as far as `voxels` and `finest` allow.

    Args:
        voxels: about the most voxels that the network sees: by default 3.5 million with the atlas, which lets it
            train on patches, and otherwise 360,000.
        finest: their smallest side, in mm.
        spacing: their side, in mm.
        size: the grid along the right, anterior and superior axes.
        alignment: "atlas" stretches the scan to fit the atlas and evens out its shading; how far it had to is among
            the measures. "rigid" only turns and shifts it, and "centre" only shifts it, so that a method that reads no
            measures still sees those differences.
        measures: the shape of each measure. They are taken only with the atlas.
    """

    voxels: int | None = None
    finest: float = 1.5
    spacing: float | None = None
    size: Sequence[int] | None = None
    channels: int | None = None
    alignment: str = "rigid"
    measures: Mapping[str, Sequence[int]] | None = None

    spatial_dims = 3
    levels = ("volume",)
    atlas_kind: ClassVar[type[Atlas]] = Atlas
    cut: ClassVar[float] = CUT

    def __post_init__(self) -> None:
        if self.alignment not in _ALIGNMENTS:
            raise InputError(f"alignment must be one of {', '.join(_ALIGNMENTS)}, not {self.alignment!r}")

    def fit_grid(self, heads: Sequence[Oriented], box: np.ndarray) -> None:
        finest = max(self.finest, np.median([head.spacing.min() for head in heads]))
        self.voxels = self.voxels or (3_500_000 if self.alignment == "atlas" else 360_000)
        self.spacing = self.spacing or round(float(max(finest, (box.prod() / self.voxels) ** (1 / 3))), 3)
        self.size = self.size or [max(16, 8 * math.ceil(side / self.spacing / 8)) for side in box]

    def fit_alignment(self, heads: Sequence[Oriented]) -> None:
        if self.alignment == "rigid":
            self._fit_template(heads)
        elif self.alignment == "atlas":
            self._fit_atlas(heads)

    def __call__(self, image: MetaTensor) -> Prepared:
        head = self.upright(image, "RAS")
        return self._on_the_atlas(head, {}) if self.alignment == "atlas" else self._rigidly(head)

    def pixel_mm(self) -> float:
        return self.spacing or 1.0

    def context(self) -> Tensor | None:
        if self.alignment != "atlas":
            return None
        return torch.cat([self._atlas.mean, self._atlas.spread, self._atlas.places[None]])

    def own_measures(self, head: Oriented, coarse: Grid, placement: Placement) -> dict[str, Tensor]:
        """Beside those of `anatomy`. `coarse` is the head as the atlas has placed it."""
        raise NotImplementedError

    def evened(self, values: Tensor, shading: Tensor) -> Tensor:
        return values.div_(shading)

    def on_the_grid(self, head: Oriented, placement: Placement, voxels: Tensor) -> Tensor:
        """Where these voxels of a head, shaped (3, ...), come to lie: in mm from the grid's centre."""
        return moved(_inverse(placement.affine), self._window(head, 1).offsets(voxels) * self.pixel_mm())

    def _fit_atlas(self, heads: Sequence[Oriented]) -> None:
        size = [round(side / self._atlas_scale) for side in self._grid]
        self._atlas = self.atlas_kind.of([self._coarse(head) for head in heads], size)
        self.state.update({name: getattr(self._atlas, name) for name in _ATLAS_STATE})

    @cached_property
    def _atlas(self) -> Atlas:
        learned = {name: self.state[name] for name in _ATLAS_STATE}
        return self.atlas_kind(**learned, mm=self.pixel_mm() * self._atlas_scale)

    @property
    def _atlas_scale(self) -> float:
        """In network voxels; a whole number of them lie along every 8 of those."""
        return 8 / min(4, max(1, math.floor(8 * self.pixel_mm() / _ATLAS_MM + 0.1)))

    def _coarse(self, head: Oriented) -> Grid:
        window = self._window(head, self._atlas_scale)
        covered = window.covering(scanned_limits(head.values[0], self.cut))
        return Grid(
            torch.cat([window.take(head.values).clamp(min=0), covered[None]]), self.pixel_mm() * self._atlas_scale
        )

    def _on_the_atlas(self, head: Oriented, measures: dict[str, Tensor]) -> Prepared:
        atlas, mm, coarse = self._atlas, self.pixel_mm(), self._coarse(head)
        placement = atlas.place(coarse)
        placed = coarse.at(placement.in_head(atlas.mean.shape[1:], atlas.mm))
        measures = measures | self.own_measures(head, coarse, placement) | anatomy(atlas, placement, placed)
        outside = beyond(head, lambda voxels: atlas.may_hold_tissue(self.on_the_grid(head, placement, voxels)))
        measures["beyond"] = outside.size

        # Not the warp: it would squeeze a lesion until it looked normal.
        field = atlas.field(atlas.shading(placed, 2))
        about_it = Grid(self._window(head, 1).take(head.values), mm)
        values = about_it.at(moved(placement.affine, grid_points(self._grid, mm))).clamp_(min=0)
        values = self.evened(values, enlarge(field[None, None], self._grid)[0])
        return Prepared(self.packed(values[None], measures), self._way_back(head, placement.affine), outside.map)

    def _fit_template(self, heads: Sequence[Oriented]) -> None:
        mm = self.pixel_mm() * _COARSE
        coarse = [Grid(self._window(head, _COARSE).take(head.values[:1]), mm) for head in heads]
        template = torch.stack([head.values[0] for head in coarse]).mean(0)
        points = grid_points(template.shape, mm)
        for _ in range(2):
            turned = [head.at(moved(align(template, head.values[0], mm), points))[0] for head in coarse]
            template = torch.stack(turned).mean(0)
        self.state["template"] = template

    def _rigidly(self, head: Oriented) -> Prepared:
        pose, mm = torch.eye(3, 4), self.pixel_mm()
        if self.alignment == "rigid":
            pose = align(self.state["template"], self._window(head, _COARSE).take(head.values[:1])[0], mm * _COARSE)
        fine = Grid(self._window(head, 1 / _FINE).take(head.values, oversampling=_FINE), mm / _FINE)
        aligned = fine.at(moved(pose, grid_points(self._grid, mm))).clamp_(min=0)
        return Prepared(aligned[None], self._way_back(head, pose))

    def _way_back(self, head: Oriented, affine: Tensor) -> Callable[[Tensor], Tensor]:
        window, undo, padded, mm = self._window(head, 1), head.undo, self._padded(1), self.pixel_mm()
        inverse = _inverse(affine)
        return lambda items: undo(window.put_back(Grid(items[0], mm).at(moved(inverse, grid_points(padded, mm)))))

    @property
    def _grid(self) -> Sequence[int]:
        return self.size or ()

    def _padded(self, scale: float) -> list[int]:
        return [math.ceil(side * _MARGIN / scale) for side in self._grid]

    def _window(self, head: Oriented, scale: float) -> Window:
        """A grid about the head's centre, with voxels `scale` times the network's."""
        steps = (self.pixel_mm() * scale / head.spacing).tolist()
        centre = np.array(head.centre)
        if self.alignment == "atlas":  # a file that has the network's spacing then needs one interpolation less
            half = (np.array(self._padded(1)) - 1) / 2
            centre = (centre - half).round() + half
        return Window(head.values.shape[1:], self._padded(scale), steps, centre.tolist())


def _inverse(affine: Tensor) -> Tensor:
    matrix = torch.linalg.pinv(affine[:, :3])
    return torch.column_stack([matrix, -matrix @ affine[:, 3]])
