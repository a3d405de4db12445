"""MRI has no units: put the background at 0 and the typical tissue at one half."""

import numpy as np
import torch
from torch import Tensor

from monai_ood.errors import BlankImageError
from monai_ood.grids import coarser, enlarge, per_case, shrink
from monai_ood.transforms.fields import blur_evenly

TISSUE = 0.5
BRIGHTEST = 2.0
_SAMPLES = 200_000
_MIDDLE = np.linspace(0.4, 0.6, 21)
_USUAL_DARKEST = 0.25  # where the darkest hundredth of a masked brain lies, as a share of its median


def normalise_mri(values: Tensor) -> Tensor:
    """Each channel of (channels, *space) on its own. Any positive scale and any offset give the same result."""
    return torch.stack([_normalise(channel) for channel in values])


def _normalise(values: Tensor) -> Tensor:
    step = max(1, round((values.numel() / _SAMPLES) ** (1 / values.ndim)))
    sample = values[(slice(None, None, step),) * values.ndim].numpy()
    padding = _padding(sample)
    inside = np.sort(sample if padding is None else sample[sample != padding], axis=None).astype(np.float64)
    if not inside.size:
        raise BlankImageError("one of its channels is blank, or nearly so")
    darkest, median = _quantiles(inside, np.array([0.01, 0.5]))
    if padding is None:
        black = darkest
    elif darkest - 2.5 * (median - darkest) <= padding <= darkest or median == darkest:
        black = padding
    else:
        # A mask was filled with a value that says nothing of where black lies, as after z-scoring within the brain.
        black = darkest - (median - darkest) * _USUAL_DARKEST / (1 - _USUAL_DARKEST)
        values = torch.where(values == padding, black, values)
    return (values - black).mul_(TISSUE / _tissue_level(inside - black)).clamp_(0, BRIGHTEST)


def _padding(sample: np.ndarray) -> float | None:
    """The one value that fills most of the border, where there is one."""
    border = np.concatenate([sample.take([0, -1], axis).ravel() for axis in range(sample.ndim)])
    candidates, counts = np.unique(border, return_counts=True)
    return float(candidates[counts.argmax()]) if counts.max() > 0.5 * border.size else None


def _tissue_level(heights: np.ndarray) -> float:
    """The median of what stands clear of the noise; interpolated, so that coarse quantisation does not make it jump."""
    bright = heights[heights.searchsorted(min(heights.mean(), heights[-1])) :].mean()
    level = _quantiles(heights[heights.searchsorted(0.4 * bright) :], _MIDDLE).mean() if bright > 0 else 0
    if level <= 0:
        raise BlankImageError("it is blank, or nearly so")
    return float(level)


def _quantiles(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of values that are sorted already. `np.quantile` would take longer than decoding the slice."""
    return np.interp(shares * (len(ordered) - 1), np.arange(len(ordered)), ordered)


def foreground(normalised: Tensor) -> Tensor:
    """1 in tissue and 0 outside, with a soft step so that rounding cannot flip a voxel."""
    return (normalised / (0.3 * TISSUE)).sub_(0.75).clamp_(0, 1)


def standing_out(images: Tensor) -> Tensor:
    """From 0 to 1: where images of any kind differ from the usual value of their left and right edges."""
    edges = torch.cat([images[..., :1], images[..., -1:]], -1).flatten(2)
    usual = edges.sort(2).values[..., edges.shape[2] // 2]  # unlike `median`, this repeats on a card
    return ((images - per_case(usual, images)).abs().amax(1, keepdim=True) / 0.02 - 2.5).clamp(0, 1)


def depth_inside(images: Tensor, width: float) -> Tensor:
    """0.5 on the outline of each image's foreground, and near 1 from twice `width`, a share of the side, within."""
    size = images.shape[2:]
    tissue = outline = foreground(shrink(images[:, :1], coarser(size, 2)))
    for axis in range(2, images.ndim):  # within is whatever has tissue on both sides, along every axis
        between = torch.minimum(tissue.cummax(axis).values, tissue.flip(axis).cummax(axis).values.flip(axis))
        outline = between if axis == 2 else torch.minimum(outline, between)
    return enlarge(blur_evenly(outline, width * max(size) / 2), size)


def tissue_profiles(normalised: Tensor) -> list[Tensor]:
    """For each axis of one channel, how much foreground each plane across it holds."""
    tissue, axes = foreground(normalised), range(normalised.ndim)
    return [tissue.sum([other for other in axes if other != axis]) for axis in axes]


def centre_of(normalised: Tensor) -> list[float]:
    """The centre of the foreground of (channels, *space), in pixels."""
    profiles = [areas.double() + 1e-9 for areas in tissue_profiles(normalised[0])]
    return [float(profile @ torch.arange(len(profile)).double() / profile.sum()) for profile in profiles]
