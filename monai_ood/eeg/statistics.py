"""Statistics of a window: those of the VAE, and beside them its spectrum, amplitude and waveform."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy.signal.windows import tukey
from torch import Tensor

from monai_ood.eeg.scaling import log_amplitude, standardised
from monai_ood.scores import Statistics, VAEStatistics

_HIGHEST = 0.8  # of the Nyquist frequency; above it, resampling has too much say
_FEWEST_BINS = 2


@dataclass
class SignalStatistics(VAEStatistics):
    """Adds `bands`, `amplitude` and `waveform`: the skewness and kurtosis of the signal and of its slope.

    Args:
        bands: the number of frequency bands, narrow at the bottom; a short window has fewer.
    """

    bands: int = 20

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        shapes = standardised(inputs[:, 0])
        both = (shapes, standardised(shapes.diff()))
        moments = [values.pow(order).mean(1).asinh() for values in both for order in (3, 4)]
        return super().__call__(inputs, network) | {
            "bands": log_band_powers(shapes, self.bands),
            "amplitude": log_amplitude(inputs).flatten(),
            "waveform": torch.stack(moments, 1),
        }


def log_band_powers(shapes: Tensor, bands: int) -> Tensor:
    length = shapes.shape[1]
    power = torch.fft.rfft(shapes * shapes.new_tensor(tukey(length, 0.5))).abs().square() / length
    bins = int(_HIGHEST * length / 2) - 1
    steps = np.arange(min(bands, bins // _FEWEST_BINS) + 1)
    edges = 1 + np.maximum(bins * (steps / steps[-1]) ** 2, _FEWEST_BINS * steps).round().astype(int)
    return (torch.stack([power[:, low:high].mean(1) for low, high in pairwise(edges)], 1) + 1e-8).log()
