"""Whole-image negatives. Each function takes a batch and a strength from 0 to 1 for each case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.grids import space_axes
from monai_ood.transforms.fields import blur, coordinates, sample_at, smooth_noise, uniform


def _cell(images: Tensor, fewest: float, most: float) -> float:
    """A cell size that puts between `fewest` and `most` cells along the image."""
    return max(images.shape[2:]) / (fewest * (most / fewest) ** torch.rand(()).item())


def white_noise(images: Tensor, strength: Tensor) -> Tensor:
    return images + 0.25 * strength * torch.randn_like(images)


def blotches(images: Tensor, strength: Tensor) -> Tensor:
    return images + 0.4 * strength * smooth_noise(images, _cell(images, 2, 16), images.shape[1])


def lost_resolution(images: Tensor, strength: Tensor) -> Tensor:
    axes = torch.empty(len(images), images.ndim - 2, device=images.device).uniform_(0.3, 1)
    return blur(images, 0.45 + 2 * strength.view(-1, 1) * axes)


def lost_contrast(images: Tensor, strength: Tensor) -> Tensor:
    return torch.lerp(images, images.mean(space_axes(images), keepdim=True), 0.85 * strength)


def smooth_mask(images: Tensor, strength: Tensor) -> Tensor:
    return images * (1 + 1.2 * strength * smooth_noise(images, _cell(images, 1.5, 6))).clamp_(0, 1.6)


def elastic_warp(images: Tensor, strength: Tensor) -> Tensor:
    shifts = 0.3 * strength * smooth_noise(images, _cell(images, 3, 8), images.ndim - 2)
    return sample_at(images, coordinates(images.shape[2:], images.device) + shifts)


CORRUPTIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    kind.__name__: kind for kind in (white_noise, blotches, lost_resolution, lost_contrast, smooth_mask, elastic_warp)
}


@dataclass
class StructuredCorruption:
    """One of `kinds` for each image, at a random strength; `limits` keeps the result within the data's range."""

    kinds: Sequence[str] = tuple(CORRUPTIONS)
    strength: tuple[float, float] = (0.3, 1.0)
    limits: tuple[float, float] | None = (0.0, 1.0)

    def __call__(self, images: Tensor) -> Tensor:
        kinds = [self.kinds[index] for index in torch.randperm(len(self.kinds))]
        parts = zip(kinds, images.tensor_split(min(len(kinds), len(images))), strict=False)
        corrupted = torch.cat([CORRUPTIONS[kind](part, uniform(part, *self.strength)) for kind, part in parts])
        return corrupted.clamp_(*self.limits) if self.limits else corrupted


@dataclass
class GaussianNoise:
    """The negatives of INCPVAE as published: x + ε, ε ~ N(0, std² I)."""

    std: float = 0.08

    def __call__(self, images: Tensor) -> Tensor:
        return images + self.std * torch.randn_like(images)
