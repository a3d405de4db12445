"""A few dozen numbers that say how an image looks at a glance."""

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.grids import shrink
from monai_ood.scores.appearance import spectrum
from monai_ood.transforms.fields import blur_evenly

_CELLS, _TONES = 64, 12
_TINT_GAIN = 8.0


def looks(images: Tensor) -> Tensor:
    """A saved `Glance` has a weight for each, so new ones go last."""
    return torch.cat([look(images) for look in (_layout, _tones, _seams, _joins, _skews, spectrum, _breaks)], 1)


def _layout(images: Tensor) -> Tensor:
    """Thumbnails of the image, whatever its brightness and contrast, and of its detail."""
    grey, grid = images.mean(1, keepdim=True), [round(_CELLS ** (1 / (images.ndim - 2)))] * (images.ndim - 2)
    small = shrink(grey, grid).flatten(1)
    centred = small - small.mean(1, keepdim=True)
    detail = shrink((grey[..., 1:] - grey[..., :-1]).abs(), [side // 2 for side in grid]).flatten(1)
    return torch.cat([centred / (centred.square().mean(1, keepdim=True).sqrt() + 0.01), (detail + 1e-3).log()], 1)


def _tones(images: Tensor) -> Tensor:
    """The root of the share of each channel's values near each of a few levels from 0 to 1."""
    values = images[:, :, *[slice(None, None, 2)] * (images.ndim - 2)].flatten(2).clamp(0, 1) * (_TONES - 1)
    nearness = (1 - (values[..., None] - torch.arange(_TONES, device=images.device)).abs()).clamp(min=0)
    return (nearness.mean(2) + 1e-4).sqrt().flatten(1)


def _seams(images: Tensor) -> Tensor:
    """For each axis, the log of how far the image changes more across one straight line than beside it."""
    heights = []
    for axis in range(2, images.ndim):
        lines = images.movedim(axis, 1).flatten(2)
        # The root keeps a short, strong edge from counting as much as a long one.
        steps = ((lines[:, 1:] - lines[:, :-1]).abs() + 1e-3).sqrt().mean(2)
        padded = torch.cat([steps[:, :1], steps[:, :1], steps, steps[:, -1:], steps[:, -1:]], 1)
        heights.append((steps / torch.maximum(padded[:, :-4], padded[:, 4:])).amax(1).log())
    return torch.stack(heights, 1)


def _joins(images: Tensor) -> Tensor:
    """For each axis, how lines follow each other: the worst join, the join of the two ends, and any steady beat.

    A texture hides a seam among its own edges, but its detail does not run on across one.
    """
    values = []
    for axis in range(2, images.ndim):
        lines = images.movedim(axis, 1)
        detail = functional.normalize((lines[..., 2:] - lines[..., :-2]).flatten(2).div(0.05).tanh(), dim=2, eps=0.5)
        alike = (detail * detail.roll(-1, 1)).sum(2)
        inner, ends = alike[:, :-1], alike[:, -1]
        dips = (inner[:, :-2] + inner[:, 2:]) / 2 - inner[:, 1:-1]
        middle = dips[:, dips.shape[1] // 4 : -(dips.shape[1] // 4) or None]
        means = lines.flatten(2).mean(2)
        gap = (lines[:, 0] - lines[:, -1]).abs().flatten(1).mean(1)
        step = (lines[:, 1:] - lines[:, :-1]).abs().flatten(2).mean(2)
        swing = (means[:, 1:] - means[:, :-1]).abs().mean(1)
        usual, *sizes = ((own + 1e-3).log() for own in (step.mean(1), swing, gap, step.amax(1)))
        values += [inner.mean(1), middle.amax(1), ends, ends - inner.mean(1), sizes[0], *(own - usual for own in sizes)]
    return torch.stack(values, 1)


def _skews(images: Tensor) -> Tensor:
    """Whether details are more often bright or dark, at two scales, and how the channels vary with each other."""
    grey, values = images.mean(1, keepdim=True), []
    for width in (1.0, 3.0):
        detail = (grey - blur_evenly(grey, width)).flatten(1)
        spread = (detail.square().mean(1, keepdim=True) + 1e-5).sqrt()
        scaled = (detail / spread).clamp(-4, 4)
        values += [spread.log(), scaled.pow(3).mean(1, keepdim=True), scaled.abs().mean(1, keepdim=True)]
    tints, light = (images - grey).flatten(2), grey.flatten(2)
    light = functional.normalize(light - light.mean(2, keepdim=True), dim=2, eps=0.1)
    return torch.cat([*values, tints.mean(2), (tints * light).mean(2), (tints.abs().mean(2) + 1e-3).log()], 1)


def _breaks(images: Tensor) -> Tensor:
    """For each axis, how far the worst of the middle joins stands out from those beside it, and the ends' join does.

    Tints count as much as brightness. They vary far less from pixel to pixel, so a break shows in them first.
    """
    grey = images.mean(1, keepdim=True)
    tinted, values = torch.cat([grey, _TINT_GAIN * (images - grey)], 1) if images.shape[1] > 1 else grey, []
    for axis in range(2, images.ndim):
        lines = tinted.movedim(axis, 1).contiguous()
        steps = lines.roll(-1, 1) - lines
        surprises = [steps.sub(steps.roll(shift, 1), alpha=0.5) for shift in (1, -1)]
        for errors in ([steps], surprises):
            costs = torch.stack([(own.square().sum(2) + 1e-3).log().flatten(2).mean(2) for own in errors]).mean(0)
            heights, margin = costs - 0.35 * (costs.roll(1, 1) + costs.roll(-1, 1)), lines.shape[1] // 3
            worst, usual = heights[:, margin : -margin or None].amax(1), heights.mean(1)
            values += [(own * 2).tanh() for own in (worst - usual, heights[:, -1] - usual, worst - heights[:, -1])]
    return torch.stack(values, 1)
