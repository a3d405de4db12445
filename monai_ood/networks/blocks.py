"""Layers that the encoder and the decoder share."""

import math
from collections.abc import Sequence

import torch
from monai.networks.layers import Conv, Norm
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import channels_last


def convolution(spatial_dims: int, inputs: int, outputs: int, kernel: int = 3, **options: int) -> nn.Module:
    return Conv[Conv.CONV, spatial_dims](inputs, outputs, kernel, padding=kernel // 2, **options)


def block(spatial_dims: int, inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        convolution(spatial_dims, inputs, outputs, stride=stride, bias=False),
        Norm[Norm.BATCH, spatial_dims](outputs),
        nn.ReLU(inplace=True),
    )


def fold(images: Tensor, patch: int) -> Tensor:
    """Move each patch into the channels: thin full-resolution convolutions are the slowest kind."""
    padding = [amount for length in reversed(images.shape[2:]) for amount in (0, -length % patch)]
    if any(padding):
        images = functional.pad(images, padding, mode="replicate")
    batch, channels, *size = images.shape
    grid = [length // patch for length in size]
    split = images.reshape(batch, channels, *[part for length in grid for part in (length, patch)])
    folded = split.permute(0, 1, *range(3, split.ndim, 2), *range(2, split.ndim, 2)).reshape(batch, -1, *grid)
    return folded.contiguous(memory_format=channels_last(folded.ndim))


def unfold(folded: Tensor, patch: int, size: Sequence[int]) -> Tensor:
    """The inverse of `fold`, cropped to `size`."""
    batch, _, *grid = folded.shape
    dims = len(grid)
    split = folded.reshape(batch, -1, *[patch] * dims, *grid)
    order = [axis for dim in range(dims) for axis in (2 + dims + dim, 2 + dim)]
    images = split.permute(0, 1, *order).reshape(batch, -1, *[length * patch for length in grid])
    return images[tuple(slice(length) for length in (batch, images.shape[1], *size))]


def level_size(size: Sequence[int], patch: int, level: int) -> list[int]:
    return [math.ceil(length / (patch * 2**level)) for length in size]


def for_device(network: nn.Module, device: torch.device) -> nn.Module:
    """Move the network, with its kernels channels-last."""
    for parameter in network.to(device).parameters():
        parameter.data = parameter.data.contiguous(memory_format=channels_last(parameter.ndim))
    return network
