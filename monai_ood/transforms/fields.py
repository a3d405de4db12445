"""Random numbers, smooth random fields and warps, drawn for a whole batch on its device."""

import math
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.grids import along_axes, coarser, enlarge, per_case, remembered

_EDGES = {"zeros": 0, "border": 1}  # the first row of a padded plane that is read
_MOST_ROWS = 8000  # in a longer strip, float32 would misplace a point by over a thousandth of a voxel


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One number a case."""
    return per_case(torch.empty(len(like), device=like.device).uniform_(low, high), like)


def log_uniform(like: Tensor, low: float, high: float) -> Tensor:
    return uniform(like, math.log(low), math.log(high)).exp()


def chance(like: Tensor, probability: float) -> Tensor:
    return (uniform(like, 0, 1) < probability).float()


def sign(like: Tensor) -> Tensor:
    return 2 * chance(like, 0.5) - 1


@cache
def constants(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Copied to the device once: every copy makes a GPU wait. Do not write to it."""
    return torch.tensor(values, dtype=torch.float32, device=device)


def smooth_noise(like: Tensor, cell: float, channels: int = 1, size: Sequence[int] | None = None) -> Tensor:
    """Gaussian noise drawn every `cell` pixels and enlarged to `size`, by default that of `like`."""
    size = size or like.shape[2:]
    knots = [length + 1 for length in coarser(size, cell)]
    return enlarge(torch.randn(len(like), channels, *knots, device=like.device), size)


def coordinates(size: Sequence[int], device: torch.device) -> Tensor:
    """Pixel centres from −1 to 1, shaped (1, axes, *size)."""
    axes = [(torch.arange(length, device=device) + 0.5) * 2 / length - 1 for length in size]
    return torch.stack(torch.meshgrid(axes, indexing="ij"))[None]


def mapped(positions: Tensor, matrices: Tensor, offsets: Tensor) -> Tensor:
    """One set of `coordinates` under several affine maps, shaped (maps, axes, axes) and (maps, axes, 1)."""
    flat = torch.addmm(offsets.flatten(0, 1), matrices.flatten(0, 1), positions[0].flatten(1))
    return flat.view(len(matrices), *positions.shape[1:])


def sample_at(images: Tensor, positions: Tensor, padding: str = "border", mode: str = "bilinear") -> Tensor:
    """Interpolate at `positions`, which are laid out like `coordinates`."""
    if images.ndim == 3:  # grid_sample has no 1D form
        flat = torch.stack([torch.zeros_like(positions), positions], 1)
        return sample_at(images[:, :, None], flat, padding, mode)[:, :, 0]
    usual = mode == "bilinear" and padding in _EDGES
    if usual and images.ndim == 5 and images.is_cpu and images.shape[2:4].numel() <= _MOST_ROWS:
        return _between_planes(images, positions, padding)
    grid = positions.flip(1).movedim(1, -1)
    return functional.grid_sample(images, grid, mode=mode, padding_mode=padding, align_corners=False)


def _between_planes(volumes: Tensor, positions: Tensor, padding: str) -> Tensor:
    """On a CPU only the 2D form is vectorised. So the planes are laid end to end, each with the next as channels."""
    deep, high, _ = volumes.shape[2:]
    padded, edge = functional.pad(volumes, [0, 0, 1, 1, 1, 1]), _EDGES[padding]
    strip = torch.cat([padded[:, :, :-1], padded[:, :, 1:]], 1).flatten(2, 3)
    across, down, along = positions.flatten(2)[:, :, None, None].unbind(1)
    depths, rows = (
        (own * (length / 2)).add_((length + 1) / 2).clamp_(edge, length + 1 - edge)
        for own, length in ((across, deep), (down, high))
    )
    planes = depths.floor().clamp_(max=deep)
    rows.add_(0.5 - strip.shape[2] / 2).add_(planes, alpha=high + 2).mul_(2 / strip.shape[2])
    grid = torch.cat([along, rows], 1).movedim(1, -1)
    near, far = functional.grid_sample(strip, grid, padding_mode=padding, align_corners=False).chunk(2, 1)
    return near.lerp(far, depths.sub_(planes)).view(len(volumes), -1, *positions.shape[2:])


def blur(images: Tensor, std: Tensor) -> Tensor:
    """Gaussian blur; `std` is in pixels, shaped (batch, axes)."""
    sides = enumerate(images.shape[2:])
    return along_axes(
        images, [_blurring(images.device, length, std[:, axis, None, None, None]) for axis, length in sides]
    )


def _blurring(device: torch.device, length: int, std: Tensor | float) -> Tensor:
    steps = torch.arange(length, device=device)
    return torch.softmax(-0.5 * ((steps[None, None, :, None] - steps) / std).square().clamp(max=60), 3)


_even_blurring = remembered(_blurring)


def interpolation_blur(images: Tensor, axes: Sequence[int]) -> Tensor:
    """The blur that linear or cubic interpolation leaves along `axes`, at a random strength."""
    side = uniform(images, 0.02, 0.11)
    for axis in axes:
        share = side * uniform(images, 0.8, 1.2)
        images = images + share * (images.roll(1, axis + 2) + images.roll(-1, axis + 2) - 2 * images)
    return images


def blur_evenly(images: Tensor, pixels: float) -> Tensor:
    """`blur` with one width for every case and axis."""
    return along_axes(images, [_even_blurring(images.device, length, pixels) for length in images.shape[2:]])
