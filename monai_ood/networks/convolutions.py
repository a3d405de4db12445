"""Convolutions in 1, 2 and 3 dimensions that can be trusted in reduced precision, and are fast on a single case."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import is_recorded

_SHORTEST_SIDE = 3
_CONVOLVE = {3: functional.conv1d, 4: functional.conv2d, 5: functional.conv3d}


class _Float32WhenTiny(nn.Module):
    """On a grid shorter than the kernel, oneDNN's bfloat16 weight gradient reads stray memory: NaN, or just wrong."""

    def forward(self, hidden: Tensor) -> Tensor:
        if torch.is_autocast_enabled("cpu") and min(hidden.shape[2:]) < _SHORTEST_SIDE:
            with torch.autocast("cpu", enabled=False):
                return super().forward(hidden.float()).to(hidden.dtype)
        return super().forward(hidden)


class Pointwise3d(nn.Conv3d):
    """A 1×1×1 convolution as a product of matrices. PyTorch's own loses the layout, which slows other layers."""

    def forward(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden.movedim(1, -1).contiguous(), self.weight.flatten(1), self.bias).movedim(-1, 1)


class Conv1d(_Float32WhenTiny, nn.Conv1d): ...


class Conv2d(_Float32WhenTiny, nn.Conv2d): ...


class Conv3d(_Float32WhenTiny, nn.Conv3d): ...


def convolution(spatial_dims: int, inputs: int, outputs: int, kernel: int = 3, **options: Any) -> nn.Module:
    kinds = {1: Conv1d, 2: Conv2d, 3: Pointwise3d if kernel == 1 and not options else Conv3d}
    return kinds[spatial_dims](inputs, outputs, kernel, padding=kernel // 2, **options)


def convolve(hidden: Tensor, kernels: Tensor, bias: Tensor, stride: Sequence[int], padding: Sequence[int]) -> Tensor:
    """PyTorch misjudges the size of a single volume, and gives it to code that is 15 times slower than oneDNN's."""
    plain = hidden.is_cpu and hidden.dtype == torch.float32 and not (is_recorded() or torch.is_autocast_enabled("cpu"))
    if plain and hidden.ndim == 5 and torch.backends.mkldnn.is_available():
        return torch.mkldnn_convolution(hidden, kernels, bias, padding, stride, [1] * 3, 1)
    return _CONVOLVE[hidden.ndim](hidden, kernels, bias, stride, padding)
