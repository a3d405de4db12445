"""Negatives and augmentation for batches of windows. They are general changes to a signal, and imitate no disease."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from monai_ood.eeg.scaling import MIDDLE, spread, standardised
from monai_ood.transforms.fields import chance, coordinates, log_uniform, sample_at, sign, smooth_noise, uniform


def _filtered(shapes: Tensor, gain: Callable[[Tensor], Tensor]) -> Tensor:
    """`gain` takes the square root of the frequency, from 0 to 1, which gives slow rhythms their due."""
    spectrum = torch.fft.rfft(shapes)
    pitch = torch.linspace(0, 1, spectrum.shape[-1], device=shapes.device).sqrt().expand(len(shapes), 1, -1)
    return standardised(torch.fft.irfft(spectrum * gain(pitch), shapes.shape[-1]))


def recoloured(shapes: Tensor, strength: Tensor) -> Tensor:
    curves = smooth_noise(shapes, 8, size=[64])
    return _filtered(shapes, lambda pitch: (2 * strength * sample_at(curves, 2 * pitch - 1)).exp())


def added_band(shapes: Tensor, strength: Tensor) -> Tensor:
    centre, width = uniform(shapes, 0.1, 0.95), log_uniform(shapes, 0.01, 0.3)
    band = _filtered(torch.randn_like(shapes), lambda pitch: (-((pitch - centre) / width).square()).exp())
    return standardised(shapes + 1.5 * strength * band)


def distorted(shapes: Tensor, strength: Tensor) -> Tensor:
    """Peaks are flattened or sharpened, about a random level."""
    shifted = shapes + uniform(shapes, -1, 1)
    return standardised(shifted.sign() * shifted.abs() ** (1.2 * strength * sign(shapes)).exp())


def rescaled(shapes: Tensor, strength: Tensor) -> Tensor:
    """Amplitudes are compressed here, so this is up to a factor of twenty in the recording."""
    return shapes * (0.6 * strength * sign(shapes)).exp()


def retimed(shapes: Tensor, strength: Tensor) -> Tensor:
    speed = (1.3 * strength * sign(shapes)).exp()
    return standardised(sample_at(shapes, speed * coordinates(shapes.shape[2:], shapes.device), "reflection"))


_KINDS = (recoloured, added_band, distorted, rescaled, retimed)


@dataclass
class SignalCorruption:
    """Each window is filtered, given a band of noise, distorted, rescaled, or played at another speed."""

    strength: tuple[float, float] = (0.4, 1.0)

    def __call__(self, windows: Tensor) -> Tensor:
        parts = zip(torch.randperm(len(_KINDS)), standardised(windows).tensor_split(len(_KINDS)), strict=True)
        shapes = [_KINDS[kind](part, uniform(part, *self.strength)) for kind, part in parts if len(part)]
        return MIDDLE + spread(windows) * torch.cat(shapes)


@dataclass
class LocalSignalCorruption:
    """The same within one interval, whose length is a share of the window between `length[0]` and `length[1]`."""

    corrupt: SignalCorruption = field(default_factory=SignalCorruption)
    length: tuple[float, float] = (0.15, 0.8)

    def __call__(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The corrupted windows, and the intervals as 0 or 1."""
        distance = (coordinates(windows.shape[2:], windows.device) - uniform(windows, -1, 1)).abs()
        weight = (0.5 + 8 * (log_uniform(windows, *self.length) - distance)).clamp_(0, 1)
        return torch.lerp(windows, self.corrupt(windows), weight), (weight > 0.5).float()


@dataclass
class SignalAugmentation:
    """Shifts a window by up to `shift` of its half-length, and reverses the polarity of a share `inverted`."""

    shift: float = 0.25
    inverted: float = 0.5

    def __call__(self, windows: Tensor) -> Tensor:
        length = windows.shape[-1]
        # Whole samples, for interpolation would dampen the high frequencies.
        steps = (uniform(windows, -self.shift, self.shift) * length / 2).round()
        moved = sample_at(windows, coordinates([length], windows.device) + 2 * steps / length, "reflection", "nearest")
        return torch.lerp(moved, 2 * MIDDLE - moved, chance(windows, self.inverted))
