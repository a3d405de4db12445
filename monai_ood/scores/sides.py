"""Comparing a slice's map with its other side, as a radiologist does."""

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.grids import coarser, per_case, shrink
from monai_ood.transforms.fields import blur_evenly, coordinates, sample_at
from monai_ood.transforms.intensity import foreground

_DISCOUNT = 0.5
_QUIET = -3.0  # log-odds; a quieter other side says no more
_REACH = 0.05  # as a share of the side: how far from its mirror image a place's counterpart may lie


def one_sided(log_odds: Tensor, images: Tensor) -> Tensor:
    """A coarser map, lower wherever the other side of the head lights up too. Left to right is the last axis."""
    size = coarser(images.shape[2:], 2)
    small, tissue = blur_evenly(shrink(log_odds, size), 0.7), foreground(shrink(images[:, :1], size)) + 1e-6
    rows, columns = coordinates(size, images.device).expand(images.shape[0], -1, -1, -1).split(1, 1)
    midline = per_case((tissue * columns).flatten(1).sum(1) / tissue.flatten(1).sum(1), columns)
    mirrored, reach = sample_at(small, torch.cat([rows, 2 * midline - columns], 1)), round(_REACH * size[1])
    return small - _DISCOUNT * functional.max_pool2d(mirrored, 2 * reach + 1, 1, reach).clamp(min=_QUIET)
