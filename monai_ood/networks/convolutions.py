"""Convolutions in 1, 2 and 3 dimensions that can be trusted in reduced precision."""

from typing import Any

import torch
from torch import Tensor, nn

_SHORTEST_SIDE = 3


class _Float32WhenTiny(nn.Module):
    """On a grid shorter than the kernel, oneDNN's bfloat16 weight gradient reads stray memory: NaN, or just wrong."""

    def forward(self, hidden: Tensor) -> Tensor:
        if torch.is_autocast_enabled("cpu") and min(hidden.shape[2:]) < _SHORTEST_SIDE:
            with torch.autocast("cpu", enabled=False):
                return super().forward(hidden.float()).to(hidden.dtype)
        return super().forward(hidden)


class Conv1d(_Float32WhenTiny, nn.Conv1d): ...


class Conv2d(_Float32WhenTiny, nn.Conv2d): ...


class Conv3d(_Float32WhenTiny, nn.Conv3d): ...


def convolution(spatial_dims: int, inputs: int, outputs: int, kernel: int = 3, **options: Any) -> nn.Module:
    return {1: Conv1d, 2: Conv2d, 3: Conv3d}[spatial_dims](inputs, outputs, kernel, padding=kernel // 2, **options)
