"""The quality of an MRI scan, measured on the file's own grid, before resampling could hide anything.

A scanner fills k-space line by line, so most faults leave a mark in the spectrum along one axis: ghosts a ripple,
motion a step, blur a slope. None of these measures knows anatomy.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy import fft, ndimage
from torch import Tensor

from monai_ood.grids import coarser, enlarge, shrink
from monai_ood.transforms.fields import blur
from monai_ood.transforms.intensity import TISSUE, foreground

_BANDS = np.linspace(0.1, 0.9, 9)  # centres, as shares of the Nyquist frequency
_OUTLINE_MM = 5.0  # the head's outline is smoothed by this much
_QUIETEST = 1e-3  # noise below this is rounding
_LINES_A_SIDE = 0.09  # the share of the lines that are averaged to find a step


def scan_quality(scans: Tensor, spacing: Sequence[float]) -> dict[str, Tensor]:
    """Measures of normalised scans shaped (slices, *space), pooled over the slices. A volume is one slice.

    Returns:
        snr: typical tissue over the noise within tissue.
        air_noise: the noise around the head, as a share of typical tissue.
        noisy_planes: for each axis, the log of how far one plane's fine detail exceeds that of its neighbours.
        spike: the log of how far the oddest point of k-space stands above its neighbours.
        ghost_to_signal: the strongest shifted copy of the image, as a share of the image.
        echo: for each axis, how far such a copy stands out.
        line_steps, line_scatter: how abruptly and how irregularly the power changes from line to line of k-space.
        sharpness: the root-mean-square frequency along each axis, in cycles per cm.
        fine_detail: the log power near the highest frequency along each axis, relative to low frequencies.
        spectrum_shape: what is left of each axis's log power after the smooth fall that interpolation gives.
    """
    taper = torch.from_numpy(_taper(scans.shape))
    tissue, air, interior, level = _regions(scans, spacing)
    axes = tuple(range(1, scans.ndim))
    whole = _power((scans * taper).numpy(), axes)
    # The edge of a skull-stripped brain is sharp whatever the scan is like, so sharpness is measured within.
    inner = _power((scans - level).mul_(interior).mul_(taper).numpy(), axes)
    whole_logs, inner_logs = np.log(whole), np.log(inner)
    cepstra, steps, sharpness, bands = [], [], [], []
    for axis, mm in zip(axes, spacing, strict=True):
        length = scans.shape[axis]
        lines, inner_lines, power = (_along(spectrum, axis, length) for spectrum in (whole_logs, inner_logs, inner))
        cepstra.append(_echoes(lines, length))
        steps.append(_largest_drop((lines + inner_lines) / 2))
        frequencies = fft.rfftfreq(length)
        sharpness.append(10 / mm * math.sqrt(power @ frequencies**2 / power.sum()))
        shares = np.exp(-0.5 * ((2 * frequencies - _BANDS[:, None]) / max(0.05, 1 / length)) ** 2)
        bands.append(shares @ np.log(power) / shares.sum(1))
    profiles, (echoes, ghosts, scatters) = np.array(bands), np.array(cepstra).T
    roll_offs = np.linalg.qr(_BANDS[:, None] ** [0, 2, 6])[0]
    finest = _finest_detail(scans, axes)
    measures = {
        "snr": TISSUE / max(_QUIETEST, 1.4826 * _median(finest, tissue)),
        "air_noise": 1.4826 * _median(finest, air) / TISSUE,
        "noisy_planes": [_noisiest_plane(finest, axis) for axis in axes],
        "spike": _spike(whole, scans.shape[1:]),
        "echo": echoes,
        "ghost_to_signal": max(ghosts),
        "line_steps": steps,
        "line_scatter": scatters,
        "sharpness": sharpness,
        "fine_detail": profiles[:, -1] - profiles[:, :2].mean(1),
        "spectrum_shape": (profiles - profiles @ roll_offs @ roll_offs.T).ravel(),
    }
    return {name: torch.tensor(np.atleast_1d(value), dtype=torch.float32) for name, value in measures.items()}


def _regions(scans: Tensor, spacing: Sequence[float]) -> tuple[np.ndarray, np.ndarray, Tensor, Tensor]:
    """Where tissue and air are; a window that fades out towards the tissue's edge; and the tissue's local level."""
    size = scans.shape[1:]
    grid = [max(2, coarser([length], max(2, 3 / mm))[0]) for length, mm in zip(size, spacing, strict=True)]
    small = shrink(scans[:, None], grid)
    widths = [max(1.0, _OUTLINE_MM * new / (old * mm)) for old, new, mm in zip(size, grid, spacing, strict=True)]
    filled = foreground(small)
    share, level = blur(torch.cat([filled, small * filled], 1), torch.tensor([widths] * len(scans))).split(1, 1)
    share, level = enlarge(torch.cat([share, level / (share + 1e-3)], 1), size).unbind(1)
    window = (share - 0.7).div_(0.25).clamp_(0, 1).square_()
    return (share > 0.9).numpy(), (share < 0.01).numpy(), window, level


def _taper(shape: Sequence[int]) -> np.ndarray:
    """Fades the grid's border, where a neck ends abruptly."""
    window = np.ones((), np.float32)
    for length in shape[1:]:
        distance = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        window = window[..., None] * np.sin(np.pi / 2 * np.minimum(distance / 4, 1), dtype=np.float32) ** 2
    return window


