"""Statistics of an image's overall look. They need no network, so every normal case can inform their density."""

import math
from itertools import pairwise

import torch
from torch import Tensor

from monai_ood.grids import coarser, enlarge, shrink
from monai_ood.transforms.fields import blur_evenly
from monai_ood.transforms.intensity import foreground

APPEARANCE = ("spectrum", "shading")
_BAND_EDGES = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85)  # shares of the Nyquist frequency; above them, resampling rules
_SHADING_GRID, _SHADING_WIDTH = 10, 1.5


def appearance(images: Tensor, lesions: Tensor | None = None) -> dict[str, Tensor]:
    return {"spectrum": spectrum(images), "shading": shading(images, lesions)}


def spectrum(images: Tensor) -> Tensor:
    """The log power in a few bands along each axis: blur, ringing and noise each bend it in their own way."""
    bands = []
    for axis, length in enumerate(images.shape[2:], start=2):
        steps = torch.arange(length, device=images.device)
        cosines = torch.cos(math.pi / length * (steps[:, None] + 0.5) * steps) / math.sqrt(length)
        power = (images.movedim(axis, -1) @ cosines).square().flatten(1, -2).mean(1)
        bands += [power[:, int(low * length) : int(high * length) + 1].mean(1) for low, high in pairwise(_BAND_EDGES)]
    return (torch.stack(bands, 1) + 1e-7).log()


def shading(images: Tensor, lesions: Tensor | None = None) -> Tensor:
    """How the brightest tissue varies across the image, on a coarse grid.

    Following the brightest tissue leaves anatomy out, so that what remains is the coil's field, ghosts and the like.
    `lesions`, a map of probabilities, is left out too: one bright spot is not a spoiled scan.
    """
    dims = images.ndim - 2
    values, grid = shrink(images, coarser(images.shape[2:], 2)), [_SHADING_GRID] * dims
    tissue = foreground(values)
    if lesions is not None:
        tissue = tissue * (1 - 5 * shrink(lesions, values.shape[2:])).clamp(min=1e-3)
    weights = tissue
    for _ in range(4):
        total, share = blur_evenly(shrink(torch.cat([values * weights, weights], 1), grid), _SHADING_WIDTH).chunk(2, 1)
        surface = total / (share + 1e-6)
        weights = tissue * (0.02 + torch.sigmoid(100 * (values - enlarge(surface, values.shape[2:]))))
    return shrink(surface, [_SHADING_GRID // 2] * dims).flatten(1)
