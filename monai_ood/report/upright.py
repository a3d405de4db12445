"""A picture or a volume laid out as it is shown: three axes, of which each plane drops one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from monai.data import MetaTensor
from nibabel import orientations

from monai_ood.report.pixels import sample_of, thinned
from monai_ood.transforms.preprocessing import without_repeated_channels

Point = tuple[int, ...]
_AXES = "IPL"  # so that no plane needs a flip: the head's top or front is up, and the patient's right is on the left
_PLANES = (("axial", "RLAP"), ("coronal", "RLSI"), ("sagittal", "APSI"))  # with the sides left, right, above, below
_UNPLACED = (("pages", ""), ("across the rows", ""), ("across the columns", ""))
_AS_STORED = np.array([[1, 1], [2, 1], [0, 1]])  # the last axis counts the pages
_DIMMEST_TISSUE = 0.2  # of the usual window


class Turn:
    """From the grid of an input to the layout that is shown."""

    def __init__(self, shape: tuple[int, ...], affine: np.ndarray | None = None) -> None:
        self._stored, self.has_geometry = (*shape, 1)[:3], affine is not None
        self._change, spacing = _AS_STORED, np.ones(3)
        if affine is not None:
            wanted = orientations.axcodes2ornt(tuple(_AXES))
            self._change = orientations.ornt_transform(orientations.io_orientation(affine), wanted).astype(int)
            spacing = np.linalg.norm(affine[:3, :3], axis=0)
        self._order = np.argsort(self._change[:, 0])
        self.spacing = spacing[self._order]

    def array(self, values: np.ndarray) -> np.ndarray:
        return orientations.apply_orientation(values.reshape(self._stored), self._change)

    def point(self, index: Point) -> Point:
        stored = (*index, 0)[:3]
        return tuple(int(stored[a] if self._change[a, 1] > 0 else self._stored[a] - 1 - stored[a]) for a in self._order)


@dataclass
class Upright:
    """`channels` are views of the input's own values. `white` is the value of white, where the file has one."""

    channels: list[np.ndarray]
    turn: Turn
    white: float | None = None

    @classmethod
    def of(cls, image: MetaTensor) -> Upright:
        placed = image.ndim == 4 and image.meta["has_geometry"]
        turn = Turn(tuple(image.shape[1:]), image.affine.numpy() if placed else None)
        channels = without_repeated_channels(image.as_tensor()).numpy()
        return cls([turn.array(channel) for channel in channels], turn, image.meta.get("white"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.channels[0].shape

    @property
    def is_flat(self) -> bool:
        return min(self.shape) == 1

    @property
    def in_colour(self) -> bool:
        return self.is_flat and len(self.channels) == 3

    @cached_property
    def axes(self) -> list[int]:
        """Those across which there is a plane to show. The one that the scanner has sliced comes first."""
        if self.is_flat:
            return [self.shape.index(1)]
        return sorted(range(3), key=lambda axis: -round(float(self.turn.spacing[axis] / self.turn.spacing.min())))

    def plane(self, axis: int) -> tuple[str, str]:
        """Its name, and the patient's sides at its edges."""
        return (_PLANES if self.turn.has_geometry else _UNPLACED)[axis]

    def usual_window(self, values: np.ndarray) -> tuple[float, float]:
        if self.in_colour and self.white:
            return 0.0, float(self.white)
        low, high = np.quantile(sample_of(values), [0.005, 0.998]).tolist()
        if self.is_flat and self.white == 255:  # one that is far too dark must look it
            return 0.0, max(high, self.white / 2)
        return (low, high) if high > low else (low, max(low + 1, float(values.max())))

    @cached_property
    def tissue_level(self) -> float:
        low, high = self.usual_window(self.channels[0])
        return low + _DIMMEST_TISSUE * (high - low)

    @cached_property
    def middle(self) -> Point:
        """Of the tissue."""
        tissue = np.argwhere((small := thinned(self.channels[0], 64)) > self.tissue_level)
        shares = (tissue.mean(0) + 0.5) / small.shape if len(tissue) and not self.is_flat else np.full(3, 0.5)
        return tuple((shares * self.shape).astype(int).tolist())
