"""Changes that leave a normal image normal, applied to whole batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.transforms.fields import blur, chance, constants, coordinates, mapped, sample_at, smooth_noise, uniform


@dataclass
class Augmentation:
    """Every amount is the largest change, in either direction; 0 turns it off.

    Args:
        flip_axes: spatial axes that may be mirrored.
        degrees: rotation.
        zoom: change of size, as a share.
        shift: translation, as a share of the half-width.
        moved: the share of cases that are rotated, zoomed and shifted; the others keep their sharpness.
        gain: change of brightness, as a share.
        gamma: change of the exponent applied to the intensities.
        shading: amplitude of a smooth multiplicative field.
        warp: a smooth deformation of the moved cases, as a share of the half-width.
        blur: in pixels, drawn for each axis, in half of the cases.
    """

    flip_axes: Sequence[int] = ()
    degrees: float = 0.0
    zoom: float = 0.0
    shift: float = 0.0
    moved: float = 0.75
    gain: float = 0.0
    gamma: float = 0.0
    shading: float = 0.0
    warp: float = 0.0
    blur: float = 0.0

    def __call__(self, images: Tensor) -> Tensor:
        for axis in self.flip_axes:
            images = torch.where(chance(images, 0.5) > 0, images.flip(axis + 2), images)
        if self.degrees or self.zoom or self.shift:
            chosen = torch.randperm(len(images), device=images.device)[: math.ceil(len(images) * self.moved)]
            images = images.index_copy(0, chosen, self._move(images[chosen]))
        if self.gamma:
            # About mid-grey, where the preprocessing puts the tissue.
            images = 0.5 * (2 * images).clamp(min=1e-6) ** uniform(images, -self.gamma, self.gamma).exp()
        if self.blur:
            widths = torch.rand(len(images), images.ndim - 2, device=images.device) * chance(images, 0.5).view(-1, 1)
            images = blur(images, self.blur * widths + 0.1)
        if self.shading:
            images = images * (1 + uniform(images, 0, self.shading) * smooth_noise(images, max(images.shape[2:]) / 2))
        return images * uniform(images, 1 - self.gain, 1 + self.gain) if self.gain else images

    def _move(self, images: Tensor) -> Tensor:
        count, dims = len(images), images.ndim - 2
        spin = torch.empty(count, dims, dims, device=images.device).uniform_(-1, 1).triu(1) * math.radians(self.degrees)
        scale = 1 + self.zoom * torch.empty(count, 1, 1, device=images.device).uniform_(-1, 1)
        sides = constants(images.shape[2:], images.device)
        matrix = _rotations(spin - spin.mT) * scale * sides / sides[:, None]
        offset = self.shift * torch.empty(count, dims, 1, device=images.device).uniform_(-1, 1)
        positions = mapped(coordinates(images.shape[2:], images.device), matrix, offset)
        if self.warp:
            positions += uniform(images, 0, self.warp) * smooth_noise(images, max(images.shape[2:]) / 4, dims)
        return sample_at(images, positions)


def _rotations(skew: Tensor) -> Tensor:
    """The matrix exponential by Rodrigues' formula, for up to three axes. The general one makes a GPU wait."""
    turns = (skew.square().sum((1, 2), keepdim=True) / 2).sqrt() / math.pi
    identity = torch.eye(skew.shape[1], device=skew.device)
    return identity + turns.sinc() * skew + (turns / 2).sinc().square() / 2 * skew @ skew
