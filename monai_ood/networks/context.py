"""Telling a network what is normal at each place."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from monai_ood.grids import channels_last, resize
from monai_ood.transforms.fields import blur_evenly

_GAIN = 4.0  # brings differences from the mean, and spreads, to about the range of the other channels
_LEAST_PRIOR = 0.02


class Context(nn.Module):
    """The mean and spread of each channel in normal images, then where findings are looked for, on one coarse grid.

    A patch of an image comes with the same patch of `values`.
    """

    values: Tensor

    def __init__(self, channels: int, size: Sequence[int]) -> None:
        super().__init__()
        self.channels, self.added = channels, 3 * channels + 1
        self.register_buffer("values", torch.zeros(1, 2 * channels + 1, *size))

    def fill(self, values: Tensor) -> None:
        self.values.copy_(resize(values[None], self.values.shape[2:]))

    def forward(self, folded: Tensor, patches: Tensor | None = None) -> Tensor:
        """The folded image's difference from the mean, beside the context and the z-score of each folded position."""
        context = (self.values if patches is None else patches).expand(folded.shape[0], *[-1] * (folded.ndim - 1))
        mean, spread, places = context.split(self.channels, 1)
        difference = folded.unflatten(1, (self.channels, -1)) - mean[:, :, None]
        z_score = 2 * torch.tanh(difference.mean(2) / (spread + 0.02) / 3)
        joined = torch.cat([_GAIN * difference.flatten(1, 2), mean, _GAIN * spread, places, z_score], 1)
        return joined.contiguous(memory_format=channels_last(joined.ndim))

    def log_prior(self) -> Tensor:
        """0 in and around the places where findings are looked for, and negative elsewhere."""
        around = blur_evenly(self.values[:, -1:], 1.0)
        return (4 * around).clamp(_LEAST_PRIOR, 1.0).log()
