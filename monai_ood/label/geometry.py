"""A study's grid as ITK reads it, which is where 3D Slicer shows it and draws on it.

Our readers may differ from ITK in which header they trust and in how they turn a picture. So the geometry is taken
from ITK, and the turn is found by comparing the voxels that the two have read.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from monai.data import MetaTensor

from monai_ood.data.formats.common import LPS_TO_RAS
from monai_ood.data.reading import read_mask
from monai_ood.errors import InputError

_COMPARED = 20_000  # voxels


class _Turn(NamedTuple):
    order: tuple[int, ...] = (0, 1, 2)
    flips: tuple[int, ...] = ()

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.flip(_stacked(values).transpose(self.order), self.flips)

    def undo(self, values: np.ndarray) -> np.ndarray:
        return np.flip(values, self.flips).transpose(np.argsort(self.order).tolist())


class ViewerGrid:
    """`image` is our reading of `file`. A format that ITK does not read keeps our geometry."""

    def __init__(self, file: Path, image: MetaTensor) -> None:
        self._image, self._turn, self._reference = image, _Turn(), itk_image(image)
        with suppress(RuntimeError):
            theirs = sitk.ReadImage(file)
            if turn := _best_turn(image.numpy()[0], _voxels(theirs)):
                self._turn, self._reference = turn, theirs

    def for_viewer(self, values: np.ndarray) -> sitk.Image:
        """From a map or a mask on our grid."""
        placed = sitk.GetImageFromArray(self._turn.apply(values).reshape(self._reference.GetSize()[::-1]), False)
        placed.CopyInformation(self._reference)
        return placed

    def from_viewer(self, label: Path) -> np.ndarray:
        """A label as booleans on our grid. A viewer may have cropped it, or stored its axes in another order."""
        try:
            read = sitk.ReadImage(label)
        except RuntimeError:
            return read_mask(label, self._image).numpy()
        outlined, size = _voxels(read) != 0, (*self._reference.GetSize(), 1)[:3]
        if min(size) > 1 or outlined.shape != size[::-1]:  # a picture's label need not say where it lies
            if read.GetDimension() != 3 or self._reference.GetDimension() != 3:
                raise InputError(f"{label}: the label has another size than its study")
            drawn = sitk.GetImageFromArray(outlined.astype(np.uint8), False)
            drawn.CopyInformation(read)
            placed = _voxels(sitk.Resample(drawn, self._reference, interpolator=sitk.sitkNearestNeighbor)) != 0
            if outlined.any() and not placed.any():
                raise InputError(f"{label}: the label lies outside its study")
            outlined = placed
        ours = self._turn.undo(outlined)
        return ours.T if self._image.ndim == 4 else ours[0]


def itk_image(image: MetaTensor) -> sitk.Image:
    """Our reading of a picture or a volume, with its own geometry."""
    values = image.numpy()
    voxels = values.T if values.ndim == 4 else np.moveaxis(values, 0, -1)
    made = sitk.GetImageFromArray(voxels if len(values) > 1 else voxels[..., 0], len(values) > 1)
    if values.ndim == 4 and image.meta["has_geometry"]:
        in_lps = np.linalg.solve(LPS_TO_RAS, image.affine.numpy())[:3]
        spacing = np.linalg.norm(in_lps[:, :3], axis=0)
        made.SetSpacing(spacing.tolist())
        made.SetDirection((in_lps[:, :3] / spacing).ravel().tolist())
        made.SetOrigin(in_lps[:, 3].tolist())
    return made


def _stacked(values: np.ndarray) -> np.ndarray:
    """A picture or a volume with its axes in the order of ITK's arrays: slices, rows, columns."""
    return values.T if values.ndim == 3 else values[None]


def _voxels(image: sitk.Image) -> np.ndarray:
    """Slices, rows and columns. Of several components, such as the layers of a segmentation, the highest."""
    values = sitk.GetArrayFromImage(image)
    values = values.max(-1) if values.ndim > image.GetDimension() else values
    return values[None] if values.ndim == 2 else values


def _best_turn(ours: np.ndarray, theirs: np.ndarray) -> _Turn | None:
    fitting = [turn for turn in _turns() if turn.apply(ours).shape == theirs.shape]
    places = np.unravel_index(np.random.default_rng(0).integers(theirs.size, size=_COMPARED), theirs.shape)

    def likeness(turn: _Turn) -> float:
        """One of the two may have inverted the grey values. Among equals, no turn at all comes first."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return round(abs(np.nan_to_num(np.corrcoef(turn.apply(ours)[places], theirs[places])[0, 1])), 6)

    return max(fitting, key=likeness, default=None)


def _turns() -> Iterator[_Turn]:
    for order in permutations(range(3)):
        yield from (_Turn(order, flips) for number in range(4) for flips in combinations(range(3), number))
