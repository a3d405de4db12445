"""Local negatives with sizes in millimetres, from a plaque to a tumour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from monai_ood.grids import coarser, per_case, resize, shrink, space_axes
from monai_ood.transforms.fields import blur_evenly, chance, constants, log_uniform, smooth_noise, uniform
from monai_ood.transforms.lesions import LocalCorruption

_FIELD_MM = 240.0  # what an image is taken to span where its spacing is not given
_SMALLEST_RADIUS = 0.7  # pixels
_TIERS = 3  # of spots, by size


@dataclass
class Lesions:
    """A few masses, as `LocalCorruption` draws them, and many small spots. Nothing here imitates one disease.

    Args:
        masses: the most in one image; each is present with probability `mass_presence`.
        spots: how many an image has on average.
        mass_radius, spot_radius: their ranges, in mm.
        mass_contrast: the range of a mass's change in brightness.
        spot_contrast: the range of a spot's, as a share of the tissue's brightness.
        darker: the share of both that turn darker, not brighter.
        spot_weight: the weight of a spot's pixels in the loss. At 1 the masses would drown them.
        foreground: lesions lie where the image is brighter than this.
    """

    masses: int = 2
    mass_presence: float = 0.4
    mass_radius: tuple[float, float] = (7.0, 35.0)
    mass_contrast: tuple[float, float] = (0.07, 0.35)
    spots: float = 6
    spot_radius: tuple[float, float] = (1.5, 13.0)
    spot_contrast: tuple[float, float] = (0.15, 0.7)
    darker: float = 0.5
    spot_weight: float = 5.0
    foreground: float = 0.2

    def __call__(
        self, images: Tensor, pixel_mm: float | None = None, places: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The changed images, and a mask that holds each lesion's weight.

        `places`, shaped (batch, 1, *any size), says where lesions are likely. By default they lie deep in the tissue.
        """
        side = max(images.shape[2:])
        pixel_mm = pixel_mm or _FIELD_MM / side
        half = coarser(images.shape[2:], 2)
        tissue = (shrink(images[:, :1], half) / (0.8 * self.foreground) - 0.75).clamp_(0, 1)

        def inside(mm: float) -> Tensor:
            return blur_evenly(tissue, mm / (2 * pixel_mm))

        if places is None:
            for_masses = inside(12) ** 6
            for_spots = for_masses * inside(30) ** 2
        else:
            for_masses = for_spots = (resize(places, half) + 0.01) * inside(4) ** 3
        low, high = (2 * max(1.5, radius / pixel_mm) / side for radius in self.mass_radius)
        masses = LocalCorruption(
            self.masses, self.mass_presence, (low, high), self.mass_contrast, self.foreground, self.darker
        )
        images, in_mass = masses(images, for_masses)
        images, in_spot = self._with_spots(images, pixel_mm, for_spots)
        return images, torch.where(in_mass > 0, 1, self.spot_weight * in_spot)

    def _with_spots(self, images: Tensor, pixel_mm: float, likely: Tensor) -> tuple[Tensor, Tensor]:
        low, high = (max(_SMALLEST_RADIUS, radius / pixel_mm) for radius in self.spot_radius)
        # Those smaller than a pixel are left out, not enlarged.
        smallest, largest = self.spot_radius
        share = max(0.1, math.log(high / low) / math.log(largest / smallest)) if largest > smallest else 1
        radii = [low * (high / low) ** (tier / _TIERS) for tier in range(_TIERS + 1)]
        covered, changes = images.new_zeros(2, len(images) * images.shape[2:].numel())
        for radius in pairwise(radii):
            indices, weights = _stamps(
                images.shape[2:], likely, math.ceil(share * self.spots * len(images) / _TIERS), radius
            )
            change = log_uniform(weights, *self.spot_contrast) * (1 - 2 * chance(weights, self.darker))
            covered.scatter_add_(0, indices.flatten(), weights.flatten())
            changes.scatter_add_(0, indices.flatten(), (weights * change).flatten())
        tissue = (images[:, :1] / (0.8 * self.foreground) - 1).clamp_(0, 1)
        change = (changes / covered.clamp(min=1)).view_as(tissue) * tissue
        if images.shape[1] > 1:  # a lesion shows differently in each sequence
            change = change * (1 + 0.7 * per_case(torch.randn(images.shape[:2], device=images.device), images))
        return images * (1 + change).clamp_(min=0), (covered.view_as(tissue) * tissue > 0.5).float()


def _stamps(size: Sequence[int], likely: Tensor, count: int, radii: tuple[float, float]) -> tuple[Tensor, Tensor]:
    """Each spot on a small grid of its own, so that their number costs little: indices into the batch, and weights."""
    device, dims, reach = likely.device, len(size), math.ceil(1.5 * radii[1])
    # Some images get many spots, and some next to none.
    chances = (likely + 1e-12) / (likely + 1e-12).sum(space_axes(likely), keepdim=True) * uniform(likely, 0, 1)
    totals = chances.flatten().double().cumsum(0)
    chosen = torch.searchsorted(totals, torch.rand(count, device=device) * totals[-1]).clamp_(max=len(totals) - 1)
    owners, *cells = torch.unravel_index(chosen, likely[:, 0].shape)
    lengths = constants(tuple(size), device)
    centres = (torch.stack(cells, 1) + torch.rand(count, dims, device=device)) * lengths
    centres = (centres / constants(likely.shape[2:], device))[:, :, None]
    stamp = torch.stack(torch.meshgrid([torch.arange(-reach, reach + 1, device=device)] * dims, indexing="ij"))
    pixels = centres.long() + stamp.flatten(1)

    stretch = torch.eye(dims, device=device) + 0.2 * torch.randn(count, dims, dims, device=device)
    distance = (stretch @ (pixels + 0.5 - centres)).square_().sum(1).sqrt_().view(count, 1, *stamp.shape[1:])
    radius = log_uniform(distance, *radii)
    depth = radius * (1 + uniform(distance, 0, 0.3) * smooth_noise(distance, max(3, radii[1]))) - distance
    edge = torch.maximum(radius * uniform(distance, 0.1, 0.9), uniform(distance, 0.8, 1.6))
    weights = ((depth / edge + 0.5).clamp_(0, 1) * (stamp.square().sum(0) <= reach**2)).flatten(1)
    inside = ((pixels >= 0) & (pixels < lengths[:, None])).all(1)
    indices = owners[:, None]
    for axis, length in enumerate(size):
        indices = indices * length + pixels[:, axis]
    return indices * inside, weights * inside
