"""Real lesions, cut out along their masks and laid into normal images."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from monai_ood.grids import Batch
from monai_ood.transforms.fields import blur_evenly

_SHARE = 0.4  # of a batch's images get one
_MARGIN = 2  # pixels
_JITTER, _GAIN = 0.08, 0.15


class Lesion(NamedTuple):
    values: Tensor  # (channels, *box)
    weights: Tensor  # (1, *box), from 0 outside to 1 inside
    place: Tensor  # of the box's centre, in shares of the image's sides


def lesions_in(images: Tensor, masks: Tensor) -> list[Lesion]:
    """One for each image whose mask marks anything."""
    lesions = []
    for image, mask, soft in zip(images, masks, blur_evenly(masks, 0.6), strict=True):
        if len(marked := torch.nonzero(mask[0] > 0.5)):
            starts, stops = (marked.amin(0) - _MARGIN).clamp(min=0), marked.amax(0) + 1 + _MARGIN
            box = (slice(None), *map(slice, starts.tolist(), stops.tolist(), strict=True))
            place = marked.float().mean(0) / torch.tensor(mask.shape[1:])
            lesions.append(Lesion(image[box].clone(), soft[box].maximum(mask[box]).clamp(0, 1), place))
    return lesions


def with_transplants(batch: Batch, lesions: Sequence[Lesion]) -> Batch:
    """Adds `lesion` and `lesion_weight`, laid out like the images. In whole images a lesion stays near its own place.

    Only the lesion is taken, so a network cannot tell the few examples by anything else.
    """
    images = batch["image"]
    values, weights = torch.zeros_like(images), torch.zeros_like(images[:, :1])
    size = torch.tensor(images.shape[2:])
    for index in torch.nonzero(torch.rand(len(images)) < _SHARE)[:, 0].tolist():
        lesion = lesions[int(torch.randint(len(lesions), ()))]
        flips = (torch.nonzero(torch.rand(len(size)) < 0.5)[:, 0] + 1).tolist()
        place = 0.25 + 0.5 * torch.rand(len(size)) if "context" in batch else lesion.place
        sides = torch.tensor(lesion.values.shape[1:])
        corner = ((place + _JITTER * (2 * torch.rand(len(size)) - 1)) * size - sides / 2).round().long()
        starts, stops = corner.clamp(min=0), (corner + sides).minimum(size).clamp(min=0)
        if (stops > starts).all():
            source = (slice(None), *map(slice, (starts - corner).tolist(), (stops - corner).tolist(), strict=True))
            target = (index, slice(None), *map(slice, starts.tolist(), stops.tolist(), strict=True))
            gain = 1 + _GAIN * (2 * torch.rand(()).item() - 1)
            values[target] = gain * lesion.values.flip(flips)[source].to(images.device)
            weights[target] = lesion.weights.flip(flips)[source].to(images.device)
    # Not into the air around the anatomy.
    return batch | {
        "lesion": values,
        "lesion_weight": weights * (images.amax(1, keepdim=True) / 0.05 - 0.5).clamp(0, 1),
    }
