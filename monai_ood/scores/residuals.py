"""Statistics of any network that reconstructs its input."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from monai_ood.grids import enlarge
from monai_ood.scores.appearance import spectrum
from monai_ood.scores.statistics import Statistics, StatisticsInferer, error_map, errors_by_scale, peak_of


@dataclass
class ResidualStatistics(StatisticsInferer):
    """`residuals` holds the log error at three scales, the map is the error, and `local` the mean over its peak.

    Args:
        peak: the share of the image that `local` is taken over.
    """

    peak: float = 0.002

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        residual = self.restore(inputs, network) - inputs
        errors = error_map(residual)
        return {
            "residuals": errors_by_scale(residual),
            "spectrum": spectrum(inputs),
            "local": peak_of(errors, self.peak),
            "map": enlarge(errors, inputs.shape[2:]),
        }

    def restore(self, inputs: Tensor, network: Any) -> Tensor:
        output = network(inputs)
        return output[0] if isinstance(output, tuple | list) else output  # MONAI's VAE adds its latents
