"""One variational autoencoder for signals, pictures and volumes."""

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import ClassVar, NamedTuple

import torch
from monai.networks import eval_mode
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import channels_last, shrink
from monai_ood.networks.blocks import Block, doubled, fold, level_size, mean_over_space, unfold
from monai_ood.networks.context import Context
from monai_ood.networks.convolutions import convolution
from monai_ood.networks.posterior import Posterior
from monai_ood.parts import Part

LOG_VARIANCE_LIMIT = 12.0


class Encoding(NamedTuple):
    posteriors: dict[str, Posterior]  # under "vector", "spatial" or both
    features: Tensor  # every level's channels, averaged over space


class VAE(nn.Module, Part):
    """A VAE with a vector latent for the image as a whole, a spatial latent for its parts, or both.

    It takes any input size and returns the same size. `forward` reconstructs from the posterior means.

    Args:
        spatial_dims: 1, 2 or 3.
        in_channels: channels of the input.
        channels: the encoder's widths; each level has half the resolution of the one before.
        decoder_channels: the decoder's widths at the same levels; half the encoder's by default.
        patch: the first level sees patches of this side, and the spatial latent has one position for each.
        vector_size: length of the vector latent; 0 for none.
        spatial_channels: channels of the spatial latent; 0 for none.
        grid: the vector latent sees the last level averaged to this side.
        noise_std: the spread of the decoder's Gaussian p(x|z); None makes it Bernoulli, for values from 0 to 1.
        extra_blocks: further convolutions at each level of the encoder, and at the decoder's last.
        fine_latent: the spatial latent has one position for each pixel, not for each patch, so that its map is sharp.
        context_size: if given, the size of the images, and the encoder is told what is normal at each place in them.
        largest_grid: if given, narrower levels are put in front until the last is no longer than this along any axis.
            The network then sees as much of a large image as of a small one.
        size: of the images, for `largest_grid`. The trainer fills it in.
    """

    outputs: ClassVar[int] = 1  # the parameters of p(x|z) that `decode` gives for each value of the image

    def __init__(
        self,
        spatial_dims: int,
        in_channels: int = 1,
        channels: Sequence[int] = (32, 64, 128),
        decoder_channels: Sequence[int] | None = None,
        patch: int = 2,
        vector_size: int = 32,
        spatial_channels: int = 0,
        grid: int = 4,
        noise_std: float | None = 0.1,
        extra_blocks: int = 1,
        fine_latent: bool = False,
        context_size: Sequence[int] | None = None,
        largest_grid: int | None = None,
        size: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        if not (vector_size or spatial_channels):
            raise ValueError("a VAE needs a latent: vector_size and spatial_channels are both 0")
        widths = decoder_channels or [width // 2 for width in channels]
        while largest_grid and size and max(level_size(size, patch, len(channels) - 1)) > largest_grid:
            channels, widths = ([max(min(own[0], 8), own[0] // 2), *own] for own in (channels, widths))
        self.largest_grid, self.size = largest_grid, size
        self.spatial_dims, self.in_channels, self.patch, self.grid = spatial_dims, in_channels, patch, grid
        self.channels, self.decoder_channels, self.depth = channels, widths, len(channels)
        self.vector_size, self.spatial_channels, self.noise_std = vector_size, spatial_channels, noise_std
        self.extra_blocks, self.fine_latent, self.context_size = extra_blocks, fine_latent, context_size
        self.context = Context(in_channels, level_size(context_size, patch, 0)) if context_size else None
        folded, cells = in_channels * patch**spatial_dims, grid**spatial_dims

        def extra(width: int) -> list[Block]:
            return [Block(spatial_dims, width, width) for _ in range(extra_blocks)]

        self.down = nn.ModuleList(
            nn.Sequential(Block(spatial_dims, inputs, outputs, 2 if level else 1), *extra(outputs))
            for level, (inputs, outputs) in enumerate(
                pairwise([folded + (self.context.added if self.context else 0), *channels])
            )
        )
        if vector_size:
            self.to_vector = nn.Sequential(
                nn.Linear(channels[-1] * cells + sum(channels), 256), nn.ReLU(), nn.Linear(256, 2 * vector_size)
            )
            self.from_vector = nn.Linear(vector_size, widths[-1] * cells)
            self.expand = nn.ModuleList(Block(spatial_dims, deep, shallow) for shallow, deep in pairwise(widths))
        if spatial_channels:
            self.narrow = nn.ModuleList(
                convolution(spatial_dims, deep, shallow, 1) for shallow, deep in pairwise(channels)
            )
            self.up = nn.ModuleList(Block(spatial_dims, width, width) for width in channels[:-1])
            a_patch = spatial_channels * (patch**spatial_dims if fine_latent else 1)
            self.to_spatial = convolution(spatial_dims, channels[0], 2 * a_patch, 1)
            self.from_spatial = convolution(spatial_dims, a_patch, widths[0], 1)
        # Something must look at neighbours after the last enlargement, or the image would come out in blocks.
        last = convolution(spatial_dims, widths[0], folded * self.outputs, 1 if extra_blocks else 3)
        self.to_image = nn.Sequential(*extra(widths[0]), last)

    def encode(self, images: Tensor, context: Tensor | None = None) -> Encoding:
        """`context` is needed where `images` are patches of larger ones."""
        levels, hidden = [], fold(images, self.patch)
        if self.context:
            hidden = self.context(hidden, context)
        for stage in self.down:
            hidden = stage(hidden)
            levels.append(hidden)
        features = torch.cat([mean_over_space(level) for level in levels], 1)
        posteriors = {}
        if self.vector_size:
            layout = shrink(hidden.float(), [self.grid] * self.spatial_dims).movedim(1, -1).flatten(1)
            posteriors["vector"] = _posterior(self.to_vector(torch.cat([layout, features], 1)))
        if self.spatial_channels:
            for level in reversed(range(self.depth - 1)):
                context = doubled(self.narrow[level](hidden), levels[level].shape[2:])
                hidden = self.up[level](levels[level] + context)
            hidden = self.to_spatial(hidden)
            posteriors["spatial"] = _posterior(
                unfold(hidden, self.patch, images.shape[2:]) if self.fine_latent else hidden
            )
        return Encoding(posteriors, features.float())

    def decode(self, latents: Mapping[str, Tensor], size: Sequence[int]) -> Tensor:
        parts = [self.expanded(latents["vector"], size)] if self.vector_size else []
        if self.spatial_channels:
            spatial = fold(latents["spatial"], self.patch) if self.fine_latent else latents["spatial"]
            parts.append(self.from_spatial(spatial.contiguous(memory_format=channels_last(spatial.ndim))))
        return unfold(self.to_image(sum(parts[1:], parts[0])), self.patch, size).float()

    def expanded(self, vector: Tensor, size: Sequence[int], to_level: int = 0) -> Tensor:
        hidden = self.from_vector(vector).unflatten(1, (*[self.grid] * self.spatial_dims, -1))
        hidden = functional.interpolate(hidden.movedim(-1, 1), level_size(size, self.patch, self.depth - 1))
        for level in reversed(range(to_level, self.depth - 1)):
            hidden = doubled(self.expand[level](hidden), level_size(size, self.patch, level))
        return hidden

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        """log p(x|z) for each value: the mass of one of 255 grey levels, which is negative as for discrete data."""
        if self.noise_std is None:  # for grey values this is a cross-entropy, not a density
            return -functional.binary_cross_entropy_with_logits(decoded, images.clamp(0, 1), reduction="none")
        scale = math.log(255 * self.noise_std * math.sqrt(2 * math.pi))
        return -0.5 * ((decoded - images) / self.noise_std).square() - scale

    def expected(self, decoded: Tensor) -> Tensor:
        """The mean of p(x|z)."""
        return decoded.sigmoid() if self.noise_std is None else decoded

    def forward(self, images: Tensor) -> Tensor:
        means = {name: posterior.mean for name, posterior in self.encode(images).posteriors.items()}
        return self.expected(self.decode(means, images.shape[2:]))

    def traced_size(self) -> Sequence[int]:
        """One at which no layer takes a shortcut, so that the graph serves any size unless there is a context."""
        return self.context_size or [self.patch * 2 ** (self.depth - 1) * (self.grid + 1) + 1] * self.spatial_dims

    def __prepare_scriptable__(self) -> nn.Module:
        """For `torch.jit.script`, and so `monai.bundle ckpt_export`: `forward` as a traced graph."""
        example = torch.rand(2, self.in_channels, *self.traced_size(), device=next(self.parameters()).device)
        with eval_mode(self), warnings.catch_warnings(action="ignore", category=torch.jit.TracerWarning):
            return nn.Sequential(torch.jit.trace(self, example, check_trace=False))


def _posterior(parameters: Tensor) -> Posterior:
    mean, raw = parameters.float().contiguous().chunk(2, 1)
    # A soft bound keeps exp() finite without the dead gradients of a clamp.
    return Posterior(mean, LOG_VARIANCE_LIMIT * torch.tanh(raw / LOG_VARIANCE_LIMIT))
