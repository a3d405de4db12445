"""A small PixelCNN (van den Oord et al., 2016) with a mixture of discretised logistics (Salimans et al., 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.baselines.levels import TOP, grey_levels
from monai_ood.baselines.likelihood import Density
from monai_ood.grids import channels_last
from monai_ood.losses.elbo import total
from monai_ood.networks.convolutions import convolution


class PixelCNN(Density):
    """p(x) = Π p(pixel | the pixels before it). A pixel's channels are independent, given those.

    Each component is a mean plus a scale times logistic noise. That noise is the prior that `prior_std` scales.
    """

    def __init__(
        self, in_channels: int = 1, size: Sequence[int] = (28, 28), width: int = 32, depth: int = 4, components: int = 3
    ) -> None:
        super().__init__()
        self.in_channels, self.size, self.width, self.depth = in_channels, size, width, depth
        self.components = components
        self.first = _Masked(len(size), in_channels, width, 5, sees_itself=False)
        self.layers = nn.ModuleList(_Masked(len(size), width, width, 3, sees_itself=True) for _ in range(depth))
        self.last = convolution(len(size), width, 3 * components * in_channels, 1)

    def forward(self, images: Tensor, prior_std: Tensor | float = 1.0) -> Tensor:
        return total(self.log_probabilities(images, prior_std))

    def log_probabilities(self, images: Tensor, prior_std: Tensor | float = 1.0) -> Tensor:
        """Of each value, given the pixels before it."""
        levels = grey_levels(images)
        values = 2 * levels / TOP - 1
        hidden = self.first(values).contiguous(memory_format=channels_last(images.ndim))
        for layer in self.layers:
            hidden = hidden + layer(hidden.relu())
        with torch.autocast(images.device.type, enabled=False):  # bfloat16 cannot tell all 256 levels apart
            outputs = self.last(hidden.relu().float()).contiguous()
        weights, means, raw = outputs.unflatten(1, (3, self.components, -1)).unbind(1)
        sharpness = torch.exp(2 - 6 * torch.tanh(raw / 3)) / prior_std
        offsets, levels = values[:, None] - means, levels[:, None]
        # The mass between two edges, σ(b) − σ(a) = σ(b) σ(−a) (1 − e^(a−b)); the outer levels take the tails.
        has_upper, has_lower = levels < TOP, levels > 0
        masses = (
            has_upper * functional.logsigmoid(sharpness * (offsets + 1 / TOP))
            + has_lower * functional.logsigmoid(sharpness * (1 / TOP - offsets))
            + (has_upper & has_lower) * torch.log(-torch.expm1(-2 * sharpness / TOP))
        )
        return torch.logsumexp(weights.log_softmax(1) + masses, 1)


class _Masked(nn.Module):
    """A convolution that sees only what comes earlier in reading order."""

    mask: Tensor

    def __init__(self, spatial_dims: int, inputs: int, outputs: int, kernel: int, sees_itself: bool) -> None:
        super().__init__()
        self.layer = convolution(spatial_dims, inputs, outputs, kernel)
        places = kernel**spatial_dims
        self.register_buffer(
            "mask", (torch.arange(places) < places // 2 + sees_itself).reshape([kernel] * spatial_dims)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.func.functional_call(
            self.layer, {"weight": self.mask * self.layer.get_parameter("weight")}, hidden
        )
