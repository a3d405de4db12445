"""Changes that leave a normal image normal, applied to whole batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.grids import per_case
from monai_ood.transforms.fields import blur, chance, constants, coordinates, mapped, sample_at, smooth_noise, uniform
from monai_ood.transforms.intensity import depth_inside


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
        sharpen: the gain of an unsharp mask, in half of the cases.
        peeled: the share of cases that lose their outer layers, as a head does when its skull is stripped.
        mild: the share of cases whose shift, warp, gain, gamma and shading are only a quarter as large.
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
    sharpen: float = 0.0
    peeled: float = 0.0
    mild: float = 0.0

    def __call__(self, images: Tensor) -> Tensor:
        amount = 1 - 0.75 * chance(images, self.mild) if self.mild else per_case(images.new_ones(len(images)), images)
        for axis in self.flip_axes:
            images = torch.where(chance(images, 0.5) > 0, images.flip(axis + 2), images)
        if self.degrees or self.zoom or self.shift:
            chosen = torch.randperm(len(images), device=images.device)[: math.ceil(len(images) * self.moved)]
            images = images.index_copy(0, chosen, self._move(images[chosen], amount[chosen]))
        if self.gamma:
            # About mid-grey, where the preprocessing puts the tissue.
            images = 0.5 * (2 * images).clamp(min=1e-6) ** (amount * uniform(images, -self.gamma, self.gamma)).exp()
        if self.blur:
            widths = torch.rand(len(images), images.ndim - 2, device=images.device) * chance(images, 0.5).view(-1, 1)
            images = blur(images, self.blur * widths + 0.1)
        if self.sharpen:
            soft = blur(images, uniform(images, 0.7, 2.2).view(-1, 1).expand(-1, images.ndim - 2))
            images = (images + (images - soft) * uniform(images, 0, self.sharpen) * chance(images, 0.5)).clamp_(min=0)
        if self.peeled:
            depth = depth_inside(images, 0.06)
            images = images * torch.maximum(depth > uniform(images, 0.75, 0.95), chance(images, 1 - self.peeled) > 0)
        if self.shading:
            images = images * (
                1 + amount * uniform(images, 0, self.shading) * smooth_noise(images, max(images.shape[2:]) / 2)
            )
        return images * (1 + amount * uniform(images, -self.gain, self.gain)) if self.gain else images

    def _move(self, images: Tensor, amount: Tensor) -> Tensor:
        count, dims = len(images), images.ndim - 2
        spin = torch.empty(count, dims, dims, device=images.device).uniform_(-1, 1).triu(1) * math.radians(self.degrees)
        scale = 1 + self.zoom * torch.empty(count, 1, 1, device=images.device).uniform_(-1, 1)
        sides = constants(images.shape[2:], images.device)
        matrix = _rotations(spin - spin.mT) * scale * sides / sides[:, None]
        offset = self.shift * amount.view(-1, 1, 1) * torch.empty(count, dims, 1, device=images.device).uniform_(-1, 1)
        positions = mapped(coordinates(images.shape[2:], images.device), matrix, offset)
        if self.warp:
            positions += amount * uniform(images, 0, self.warp) * smooth_noise(images, max(images.shape[2:]) / 4, dims)
        return sample_at(images, positions)


def _rotations(skew: Tensor) -> Tensor:
    """The matrix exponential by Rodrigues' formula, for up to three axes. The general one makes a GPU wait."""
    turns = (skew.square().sum((1, 2), keepdim=True) / 2).sqrt() / math.pi
    identity = torch.eye(skew.shape[1], device=skew.device)
    return identity + turns.sinc() * skew + (turns / 2).sinc().square() / 2 * skew @ skew
