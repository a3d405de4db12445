"""VAEs with other distributions p(x|z) than the core's Bernoulli and Gaussian of fixed spread."""

import math

from torch import Tensor
from torch.nn import functional

from monai_ood.baselines.levels import LEVELS, TOP, grey_levels
from monai_ood.grids import per_case
from monai_ood.networks import VAE


class GaussianVAE(VAE):
    """A mean and a spread for each value (An and Cho, 2015). The spread is never below one grey level."""

    outputs = 2

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        mean, raw = decoded.chunk(2, 1)
        spread = functional.softplus(raw - 2) + 1 / TOP
        return -0.5 * ((mean - images) / spread).square() - (TOP * math.sqrt(2 * math.pi) * spread).log()

    def expected(self, decoded: Tensor) -> Tensor:
        return decoded.chunk(2, 1)[0]


class CategoricalVAE(VAE):
    """A probability for each of 256 levels: a true discrete likelihood, at 256 times the output."""

    outputs = LEVELS

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        levels = grey_levels(images).long()
        return -functional.cross_entropy(decoded.unflatten(1, (LEVELS, -1)), levels, reduction="none")

    def expected(self, decoded: Tensor) -> Tensor:
        shares = decoded.unflatten(1, (LEVELS, -1)).softmax(1)
        return (shares * per_case(decoded.new_tensor([range(LEVELS)]) / TOP, shares)).sum(1)
