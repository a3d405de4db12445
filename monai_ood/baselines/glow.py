"""A small Glow (Kingma and Dhariwal, 2018)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.baselines.levels import LEVELS, grey_levels
from monai_ood.baselines.likelihood import Density
from monai_ood.grids import per_case
from monai_ood.losses.elbo import total
from monai_ood.networks.blocks import fold
from monai_ood.networks.convolutions import convolution
from monai_ood.scores.statistics import fixed_noise

_SPAN = 4.0  # the levels are spread over this range, to start near the prior's width


class Glow(Density):
    """log p(x) = log N(f(x); 0, prior_std² I) + log |det ∂f/∂x|, with the levels filled by uniform noise.

    Args:
        levels: each halves the resolution. The image is padded with black to fit.
        depth: steps in each level.
        width: of the coupling networks.
    """

    def __init__(
        self, in_channels: int = 1, size: Sequence[int] = (28, 28), width: int = 48, depth: int = 4, levels: int = 2
    ) -> None:
        super().__init__()
        self.in_channels, self.size, self.width, self.depth, self.levels = in_channels, size, width, depth, levels
        self.stages = nn.ModuleList(
            nn.ModuleList(_Step(len(size), in_channels * 2 ** (len(size) * level), width) for _ in range(depth))
            for level in range(1, levels + 1)
        )

    def forward(self, images: Tensor, prior_std: Tensor | float = 1.0) -> Tensor:
        padding = [amount for length in reversed(images.shape[2:]) for amount in (0, -length % 2**self.levels)]
        levels = functional.pad(grey_levels(images), padding)
        filling = torch.rand_like(levels) if self.training else torch.special.ndtr(fixed_noise(levels))
        latent, log_determinant = self.flow(_SPAN * ((levels + filling) / LEVELS - 0.5))
        constant = math.log(_SPAN / LEVELS / math.sqrt(2 * math.pi) / prior_std)
        return total(constant - 0.5 * (latent / prior_std).square()) + log_determinant

    def flow(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """f(x) and log |det ∂f/∂x|."""
        log_determinant = values.new_zeros(values.shape[0])
        for stage in self.stages:
            values = fold(values, 2)
            for step in stage.children():
                values, change = step(values)
                log_determinant = log_determinant + change
        return values, log_determinant


class _Step(nn.Module):
    """A scale and shift for each channel, an invertible 1×1 convolution, and an affine coupling."""

    def __init__(self, spatial_dims: int, channels: int, width: int) -> None:
        super().__init__()
        self.log_scale, self.shift = nn.Parameter(torch.zeros(1, channels)), nn.Parameter(torch.zeros(1, channels))
        self.mixing = nn.Parameter(nn.init.orthogonal_(torch.empty(channels, channels)))
        self.coupling = nn.Sequential(
            convolution(spatial_dims, channels // 2, width),
            nn.ReLU(),
            convolution(spatial_dims, width, width, 1),
            nn.ReLU(),
            convolution(spatial_dims, width, channels),
        )
        for parameter in self.coupling[-1].parameters():
            nn.init.zeros_(parameter)  # so that the coupling starts as the identity

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(values.device.type, enabled=False):  # rounding would lose what the determinant counts
            values = (values + per_case(self.shift, values)) * per_case(self.log_scale.exp(), values)
            kept, changed = (values.movedim(1, -1) @ self.mixing).movedim(-1, 1).chunk(2, 1)
            linear = values[0, 0].numel() * (self.log_scale.sum() + torch.linalg.slogdet(self.mixing)[1])
        shift, raw = self.coupling(kept).float().chunk(2, 1)
        log_scale = 2 * torch.tanh(raw / 2)
        return torch.cat([kept, (changed + shift) * log_scale.exp()], 1), linear + total(log_scale)
