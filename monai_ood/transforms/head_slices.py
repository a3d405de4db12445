"""Preprocessing for brain MRI in 2D: single slices, or volumes slice by slice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.grids import resize
from monai_ood.transforms.beyond import beyond
from monai_ood.transforms.fields import blur_evenly
from monai_ood.transforms.heads import Heads
from monai_ood.transforms.intensity import TISSUE, centre_of, foreground, normalise_mri
from monai_ood.transforms.orientation import VIEW, as_picture
from monai_ood.transforms.preprocessing import Prepared
from monai_ood.transforms.resampling import Window
from monai_ood.transforms.scans import field_of_view, quality_of
from monai_ood.transforms.skull import skull_share

_LEAST_SNR, _LEAST_STRUCTURE = 5.0, 0.4
_MOST_BORDER = 0.25  # the share of a picture's border that a head may fill
_PICTURE_MM = 240.0  # a picture states no size; this is the usual field of view for a head


@dataclass
class HeadSlices(Heads):
    """Normalises intensities and gives square slices. `fit` fills in whatever is None.

    A picture is padded to a square and resized. A volume is cut into axial slices, centred on the head.

    Args:
        size: the side of a slice, in pixels; by default that of the data, up to `largest_size`.
        width: the side of a volume's slice, in mm.
        thickness: thinner slices are merged to this many mm.
        measures: the shape of each measure of quality, which is taken on the file's own slices. Empty takes none.
    """

    size: int | None = None
    largest_size: int = 128
    channels: int | None = None
    width: float | None = None
    thickness: float = 3.0
    measures: Mapping[str, Sequence[int]] | None = None

    spatial_dims = 2
    levels = ("picture", "volume")

    def fit(self, images: Sequence[MetaTensor]) -> None:
        self.fit_layout(images)
        heads = [self.upright(image, VIEW) for image in self.usable(images) if self.level(image) == "volume"]
        if heads:
            self.width = self.width or float(1.15 * field_of_view(heads)[1:].max())
            side = self.width / np.median([head.spacing[1:] for head in heads])
        else:
            side = np.median([max(image.shape[1:]) for image in images])
        self.size = self.size or min(self.largest_size, 8 * math.ceil(side / 8))

    def __call__(self, image: MetaTensor) -> Prepared:
        return self._slices(image) if image.ndim == 4 and min(image.shape[1:]) > 1 else self._picture(image)

    def is_empty(self, image: MetaTensor) -> bool:
        """A slice above the head shows only noise, which normalising would make look like tissue."""
        if self.level(image) != "picture":
            return False
        values = normalise_mri(as_picture(image)[0][:1])
        tissue = blur_evenly(foreground(values)[None], 1.5)[0, :, 1:-1, 1:-1] > 0.3
        noise = values.diff(2, 1).diff(2, 2)[tissue].abs().median() / 6 * 1.4826
        border = torch.cat([tissue[0, [2, -3]].flatten(), tissue[0, :, [2, -3]].flatten()]).float().mean()
        return not noise < TISSUE / _LEAST_SNR or (bool(border > _MOST_BORDER) and _is_featureless(values[None]))

    def weights(self, items: Tensor) -> Tensor:
        """Slices that graze the head have little to teach, unless a volume is judged by its worst slice."""
        return foreground(items[:, 0]).flatten(1).mean(1) ** (0.5 if self.width else 1.5) + 1e-6

    def pixel_mm(self) -> float:
        return (self.width or _PICTURE_MM) / (self.size or self.largest_size)

    def _measured(self, slices: Tensor, spacing: Sequence[float]) -> dict[str, Tensor]:
        """`slices` is (channels, slices, rows, columns). Those that only graze the head say little."""
        if self.measures == {}:
            return {}
        area = foreground(slices[0]).flatten(1).sum(1)
        skull = skull_share(slices[:1, area.argmax()], torch.tensor(spacing, dtype=torch.float32))
        return quality_of(slices[:, area >= 0.5 * area.max()], spacing) | {"skull": skull}

    def _picture(self, image: MetaTensor) -> Prepared:
        picture, undo = as_picture(image)
        side = self.size or self.largest_size
        window = Window(picture.shape[1:], [side] * 2, [max(picture.shape[1:]) / side] * 2)
        values = normalise_mri(self.with_channels(picture))
        measures = self._measured(values[:, None], [_PICTURE_MM / max(picture.shape[1:])] * 2)
        measures["beyond"] = torch.zeros(1)  # the model may yet be calibrated on volumes
        resized = window.take(values).clamp(min=0)
        return Prepared(self.packed(resized[None], measures), lambda items: undo(window.put_back(items[0])))

    def _slices(self, image: MetaTensor) -> Prepared:
        head = self.upright(image, VIEW)
        values, spacing, undo = head.values, head.spacing, head.undo
        shape, side = values.shape[1:], self.size or self.largest_size
        pixel = (self.width or max(shape[1:] * spacing[1:])) / side
        step = self.thickness / spacing[0] if self.thickness > 1.5 * spacing[0] else 1.0
        centre = [(shape[0] - 1) / 2, *centre_of(values)[1:]]
        window = Window(shape, [math.ceil(shape[0] / step), side, side], [step, *(pixel / spacing[1:])], centre)
        slices = window.take(values).clamp(min=0).transpose(0, 1)
        # Empty slices are left out, or the amount of air around a head would change its statistics.
        area = foreground(slices[:, 0]).flatten(1).mean(1)
        kept = area >= 0.03 * area.max()

        def to_input(items: Tensor) -> Tensor:
            stack = items.new_zeros(len(kept), *items.shape[1:])
            stack[kept] = items
            return undo(window.put_back(stack.transpose(0, 1)))

        outside = beyond(head, lambda voxels: window.offsets(voxels)[1:].abs().amax(0) <= side / 2)
        measures = self._measured(values, spacing[1:].tolist())
        measures |= {"beyond": outside.size, "outline": _outline(area, step * spacing[0])}
        return Prepared(self.packed(slices[kept], measures), to_input, outside.map)


def _outline(areas: Tensor, thickness: float) -> Tensor:
    """The slices' areas along the head, and its log height: each slice can be normal where their stack is not."""
    filled = torch.nonzero(areas >= 0.03 * areas.max())[:, 0]
    along = areas[filled[0] : filled[-1] + 1] / areas.max().clamp(min=1e-6)
    return torch.cat([resize(along[None, None], [6])[0, 0], torch.tensor([math.log(len(along) * thickness)])])


def _is_featureless(picture: Tensor) -> bool:
    """Noise that was interpolated is smooth from pixel to pixel, but smoothing it further leaves nothing."""
    filled = (blur_evenly((picture > 0.02).float(), 1.0) > 0.5).float()
    share, total = blur_evenly(torch.cat([filled, picture * filled], 1), 3.0).unbind(1)
    inside = share > 0.9
    smooth = (total / share)[inside]
    return len(smooth) > 1 and bool(smooth.std() < _LEAST_STRUCTURE * (picture[:, 0][inside] - smooth).std())
