"""Statistics of an image's overall look. They need no network, so every normal case can inform their density."""

import math
from itertools import pairwise

import torch
from torch import Tensor

from monai_ood.grids import shrink

APPEARANCE = ("spectrum", "layout")
_BAND_EDGES = (0.08, 0.2, 0.35, 0.5, 0.7)  # shares of the Nyquist frequency; above them, resampling has too much say
_CELLS = 5


def appearance(images: Tensor) -> dict[str, Tensor]:
    return {"spectrum": spectrum(images), "layout": shrink(images, [_CELLS] * (images.ndim - 2)).flatten(1)}


def spectrum(images: Tensor) -> Tensor:
    """The log power in a few bands along each axis: blur, ringing and noise each bend it in their own way."""
    bands = []
    for axis, length in enumerate(images.shape[2:], start=2):
        steps = torch.arange(length, device=images.device)
        cosines = torch.cos(math.pi / length * (steps[:, None] + 0.5) * steps) / math.sqrt(length)
        power = (images.movedim(axis, -1) @ cosines).square().flatten(1, -2).mean(1)
        bands += [power[:, int(low * length) : int(high * length) + 1].mean(1) for low, high in pairwise(_BAND_EDGES)]
    return (torch.stack(bands, 1) + 1e-7).log()
