"""Whether values have a unit, and a fixed scale for those that do."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from monai_ood.transforms.intensity import BRIGHTEST

AIR = -1000.0  # Hounsfield units
_SAMPLES = 100_000
_KNOTS = 33
_EQUALISED = 0.65  # the rest of the scale is linear


def sample_of(values: Tensor) -> np.ndarray:
    """Some values of one channel, without any padding that lies far below the others."""
    step = max(1, round((values.numel() / _SAMPLES) ** (1 / values.ndim)))
    sample = values[(slice(None, None, step),) * values.ndim].numpy().ravel()
    rest = sample[sample > sample.min()]
    return rest if rest.size and rest.min() - sample.min() > 0.25 * np.ptp(rest) else sample


def is_ct(sample: np.ndarray) -> bool:
    """Air lies at −1000, and most of the rest near water."""
    in_air, solid = np.abs(sample - AIR) < 100, sample > AIR / 2
    near_water = np.abs(sample) < 150
    return bool(near_water.sum() > 0.4 * solid.sum() and in_air.sum() > 0.2 * (~solid).sum() and in_air.mean() > 0.02)


def has_units(samples: Sequence[np.ndarray]) -> bool:
    """Whether most look like CT, with air or without, or like PET in SUV. MRI's scale says nothing."""

    def looks_so(sample: np.ndarray) -> bool:
        low, median, high = np.quantile(sample, [0.005, 0.5, 1])
        tissue = np.median(sample[sample > 0.1]) if high > 0.1 else 0
        in_suv = -0.1 < low < 0.3 and 0.2 < tissue < 3 and high > max(3, 4 * tissue) and (sample % 1).any()
        return bool(is_ct(sample) or (low < -30 and -150 < median < 400) or in_suv)

    return 2 * sum(map(looks_so, samples)) > len(samples)


def fixed_scale(samples: Sequence[np.ndarray], window: Sequence[float] | None = None) -> Tensor:
    """The values that become 0, 1/32 and so on to 1. Without a `window`, common values get most of the room.

    A linear scale from air to bone would leave soft tissues next to no contrast.
    """
    if window is not None:
        return torch.linspace(window[0], window[1], _KNOTS)
    pooled = np.concatenate(samples).astype(np.float64)
    low, high = np.quantile(pooled, [0.005, 0.999]).tolist()
    low = AIR if is_ct(pooled) else low
    high = max(high, low + 1e-6)
    solid = np.sort(pooled[(pooled > low + 0.05 * (high - low)) & (pooled <= high)])
    values = np.linspace(low, high, 4096)
    shares = _EQUALISED * solid.searchsorted(values, "right") / max(1, len(solid))
    shares += np.linspace(0, 1 - shares[-1], len(values))
    return torch.from_numpy(np.interp(np.linspace(0, 1, _KNOTS), shares, values)).float()


def on_scale(values: Tensor, knots: Tensor) -> Tensor:
    """What is brighter than the scale's end has room up to `BRIGHTEST`."""
    far = 2 * knots[-1:] - knots[:1]
    levels = [*np.linspace(0, 1, len(knots)), BRIGHTEST]
    return torch.from_numpy(np.interp(values.numpy(), torch.cat([knots, far]).numpy(), levels)).float()


def scale_of(sample: np.ndarray, knots: Tensor) -> Tensor:
    """Three numbers that a change of units moves and anatomy does not: black, tissue, and the log of their distance."""
    black, width = np.quantile(sample, 0.02), float(knots[-1] - knots[0])
    tissue = np.median(sample[sample >= min(sample.mean(), sample.max())])
    return torch.tensor([*np.arcsinh([black / width, tissue / width]), np.log((tissue - black) / width + 1e-3)]).float()
