"""One axis order for every image, whatever order its file has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from monai.data import MetaTensor
from nibabel import orientations
from torch import Tensor

from monai_ood.transforms.intensity import centre_of

# The axes of a picture as radiologists view it: slices go up, rows to the back, columns to the patient's left.
VIEW = "SPL"


@dataclass
class Oriented:
    values: Tensor
    spacing: np.ndarray
    undo: Callable[[Tensor], Tensor]

    @cached_property
    def centre(self) -> list[float]:
        """Of the tissue, in voxels, where the values are normalised."""
        return centre_of(self.values)


def orient(values: Tensor, affine: np.ndarray, axes: str = "RAS") -> Oriented:
    """Permute and flip (channels, I, J, K) so that the axes point as nearly as they can to `axes`."""
    change = orientations.ornt_transform(orientations.io_orientation(affine), orientations.axcodes2ornt(tuple(axes)))
    flips = [axis + 1 for axis in range(3) if change[axis, 1] < 0]
    targets, order = change[:, 0].astype(int), np.argsort(change[:, 0])
    # Rounded, because containers store the same spacing with different precision.
    spacing = np.linalg.norm(affine[:3, :3], axis=0)[order].round(4)
    oriented = values.flip(flips).permute(0, *(order + 1)).contiguous()
    return Oriented(oriented, spacing, lambda back: back.permute(0, *(targets + 1)).flip(flips))


def as_picture(image: MetaTensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """(channels, rows, columns) of a picture or a one-slice volume, and the way back to its own axes."""
    values = image.as_tensor()
    if values.ndim == 3:
        return values, lambda back: back
    oriented = orient(values, image.affine.numpy(), VIEW)
    thin = 1 + oriented.values.shape[1:].index(1)
    flips = [] if thin == 1 else [1]  # in coronal and sagittal pictures, up is the first row
    return oriented.values.squeeze(thin).flip(flips), lambda back: oriented.undo(back.flip(flips).unsqueeze(thin))


def canonical(image: MetaTensor) -> Tensor:
    """The same values for the same image in any container and orientation."""
    if image.ndim == 4 and min(image.shape[1:]) > 1:
        return orient(image.as_tensor(), image.affine.numpy()).values
    return as_picture(image)[0] if image.ndim > 2 else torch.as_tensor(image.array)
