"""VAEs with other distributions p(x|z) than the core's Gaussian of fixed spread."""

import math
from functools import wraps
from typing import Any, ClassVar

from torch import Tensor
from torch.nn import functional

from monai_ood.baselines.levels import LEVELS, TOP, grey_levels
from monai_ood.grids import per_case
from monai_ood.networks import VAE
from monai_ood.networks.blocks import convolution


class _OtherDecoder(VAE):
    """`decode` gives `outputs` parameters for each value of the image; `forward` still gives an image."""

    outputs: ClassVar[int] = 1

    @wraps(VAE.__init__)  # type: ignore[misc]  # a part is saved by its signature
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        values = self.in_channels * self.patch**self.spatial_dims
        self.to_image[-1] = convolution(self.spatial_dims, self.decoder_channels[0], values * self.outputs, 1)

    def expected(self, decoded: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.expected(super().forward(images))


class BernoulliVAE(_OtherDecoder):
    """Each value is the probability of a white pixel. For grey values this is a cross-entropy, not a density."""

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        return -functional.binary_cross_entropy_with_logits(decoded, images.clamp(0, 1), reduction="none")

    def expected(self, decoded: Tensor) -> Tensor:
        return decoded.sigmoid()


class GaussianVAE(_OtherDecoder):
    """A mean and a spread for each value (An and Cho, 2015). The spread is never below one grey level."""

    outputs = 2

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        mean, raw = decoded.chunk(2, 1)
        spread = functional.softplus(raw - 2) + 1 / TOP
        return -0.5 * ((mean - images) / spread).square() - (TOP * math.sqrt(2 * math.pi) * spread).log()

    def expected(self, decoded: Tensor) -> Tensor:
        return decoded.chunk(2, 1)[0]


class CategoricalVAE(_OtherDecoder):
    """A probability for each of 256 levels: a true discrete likelihood, at 256 times the output."""

    outputs = LEVELS

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        levels = grey_levels(images).long()
        return -functional.cross_entropy(decoded.unflatten(1, (LEVELS, -1)), levels, reduction="none")

    def expected(self, decoded: Tensor) -> Tensor:
        shares = decoded.unflatten(1, (LEVELS, -1)).softmax(1)
        return (shares * per_case(decoded.new_tensor([range(LEVELS)]) / TOP, shares)).sum(1)
