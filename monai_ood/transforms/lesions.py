"""Local negatives: regions of a normal image are made to look unlike their surroundings."""

from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.grids import coarser, enlarge, per_case, shrink, space_axes
from monai_ood.transforms.fields import blur_evenly, chance, coordinates, log_uniform, mapped, smooth_noise, uniform
from monai_ood.transforms.intensity import standing_out

_ANYWHERE = 0.03  # how likely a region is on the background, beside one on the object


@dataclass
class LocalCorruption:
    """Irregular regions with soft or hard edges turn darker or brighter, smoother or differently textured.

    Nothing here imitates one disease.

    Args:
        regions: the most regions in one image; each is present with probability `presence`.
        radius: the range of a region's radius, as a share of the image's half-width.
        contrast: the range of its change in brightness.
        foreground: regions lie where the image is brighter than this; None allows them anywhere.
        darker: the share of regions that turn darker, not brighter.
        by_size: an object that is smaller than others gets fewer regions, lest any small object be taken for one.
    """

    regions: int = 3
    presence: float = 0.55
    radius: tuple[float, float] = (0.05, 0.42)
    contrast: tuple[float, float] = (0.08, 0.5)
    foreground: float | None = None
    darker: float = 0.5
    by_size: bool = False

    def __call__(self, images: Tensor, likely: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The corrupted images, and the regions as 0 or 1. `likely`, at half the resolution, says where they lie."""
        size = images.shape[2:]
        # Outlines and shading are smooth, so half the resolution is enough to draw them.
        small = shrink(images, coarser(size, 2))
        tissue = self._tissue(small)
        spread = max(small.shape[2:]) / 20
        interior = blur_evenly(tissue, spread)
        likely = self._preference(small, interior, spread) if likely is None else likely
        depth, nearest = self._depths(small, likely).max(1, keepdim=True)

        weight = (depth / self._each(nearest, 0.08, 0.8) + 0.5).clamp_(-2, 3)
        weight = enlarge(weight, size).clamp_(0, 1)
        if self.foreground is not None:
            # Dark spaces that the anatomy encloses are overgrown in some cases and spared in others.
            weight *= torch.maximum(self._tissue(images), enlarge((interior > 0.8) * chance(small, 0.5), size))

        level = blur_evenly(small * tissue, spread) / (interior + 1e-3)
        kept = uniform(images, -0.2, 1.4).clamp_(0, 1)
        shading = (1 - kept) * level + self._shading(small, depth, nearest)
        borrowed = (1 - kept) * uniform(images, -1, 1).clamp_(min=0)
        shading = shading - borrowed * _displaced(level, 1)
        filling = enlarge(shading, size) + kept * images + borrowed * _displaced(images, 2)
        if self.foreground is not None:
            filling.clamp_(min=0.02)
        return torch.lerp(images, filling, weight), (weight > 0.5).float()

    def _tissue(self, images: Tensor) -> Tensor:
        if self.foreground is None:
            return torch.ones_like(images[:, :1])
        return (images[:, :1] / (0.8 * self.foreground) - 0.75).clamp_(0, 1)

    def _preference(self, small: Tensor, interior: Tensor, spread: float) -> Tensor:
        """Where regions are centred: deep in the anatomy, or else mostly on what stands out from the border."""
        if self.foreground is not None:
            return interior**6
        return blur_evenly(standing_out(small), spread) ** 4 + _ANYWHERE

    def _each(self, nearest: Tensor, low: float, high: float, signed: bool = False) -> Tensor:
        """A log-uniform number for each region, spread over the pixels nearest to that region."""
        slots = torch.empty(len(nearest) * self.regions, device=nearest.device)
        values = log_uniform(slots, low, high) * (2 * chance(slots, 1 - self.darker) - 1 if signed else 1)
        return values.view(len(nearest), -1).gather(1, nearest.flatten(1)).view_as(nearest)

    def _depths(self, small: Tensor, preference: Tensor) -> Tensor:
        """One channel a region: 1 at its centre, 0 on its outline, negative outside."""
        positions = coordinates(small.shape[2:], small.device).flatten(2)
        dims, side = positions.shape[1], max(small.shape[2:])
        chosen = torch.multinomial(preference.flatten(1) + 1e-12, self.regions, replacement=True).flatten()
        stretch = torch.eye(dims, device=small.device) + 0.2 * torch.randn(len(chosen), dims, dims, device=small.device)
        offsets = mapped(positions, stretch, -stretch @ positions[0].T[chosen, :, None])
        distance = offsets.square_().sum(1).sqrt_()
        radius = log_uniform(distance, *self.radius)
        ragged = smooth_noise(small, side / 7) + uniform(small, 0, 0.7) * smooth_noise(small, side / 20)
        depths = 1 - distance / radius - 10 * (uniform(distance, 0, 1) >= self._presences(preference))
        return depths.view(len(small), -1, *small.shape[2:]) + uniform(small, 0, 0.4) * ragged

    def _presences(self, preference: Tensor) -> Tensor | float:
        if not self.by_size:
            return self.presence
        areas = (preference.flatten(1).mean(1, keepdim=True) - _ANYWHERE).clamp(min=0) + 1e-6
        return self.presence * (areas / areas.mean()).clamp(max=1).repeat_interleave(self.regions, 0)

    def _shading(self, small: Tensor, depth: Tensor, nearest: Tensor) -> Tensor:
        side = max(small.shape[2:])
        shift = self._each(nearest, *self.contrast, signed=True)
        if small.shape[1] > 1:
            shift = shift * (1 + 0.7 * per_case(torch.randn(small.shape[:2], device=small.device), small))
        mottle = smooth_noise(small, side / 10) + uniform(small, 0, 1) * smooth_noise(small, side / 32)
        shading = shift * (1 + uniform(small, 0, 0.4) * mottle + uniform(small, 0, 0.8) * (depth.clamp(0, 1) - 0.3))
        core = ((depth + 0.2 * mottle - uniform(small, 0.3, 0.7)) * 8).clamp_(0, 1) * chance(small, 0.3)
        return shading + core * uniform(small, -1, 1) * self.contrast[1]


def _displaced(images: Tensor, step: int) -> Tensor:
    """Another case of the batch, moved aside, to borrow texture from."""
    return images.roll([1, *[3 * step] * (images.ndim - 2)], [0, *space_axes(images)])
