"""Whether a head still has its skull."""

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.transforms.fields import sample_at
from monai_ood.transforms.intensity import TISSUE, centre_of

_RAYS = 200
_REACH_MM, _STEP_MM = 150.0, 1.5
_SCALP_MM = 21.0  # scalp and skull lie within this of the surface


def skull_share(head: Tensor, spacing: Tensor) -> Tensor:
    """The share of rays from outside that pass a bright scalp, then a dark gap, and then reach tissue again.

    `head` is normalised, shaped (1, *space). A volume's last axis points up, and its rays come from above.
    """
    directions = torch.randn(head.ndim - 1, _RAYS, generator=torch.Generator().manual_seed(0))
    if head.ndim == 4:
        directions[2] = directions[2].abs() + 0.2
    distances = torch.arange(_REACH_MM, 0, -_STEP_MM)
    offsets = functional.normalize(directions, dim=0)[..., None] * distances / spacing[:, None, None]
    centre, size = torch.tensor(centre_of(head))[:, None, None], torch.tensor(head.shape[1:])[:, None, None]
    positions = (2 * (centre + offsets) + 1) / size - 1
    rays = sample_at(head[None], positions[None, ..., None] if head.ndim == 4 else positions[None], "zeros")
    rays = rays.view(_RAYS, -1)

    surface = (rays > 0.5 * TISSUE).float().argmax(1, keepdim=True)
    depths = torch.arange(round(2 * _SCALP_MM / _STEP_MM))
    inwards = rays.gather(1, (surface + depths).clamp_(max=len(distances) - 1))
    before, after = inwards.cummax(1).values, inwards.flip(1).cummax(1).values.flip(1)
    gap = (inwards / torch.minimum(before, after).clamp(min=1e-3))[:, : len(depths) // 2].amin(1)
    return ((0.75 - gap) / 0.2).clamp(0, 1).mean()[None]
