"""Separating a cell's stain from its shape, on whole batches of RGB pictures with values from 0 to 1."""

from typing import NamedTuple

import torch
from torch import Tensor

from monai_ood.grids import coarser, shrink
from monai_ood.transforms.fields import constants, coordinates

BLACK = 0.02  # darker values are noise, which a logarithm would blow up
_STANDARD_NUCLEUS = (1.2, 1.7, 0.8)  # optical density in red, green and blue
_GLASS_SHARE, _NUCLEUS_SHARE = 0.05, 0.03


class Stain(NamedTuple):
    """Both are optical densities, shaped (batch, 3, 1, 1)."""

    glass: Tensor
    nucleus: Tensor  # above the glass


def radius(images: Tensor) -> Tensor:
    """Each pixel's distance from the centre; 1 at the middle of a side."""
    return coordinates(images.shape[2:], images.device).square().sum(1, keepdim=True).sqrt()


def disc(images: Tensor) -> Tensor:
    """1 in the part of the picture that no rotation moves out of it, and 0 in the corners."""
    return (16 * (1 - radius(images))).clamp_(0, 1)


def stain_of(images: Tensor) -> Stain:
    """From the brightest pixels, and the darkest near the centre."""
    density = -shrink(images, coarser(images.shape[2:], 2)).clamp(min=BLACK).log()
    darkness, distance = density.mean(1, keepdim=True), radius(density)
    glass = _colour_of_highest(density, -darkness - 10 * (distance > 1), _GLASS_SHARE)
    nucleus = _colour_of_highest(density, darkness - 10 * (distance > 0.75), _NUCLEUS_SHARE)
    return Stain(glass, (nucleus - glass).clamp(min=0.1))


def dye(images: Tensor) -> Tensor:
    """Optical density from 0 on glass to 1 in the nucleus, in each channel: no gain or gamma of one changes it."""
    glass, nucleus = stain_of(images)
    return (-images.clamp(min=BLACK).log() - glass) / nucleus


def coloured(dyes: Tensor, stain: Stain | None = None) -> Tensor:
    """The inverse of `dye`; by default in the standard stain."""
    glass, nucleus = stain or (0, constants(_STANDARD_NUCLEUS, dyes.device).view(3, 1, 1))
    return (-dyes * nucleus - glass).exp()


def standardised(images: Tensor) -> Tensor:
    """The cell in the standard stain, with blank corners."""
    return coloured(dye(images).clamp_(-0.5, 3) * disc(images))


def restained(standard: Tensor, like: Tensor) -> Tensor:
    """A standardised picture in the stain of `like`, and with its corners."""
    dyes = standard.clamp(min=BLACK).log() / coloured(standard.new_ones(1, 3, 1, 1)).log()
    return torch.lerp(like, coloured(dyes, stain_of(like)), disc(like))


def _colour_of_highest(density: Tensor, rank: Tensor, share: float) -> Tensor:
    """Pixels that tie all count, so that the order in which they lie cannot matter."""
    lowest = rank.flatten(1).topk(max(1, round(share * int(rank[0].numel()))), sorted=False).values.amin(1)
    weights = (1 + 100 * (rank - lowest.view(-1, 1, 1, 1))).clamp_(0, 1)
    return (density * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)
