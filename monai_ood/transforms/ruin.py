"""Negatives that no one would take for normal. Each function ruins every image of a batch in its own way."""

from collections.abc import Callable

import torch
from torch import Tensor

from monai_ood.grids import per_case, space_axes
from monai_ood.transforms.fields import blur, chance, coordinates, log_uniform, sample_at, smooth_noise, uniform

type Ruin = Callable[[Tensor], Tensor]


def _along_an_axis(images: Tensor) -> Tensor:
    """Each image's position along one random axis and direction, from −1 to 1."""
    positions = coordinates(images.shape[2:], images.device)[0]
    chosen = positions[torch.randint(len(positions), (len(images),))][:, None]
    return chosen * (2 * chance(images, 0.5) - 1)


def _range(images: Tensor) -> tuple[Tensor, Tensor]:
    axes = (1, *space_axes(images))
    return images.amin(axes, keepdim=True), images.amax(axes, keepdim=True)


def part_lost(images: Tensor) -> Tensor:
    filling = chance(images, 0.3) * uniform(images, 0, 1) * _range(images)[1]
    return torch.where(_along_an_axis(images) < uniform(images, -0.1, 0.2), filling, images)


def rearranged(images: Tensor) -> Tensor:
    """Shifted around by about half, along one axis or several."""
    dims = images.ndim - 2
    shape = (len(images), dims, *[1] * dims)
    draws = torch.rand(shape, device=images.device)
    shifted = (draws >= draws.amax(1, keepdim=True)) | (draws > 0.7)
    lengths = images.new_tensor(images.shape[2:]).view(shape[1:])
    shifts = shifted * (torch.empty_like(draws).uniform_(0.35, 0.65) * lengths).round() * 2 / lengths
    return sample_at(images, (coordinates(images.shape[2:], images.device) + shifts + 1) % 2 - 1, mode="nearest")


def shuffled(images: Tensor) -> Tensor:
    """Bands of it change places."""
    axis = int(torch.randint(2, images.ndim, ()))
    bands = images.tensor_split(4, axis)
    return torch.cat([bands[place] for place in ((2, 0, 3, 1), (1, 3, 0, 2))[int(torch.randint(2, ()))]], axis)


def negative(images: Tensor) -> Tensor:
    low, high = _range(images)
    return low + high - images


def reversed_tones(images: Tensor) -> Tensor:
    low, high = _range(images)
    top = torch.lerp(low + high, high.clamp(min=1), chance(images, 0.5))
    return (top - images) * torch.where(chance(images, 0.3) > 0, 0.5 / top, 1)  # as it may be normalised afterwards


def reversed_within(images: Tensor) -> Tensor:
    """A dark background stays dark. Normalising does that to an inverted scan."""
    low, high = _range(images)
    return (
        (high - images) * log_uniform(images, 0.4, 1.5) * (images > torch.lerp(low, high, uniform(images, 0.01, 0.08)))
    )


def striped(images: Tensor) -> Tensor:
    low, high = _range(images)
    waves = (_along_an_axis(images) * log_uniform(images, 10, 100) + uniform(images, 0, 7)).sin()
    return torch.lerp(images, low + (high - low) * (waves * 2 + 0.5).clamp(0, 1), uniform(images, 0.25, 1))


def replaced(images: Tensor) -> Tensor:
    """By noise of any grain, of which at times only the peaks show."""
    grain = (max(images.shape[2:]) / 4) ** torch.rand(()).item()
    coarse = smooth_noise(images, grain, images.shape[1] if torch.rand(()) < 0.5 else 1)
    field = torch.lerp(torch.randn_like(images), coarse, chance(images, 0.6))
    level = (uniform(images, 0, 0.7) - 0.9 * chance(images, 0.25)).clamp(min=-0.4)
    return (level + log_uniform(images, 0.08, 0.6) * field).clamp(min=0) + 0.02 * torch.rand_like(images)


def speckled(images: Tensor) -> Tensor:
    """Replaced by scattered spots of one colour on a dark ground."""
    points = (torch.rand_like(images[:, :1]) < log_uniform(images, 5, 200) / images[0, 0].numel()).float()
    spots = blur(
        points, (max(images.shape[2:]) * log_uniform(images, 0.01, 0.08)).view(-1, 1).expand(-1, images.ndim - 2)
    )
    tints = per_case(torch.rand(images.shape[:2], device=images.device), images) * 0.7 + 0.3
    ground = uniform(images, -0.1, 0.3).clamp(min=0) + uniform(images, 0, 0.05) * torch.rand_like(images)
    return ground + (1 - ground) * tints * spots / (_range(spots)[1] + 1e-6)


# A seam is the hardest to see, so it is drawn twice as often.
RUINS = (part_lost, rearranged, rearranged, shuffled, reversed_tones, reversed_within, striped, replaced, speckled)
