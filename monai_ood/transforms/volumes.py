"""Preprocessing for any CT, MRI or PET."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor
from torch.nn import functional

from monai_ood.errors import InputError
from monai_ood.grids import enlarge, shrink
from monai_ood.support.console import say
from monai_ood.transforms.aligned import AlignedVolumes
from monai_ood.transforms.atlas import Grid, Placement, grid_points
from monai_ood.transforms.body_atlas import BodyAtlas
from monai_ood.transforms.intensity import foreground, normalise_mri, tissue_profiles
from monai_ood.transforms.orientation import Oriented, orient
from monai_ood.transforms.preprocessing import Prepared
from monai_ood.transforms.scans import field_of_view, quality_of
from monai_ood.transforms.units import fixed_scale, has_units, on_scale, sample_of, scale_of

_HEAD_MM = 210.0  # the side of a cube as large as a head's box
_PATCH_MM = 80.0
_MOST_VOXELS, _OF_AN_EXAMPLE = 12_000_000, 4_000_000  # larger scans are averaged down first
_QUALITY_SIDE = 256  # voxels about the centre
_FAR_WORSE = 2.0  # in the log of what a fit leaves unexplained
_SMALL, _FORM_CELLS = 48, 5


@dataclass
class Volumes(AlignedVolumes):
    """Derives spacing, grid, patch and intensities from the training scans. `fit` fills in whatever is None.

    Its other arguments are those of `AlignedVolumes`.

    Args:
        absolute: for each channel, or for all: whether its values have a unit, as in CT. They then get one fixed
            scale. Otherwise each scan's background becomes 0 and its typical tissue one half.
        window: the values that become 0 and 1 in absolute channels; by default common values get most of the range.
        patch: the side of a training patch, in voxels.
        zoom: what brings the anatomy to the size of a head, which the lengths of the atlas and of `Lesions` suit.
    """

    finest: float = 0.0
    absolute: bool | Sequence[bool] | None = None
    window: Sequence[float] | None = None
    patch: int | None = None
    zoom: float | None = None

    atlas_kind = BodyAtlas
    cut = 0.7  # a trunk has flat sides

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window is not None and not (np.shape(self.window) == (2,) and self.window[0] < self.window[1]):
            raise InputError(f"window must be a low and a high value, such as [-150, 250], not {self.window!r}")
        if self.patch is not None and (self.patch < 16 or self.patch % 8):
            raise InputError(f"patch must be a multiple of 8, and at least 16, not {self.patch!r}")

    def example(self, image: MetaTensor) -> MetaTensor:
        return _averaged(image, _OF_AN_EXAMPLE)

    def fit(self, images: Sequence[MetaTensor]) -> None:
        self.fit_layout(images)
        images = self.usable(images)
        self._fit_intensities([self.with_channels(image.as_tensor()) for image in images])
        bodies = [self._in_mm(image, "RAS") for image in images]
        # Thick slices are not blown up: the grid has about as many voxels as the scans.
        self.finest = self.finest or float(np.median([body.spacing.prod() ** (1 / 3) for body in bodies]))
        self.fit_grid(bodies, 1.05 * field_of_view(bodies, 1))
        self.zoom = self.zoom or round(_HEAD_MM / float(field_of_view(bodies, 0.5).prod()) ** (1 / 3), 3)
        self.patch = self.patch or super().patch_side(_PATCH_MM)
        bodies = [replace(body, spacing=body.spacing * self.zoom) for body in bodies]
        self.fit_alignment(bodies)
        if self.alignment == "atlas":
            self.state["extents"] = torch.from_numpy(np.median([_extents(body) for body in bodies], 0))
            self.state["usually_unlike"] = torch.tensor([_unlike(self._likeness(body)) for body in bodies]).median()
        self._say_plan()

    def __call__(self, image: MetaTensor) -> Prepared:
        shape, body = image.shape[1:], self.upright(_averaged(image, _MOST_VOXELS), "RAS")
        on_atlas = self.alignment == "atlas"
        prepared = self._on_the_atlas(body, self._file_measures(image)) if on_atlas else self._rigidly(body)

        def enlarged(maps: Tensor) -> Tensor:
            return enlarge(maps[None], shape)[0]

        to_small, unseen = prepared.to_input, prepared.unseen
        return replace(
            prepared, to_input=lambda items: enlarged(to_small(items)), unseen=unseen and (lambda: enlarged(unseen()))
        )

    def upright(self, image: MetaTensor, axes: str) -> Oriented:
        body = self._in_mm(image, axes)
        return replace(body, spacing=body.spacing * (self.zoom or 1))

    def pixel_mm(self) -> float:
        return super().pixel_mm() * (self.zoom or 1)

    def patch_side(self, mm: float) -> int:
        return self.patch or super().patch_side(mm)

    def evened(self, values: Tensor, shading: Tensor) -> Tensor:
        """The shading is the first channel's, and absolute values have none."""
        fixed = torch.tensor(self._absolute).view(-1, 1, 1, 1)
        return torch.where(fixed | fixed[0], values, values / shading)

    def own_measures(self, head: Oriented, coarse: Grid, placement: Placement) -> dict[str, Tensor]:
        """`turned` and `stretched` say how much better another pose fits, if about as well as normal scans do."""
        atlas, first = self._atlas, Grid(coarse.values[[0, -1]], coarse.mm)
        assert isinstance(atlas, BodyAtlas)
        unlike, small = _unlike(atlas.likeness(first, placement.affine)), _small(head)

        def gain(likeness: float) -> float:
            plausible = np.clip(_FAR_WORSE + self.state["usually_unlike"].item() - _unlike(likeness), 0, 1)
            return max(0, unlike - _unlike(likeness)) * plausible

        factors = self.state["extents"].numpy() / _extents(small)
        guesses = (factors, np.median(factors), np.array([*factors[:2], 1]))
        stretched = max(self._likeness(replace(small, spacing=small.spacing * own)) for own in guesses)
        measures = {
            "turned": gain(atlas.likeness_if_turned(first)),
            "stretched": gain(stretched) * min(1, np.abs(np.log(factors)).max() / 0.3) ** 2,
            "unlike": unlike,
            "blank": _blank(head.values[0]),
            "surplus": self._surplus(small, head, placement),
        }
        warp = placement.warp.values[None]
        form = shrink(warp * shrink(atlas.core[None, None], warp.shape[2:]), [_FORM_CELLS] * 3).flatten()
        return {name: torch.tensor([value], dtype=torch.float32) for name, value in measures.items()} | {"form": form}

    @property
    def _absolute(self) -> list[bool]:
        return list(self.absolute) if isinstance(self.absolute, Sequence) else []

    def _fit_intensities(self, volumes: Sequence[Tensor]) -> None:
        channels = list(zip(*([sample_of(channel) for channel in volume] for volume in volumes), strict=True))
        given = self.absolute if isinstance(self.absolute, Sequence) else [self.absolute] * len(channels)
        if len(given) != len(channels) or any(own not in (None, True, False) for own in given):
            raise InputError(f"absolute must be true or false, or a list of {len(channels)} of those")
        self.absolute = [
            self.window is not None or has_units(samples) if own is None else bool(own)
            for own, samples in zip(given, channels, strict=True)
        ]
        self.state["scales"] = torch.stack([fixed_scale(samples, self.window) for samples in channels])

    def _scaled(self, values: Tensor) -> Tensor:
        each = zip(values, self._absolute, self.state["scales"], strict=True)
        return torch.stack(
            [on_scale(own, knots) if fixed else normalise_mri(own[None])[0] for own, fixed, knots in each]
        )

    def _in_mm(self, image: MetaTensor, axes: str) -> Oriented:
        oriented = orient(self.with_channels(image.as_tensor()), self.affine_of(image), axes)
        return replace(oriented, values=self._scaled(oriented.values))

    def _file_measures(self, image: MetaTensor) -> dict[str, Tensor]:
        """Those that averaging would hide."""
        values = self.with_channels(image.as_tensor())
        starts = [max(0, (length - _QUALITY_SIDE) // 2) for length in values.shape[1:]]
        large = values[0].numel() > _QUALITY_SIDE**3
        middle = values[:, *(slice(start, start + _QUALITY_SIDE) for start in starts)] if large else values
        oriented = orient(middle, self.affine_of(image))
        measures = quality_of(self._scaled(oriented.values)[:, None], (oriented.spacing * (self.zoom or 1)).tolist())
        each = zip(values, self._absolute, self.state["scales"], strict=True)
        scales = [scale_of(sample_of(own), knots) for own, fixed, knots in each if fixed]
        return measures | ({"scale": torch.cat(scales)} if scales else {})

    def _coarse(self, head: Oriented) -> Grid:
        """A cell has its whole value or none. In a short stack, calling it half covered would spoil every fit."""
        grid = super()._coarse(head)
        grid.values[-1].round_()
        return grid

    def _likeness(self, body: Oriented) -> float:
        coarse = self._coarse(body)
        first = Grid(coarse.values[[0, -1]], coarse.mm)
        return self._atlas.likeness(first, self._atlas.first_guess(first))

    def _surplus(self, small: Oriented, body: Oriented, placement: Placement) -> float:
        """The share of its tissue that lies off the network's grid."""
        shape = torch.tensor(small.values.shape[1:]).view(3, 1, 1, 1)
        steps = torch.tensor(body.values.shape[1:]).view_as(shape) / shape
        voxels = (grid_points(small.values.shape[1:], 1) + shape / 2) * steps - 0.5
        points = self.on_the_grid(body, placement, voxels)
        off = (points.abs() > torch.tensor(self._grid).view_as(shape) * self.pixel_mm() / 2).any(0)
        tissue = foreground(small.values[0])
        return float((tissue * off).sum() / (tissue.sum() + 1e-6))

    def _say_plan(self) -> None:
        say(f"Spacing: {self.spacing:g} mm. Size: {'×'.join(map(str, self._grid))} voxels. Patch: {self.patch} voxels")
        for number, (fixed, knots) in enumerate(zip(self._absolute, self.state["scales"], strict=True), start=1):
            how = f"absolute, from {knots[0]:.4g} to {knots[-1]:.4g}" if fixed else "normalised in each scan"
            say(f"Intensities{f' of channel {number}' * (len(self._absolute) > 1)}: {how}")


def _averaged(image: MetaTensor, voxels: int) -> MetaTensor:
    """Over the same extent, in at most about so many voxels. The finest axes are averaged first."""
    shape, affine = np.array(image.shape[1:]), image.affine.numpy()
    if shape.prod() <= voxels:
        return image
    sides, size = shape * np.linalg.norm(affine[:3, :3], axis=0), shape
    step = (sides.prod() / voxels) ** (1 / 3)
    while (size := np.minimum(shape, np.ceil(sides / step)).astype(int)).prod() < voxels:
        step *= 0.97
    between = np.diag([*shape / size, 1])
    between[:3, 3] = (shape / size - 1) / 2
    # Not `shrink`, whose rounding would turn the one value that pads a scan into several.
    values = functional.adaptive_avg_pool3d(image.as_tensor(), size.tolist())
    return MetaTensor(values, meta=image.meta | {"affine": torch.from_numpy(affine @ between)})


def _unlike(likeness: float) -> float:
    return math.log(max(1e-3, 1 - likeness))


def _blank(values: Tensor) -> float:
    """The largest share of the planes along one axis that hold a single value."""
    others = [(1, 2), (0, 2), (0, 1)]
    return max((values.amax(axes) == values.amin(axes)).float().mean().item() for axes in others)


def _small(body: Oriented) -> Oriented:
    shape = body.values.shape[1:]
    size = [min(length, _SMALL) for length in shape]
    return replace(body, values=shrink(body.values[None, :1], size)[0], spacing=body.spacing * shape / size)


def _extents(body: Oriented) -> np.ndarray:
    """How far its tissue is spread along each axis."""
    spreads = []
    for areas, mm in zip(tissue_profiles(body.values[0]), body.spacing, strict=True):
        profile = areas.numpy() + 1e-6
        spreads.append(mm * np.sqrt(np.cov(np.arange(len(profile)), aweights=profile, ddof=0) + 1 / 12))
    return np.array(spreads)
