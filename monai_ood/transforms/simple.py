"""A simple set for the bigeminal priors, derived from the training images."""

from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.grids import space_axes
from monai_ood.transforms.corruptions import lost_contrast, lost_resolution, smooth_mask
from monai_ood.transforms.fields import uniform


def posterised(images: Tensor, strength: Tensor) -> Tensor:
    """Two to four flat levels, of a smoothed and partly faded image."""
    steps = (3.5 - 3 * strength).round().clamp_(min=1) / images.amax((1, *space_axes(images)), True).clamp(min=1e-3)
    return (smooth_mask(lost_resolution(images, 0.2 * strength), strength) * steps).round().clamp_(min=0) / steps


@dataclass
class Simplification:
    """Blur, flatten or posterise: a third of the batch each."""

    strength: tuple[float, float] = (0.4, 1.0)

    def __call__(self, images: Tensor) -> Tensor:
        kinds = (lost_resolution, lost_contrast, posterised)
        parts = zip(torch.randperm(3), images.tensor_split(min(3, len(images))), strict=False)
        return torch.cat([kinds[kind](part, uniform(part, *self.strength)) for kind, part in parts])
