"""Other pictures that the same cell could have given."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.cells.stain import BLACK, radius
from monai_ood.transforms.fields import blur_evenly, chance, coordinates, sample_at, sign, smooth_noise, uniform


def nearness(dyes: Tensor) -> Tensor:
    """Near 1 within the central cell, a half on its outline, and fading to 0 around it."""
    stained = (8 * (dyes[:, :1] - 0.3)).clamp_(0, 1) * (radius(dyes) < 0.85)
    return blur_evenly(stained, dyes.shape[2] / 16)


def among_other_cells(dyes: Tensor, share: float = 0.7) -> Tensor:
    """Swap the red cells around each cell for another's, so that they cannot serve to recognise it."""
    near, others = nearness(dyes), torch.randperm(len(dyes), device=dyes.device)
    surroundings = (dyes * (1 - 8 * near).clamp_(min=0))[others]
    kept = (25 * (near - uniform(near, 0.02, 0.12))).clamp_(0, 1)
    return torch.lerp(dyes, surroundings, (1 - kept) * chance(dyes, share))


@dataclass
class CellViews:
    """Any rotation and mirroring, and a little of what differs between smears and microscopes.

    Args:
        zoom: the largest change of size, as a share. Size tells cell types apart, so it is small.
        dye_mixing: how far the channels' optical densities leak into each other.
        colour_mixing: the same for hue and saturation.
    """

    zoom: float = 0.12
    dye_mixing: float = 0.06
    colour_mixing: float = 0.15

    def __call__(self, images: Tensor) -> Tensor:
        return self._recoloured(_refocused(self._moved(images)))

    def _moved(self, images: Tensor) -> Tensor:
        down, across = coordinates(images.shape[2:], images.device).split(1, 1)
        angle, across = uniform(images, 0, 2 * math.pi), across * sign(images)
        turned = torch.cat([down * angle.cos() - across * angle.sin(), down * angle.sin() + across * angle.cos()], 1)
        offsets = 0.06 * torch.randn_like(turned[..., :1, :1]) + 0.025 * smooth_noise(images, images.shape[2] / 4, 2)
        return sample_at(images, turned * uniform(images, -self.zoom, self.zoom).exp() + offsets, "reflection")

    def _recoloured(self, images: Tensor) -> Tensor:
        # Standardising undoes the depth of the stain, but not what glare does to a deep one.
        density = images.clamp(min=BLACK).log() * uniform(images, 0.8, 1.5)
        images = _mixed(density, 1, self.dye_mixing).exp()
        grey = images.mean(1, keepdim=True)
        images = grey + _mixed(images - grey, uniform(images, 0.75, 1.25), self.colour_mixing)
        glare = uniform(images, -0.04, 0.12)
        return (images + glare * (1 - images)).clamp_(0, 1)


def _refocused(images: Tensor) -> Tensor:
    """Mostly sharper, to make up for the interpolation."""
    smooth = functional.avg_pool2d(functional.pad(images, (1, 1, 1, 1), mode="replicate"), 3, 1)
    return images + uniform(images, -0.3, 1.0) * (images - smooth)


def _mixed(values: Tensor, gain: Tensor | float, amount: float) -> Tensor:
    leaks = amount * torch.randn(len(values), 3, 3, device=values.device)
    return gain * values + (leaks @ values.flatten(2)).view_as(values)