def _power(values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    spectrum = torch.from_numpy(fft.rfftn(values, axes=axes, norm="ortho", workers=torch.get_num_threads()))
    return spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag).add_(1e-9).numpy()


def _along(spectrum: np.ndarray, axis: int, length: int) -> np.ndarray:
    """The mean over the other axes, for frequencies from 0 to the highest."""
    lines = spectrum.mean(tuple(other for other in range(spectrum.ndim) if other != axis), dtype=np.float64)
    half = np.arange(length // 2 + 1)
    return lines if axis == spectrum.ndim - 1 else (lines[half] + lines[-half]) / 2


def _echoes(lines: np.ndarray, length: int) -> tuple[float, float, float]:
    """In the cepstrum a shifted copy is one peak, and disagreeing lines raise every lag.

    Gives the peak's height over that floor, the copy's strength, and the floor.
    """
    steps = np.arange(len(lines))
    # The centre of k-space is anatomy, and blur may empty its far end.
    fading = np.cos(np.pi / 2 * (steps / len(lines)) ** 4) ** 2 * -np.expm1(-((steps / 2) ** 2))
    smooth = ndimage.gaussian_filter1d(lines, max(1, length / 16), mode="mirror")
    lags = np.abs(fft.irfft((lines - smooth) * fading, length))[length // 8 : length // 2 + 1] / fading.mean()
    floor = float(np.median(lags))
    half_way = length % 2 == 0 and lags.argmax() == len(lags) - 1  # there a copy meets its own mirror image
    return lags.max() - 4 * floor, lags.max() / (1 + half_way), floor


def _largest_drop(lines: np.ndarray) -> float:
    """The largest fall of log power from a few lines to the next few, beyond the slope on either side."""
    side = max(1, round(_LINES_A_SIDE * len(lines)))
    means = np.convolve(lines, np.ones(side) / side, "valid")
    changes = means[side:] - means[:-side]
    around = np.pad(changes, side, mode="edge")
    drops = (around[: -2 * side] + around[2 * side :]) / 2 - changes
    places = (np.arange(len(drops)) + side) / len(lines)
    return float(drops[(places > 0.12) & (places < 0.6)].max(initial=0))


def _spike(power: np.ndarray, size: Sequence[int]) -> float:
    heights = np.sqrt(power)
    around = ndimage.uniform_filter(heights, [1, *[7] * len(size)], mode=["wrap"] * len(size) + ["mirror"])
    ratios = heights / (around + 1e-4)
    centre = [np.flatnonzero(np.abs(fft.fftfreq(length)) < max(0.03, 2.5 / length)) for length in size]
    centre[-1] = centre[-1][centre[-1] < power.shape[-1]]
    ratios[np.ix_(np.arange(len(power)), *centre)] = 0
    return math.log(max(1.0, float(ratios.max())))


def _finest_detail(values: Tensor, axes: tuple[int, ...]) -> np.ndarray:
    """Second differences along every axis in turn, which leave white noise its spread and anatomy little."""
    for axis in axes:
        values = values.diff(2, axis)
    return values.abs_().div_(6 ** (len(axes) / 2)).numpy()


def _noisiest_plane(finest: np.ndarray, axis: int) -> float:
    if not finest.size:
        return 0.0
    planes = finest.mean(tuple(other for other in range(finest.ndim) if other != axis))
    planes = np.log(planes + 0.5 * planes.mean() + _QUIETEST)  # planes of air must not count
    return float((planes - ndimage.median_filter(planes, 11, mode="nearest")).max())


def _median(finest: np.ndarray, where: np.ndarray) -> float:
    chosen = finest[where[(slice(None), *[slice(1, -1)] * (where.ndim - 1))]]
    return float(np.median(chosen[:: 1 + len(chosen) // 200_000])) if len(chosen) else 0.0
