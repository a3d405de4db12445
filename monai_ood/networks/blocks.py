"""Layers that the encoder and the decoder share."""

from collections.abc import Sequence
from typing import Any

import torch
from monai.networks.layers import Norm
from monai.networks.utils import pixelshuffle, pixelunshuffle
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import channels_last, per_case
from monai_ood.networks.convolutions import convolution, convolve


class Block(nn.Module):
    """Convolution, batch normalisation and ReLU. Outside training the first two are one pass."""

    def __init__(self, spatial_dims: int, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.convolution: Any = convolution(spatial_dims, inputs, outputs, stride=stride, bias=False)
        self.norm = Norm[Norm.BATCH, spatial_dims](outputs)

    def forward(self, hidden: Tensor) -> Tensor:
        layer, norm = self.convolution, self.norm
        if self.training:
            return norm(layer(hidden)).relu_()
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        kernels, bias = layer.weight * per_case(scale, layer.weight), norm.bias - scale * norm.running_mean
        return convolve(hidden, kernels, bias, layer.stride, layer.padding).relu_()


def mean_over_space(hidden: Tensor) -> Tensor:
    """One axis at a time, channels last: faster, and the gradient keeps that layout too."""
    hidden = hidden.movedim(1, -1)
    while hidden.ndim > 2:
        hidden = hidden.sum(1) / hidden.shape[1]
    return hidden


def doubled(hidden: Tensor, size: Sequence[int]) -> Tensor:
    """Each position twice along each axis, cropped to `size`."""
    if hidden.ndim < 5:
        return functional.interpolate(hidden, list(size))
    # In 3D that function's gradient loses the layout, and tensors of unlike layout are several times slower together.
    batch, channels, *grid = hidden.shape
    planes = hidden.movedim(2, 1).reshape(batch * grid[0], channels, *grid[1:])
    planes = functional.interpolate(planes, list(size[1:])).movedim(1, -1).unflatten(0, (batch, -1))
    return torch.stack([planes, planes], 2).flatten(1, 2)[:, : size[0]].movedim(-1, 1)


def fold(images: Tensor, patch: int) -> Tensor:
    """Move each patch into the channels: thin full-resolution convolutions are the slowest kind."""
    padding = [amount for length in reversed(images.shape[2:]) for amount in (0, -length % patch)]
    if torch.jit.is_tracing() or any(padding):  # a trace must serve other sizes too
        images = functional.pad(images, padding, mode="replicate")
    folded = pixelunshuffle(images, images.ndim - 2, patch)
    return folded.contiguous(memory_format=channels_last(folded.ndim))


def unfold(folded: Tensor, patch: int, size: Sequence[int]) -> Tensor:
    """The inverse of `fold`, cropped to `size`."""
    return pixelshuffle(folded, folded.ndim - 2, patch)[:, :, *map(slice, size)]


def level_size(size: Sequence[int], patch: int, level: int) -> list[int]:
    return [(length - 1) // (patch * 2**level) + 1 for length in size]


def for_device(network: nn.Module, device: torch.device) -> nn.Module:
    """Move the network, with its kernels channels-last."""
    for parameter in network.to(device).parameters():
        parameter.data = parameter.data.contiguous(memory_format=channels_last(parameter.ndim))
    return network
