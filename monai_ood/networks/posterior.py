"""The diagonal Gaussian q(z|x), and its divergence from the priors."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

WIDE_STD = math.exp(0.65)
_DOUBT_SCALE = 8.0


class Posterior(NamedTuple):
    """Both tensors are (batch, channels) for a vector latent and (batch, channels, *grid) for a spatial one."""

    mean: Tensor
    log_variance: Tensor

    def kl(self, prior_std: Tensor | float = 1.0, prior_mean: Tensor | float = 0.0) -> Tensor:
        """KL(q ‖ N(prior_mean, prior_std²)) for each latent variable."""
        log_ratio = self.log_variance - 2 * (prior_std.log() if isinstance(prior_std, Tensor) else math.log(prior_std))
        return 0.5 * (log_ratio.exp() - 1 - log_ratio + ((self.mean - prior_mean) / prior_std).square())

    def incp_kl(self, wide_std: float) -> Tensor:
        """The divergence from a wide prior centred on the posterior's own mean: ½ (r − 1 − ln r), r = σ²/wide_std²."""
        return self.kl(wide_std, self.mean)

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + (0.5 * self.log_variance).exp() * noise

    def width(self) -> Tensor:
        """The log of the variance averaged over channels: 0 for the standard prior, above 0 where q is wider."""
        if self.log_variance.shape[1] == 1:
            return self.log_variance
        return torch.logsumexp(self.log_variance, 1, keepdim=True) - math.log(self.log_variance.shape[1])

    def doubt(self, wide_std: float) -> Tensor:
        """The log-odds that q belongs to the wide prior and not the standard one; 0 halfway between their widths."""
        return _DOUBT_SCALE * (self.width() - math.log(wide_std))
