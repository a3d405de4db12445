"""Preprocessing for brain MRI in 3D."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.transforms.fields import sample_at
from monai_ood.transforms.heads import Heads, field_of_view
from monai_ood.transforms.intensity import centre_of
from monai_ood.transforms.orientation import Oriented
from monai_ood.transforms.preprocessing import Prepared
from monai_ood.transforms.registration import align
from monai_ood.transforms.resampling import Window

_COARSE = 3  # heads are aligned on a grid this many times coarser than the network's
_FINE = 2  # and interpolated from one this many times finer, where linear interpolation costs little sharpness
_MARGIN = 1.2  # room for a rotated head, relative to the network's grid


@dataclass
class HeadVolumes(Heads):
    """Normalises intensities and aligns each head rigidly with the mean of the training heads.

    `fit` chooses the grid that holds the training heads at their own resolution, as far as `voxels` allows.

    Args:
        voxels: about the most voxels that the network sees.
        spacing: their side, in mm.
        size: the grid along the right, anterior and superior axes.
        register: False only centres the head.
    """

    voxels: int = 360_000
    spacing: float | None = None
    size: Sequence[int] | None = None
    channels: int | None = None
    register: bool = True

    spatial_dims = 3
    levels = ("volume",)

    def fit(self, images: Sequence[MetaTensor]) -> None:
        self.fit_layout(images)
        heads = [self.upright(image, "RAS") for image in self.usable(images)]
        box = field_of_view(heads)
        finest = np.median([head.spacing.min() for head in heads])
        self.spacing = self.spacing or round(float(max(finest, (box.prod() / self.voxels) ** (1 / 3))), 3)
        self.size = self.size or [max(16, 8 * math.ceil(side / self.spacing / 8)) for side in box]
        if self.register:
            coarse = [self._window(head, _COARSE).take(head.values[:1]) for head in heads]
            template = torch.stack(coarse).mean(0)
            for _ in range(2):
                poses = [align(template[0], head[0], self._mm * _COARSE) for head in coarse]
                moved = [
                    _moved(head, pose, template.shape[1:], self._mm * _COARSE)
                    for head, pose in zip(coarse, poses, strict=True)
                ]
                template = torch.stack(moved).mean(0)
            self.state["template"] = template[0]

    def __call__(self, image: MetaTensor) -> Prepared:
        head = self.upright(image, "RAS")
        pose = np.eye(3, 4)
        if self.register:
            coarse = self._window(head, _COARSE).take(head.values[:1])
            pose = align(self.state["template"], coarse[0], self._mm * _COARSE)
        fine = self._window(head, 1 / _FINE).take(head.values, oversampling=_FINE)
        aligned = _moved(fine, pose, self._grid, self._mm, self._mm / _FINE).clamp_(min=0)

        window, undo = self._window(head, 1), head.undo
        inverse = np.column_stack([pose[:, :3].T, -pose[:, :3].T @ pose[:, 3]])
        return Prepared(
            aligned[None], lambda items: undo(window.put_back(_moved(items[0], inverse, self._padded(1), self._mm)))
        )

    @property
    def _mm(self) -> float:
        return self.spacing or 1.0

    @property
    def _grid(self) -> Sequence[int]:
        return self.size or ()

    def _padded(self, scale: float) -> list[int]:
        return [math.ceil(side * _MARGIN / scale) for side in self._grid]

    def _window(self, head: Oriented, scale: float) -> Window:
        """A grid about the head's centre, with voxels `scale` times the network's."""
        steps = (self._mm * scale / head.spacing).tolist()
        return Window(head.values.shape[1:], self._padded(scale), steps, centre_of(head.values))


def _moved(
    values: Tensor, pose: np.ndarray, size: Sequence[int], spacing: float, source_spacing: float | None = None
) -> Tensor:
    """`values` sampled on a centred grid of `size` and `spacing`, whose points `pose` carries into theirs."""
    half_widths = np.array(values.shape[1:])[:, None] * (source_spacing or spacing) / 2
    matrix = torch.from_numpy(pose / half_widths).float()
    axes = torch.meshgrid([(torch.arange(length) - (length - 1) / 2) * spacing for length in size], indexing="ij")
    positions = torch.addmm(matrix[:, 3:], matrix[:, :3], torch.stack(axes).flatten(1))
    return sample_at(values[None], positions.view(1, 3, *size), padding="zeros")[0]
