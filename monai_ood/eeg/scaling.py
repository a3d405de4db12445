"""A window's values on the network's scale.

Amplitudes of normal EEG span a factor of twenty, and of abnormal EEG far more. Each window keeps its shape, and its
amplitude is compressed by a power, which loses nothing.
"""

import torch
from torch import Tensor

MIDDLE = 0.5  # the losses and their negatives expect values from about 0 to 1
_TYPICAL_SPREAD, _POWER, _FLAT = 0.15, 0.2, 1e-6


def spread(windows: Tensor) -> Tensor:
    return windows.std(-1, correction=0, keepdim=True)


def standardised(windows: Tensor) -> Tensor:
    return (windows - windows.mean(-1, keepdim=True)) / spread(windows).clamp(min=_FLAT)


def compressed(windows: Tensor) -> Tensor:
    """`windows` are in units of their channel's typical amplitude."""
    windows = windows.double()
    return (MIDDLE + _TYPICAL_SPREAD * spread(windows) ** _POWER * standardised(windows)).float()


def log_amplitude(items: Tensor) -> Tensor:
    """Of the windows before they were compressed."""
    return torch.log(spread(items) / _TYPICAL_SPREAD + _FLAT) / _POWER
