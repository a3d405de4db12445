"""A quick look for the plainly abnormal, which a network that is tuned to faint lesions can overlook."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import coarser, shrink
from monai_ood.parts import Part
from monai_ood.scores.appearance import spectrum
from monai_ood.transforms import Augmentation
from monai_ood.transforms.ruin import RUINS

_SIDE, _CELLS, _TONES = 64, 64, 12
_BATCH, _WIDTH = 16, 96
_STILL_NORMAL = Augmentation(degrees=10, zoom=0.15, shift=0.1, moved=0.6, gain=0.2, gamma=0.3, blur=0.8)


@dataclass
class Glance(Part):
    """Gives the log-odds that an image is ruined, from its layout, tones, seams and spectrum.

    A perceptron with one hidden layer learns that from training images and ruined copies of them.

    Args:
        examples: of normal images; there are as many for each way to ruin them.
    """

    examples: int = 400
    steps: int = 400

    def fit(self, training: Iterable[Tensor]) -> None:
        images = torch.cat([_reduced(batch).cpu() for batch in training])
        normal, ruined = [], []
        for _ in range(max(1, self.examples // _BATCH)):
            batch = _STILL_NORMAL(images[torch.randint(len(images), (3 * _BATCH,))])
            normal.append(_features(batch))
            ruined.append(_features(torch.cat([ruin(batch[:_BATCH]) for ruin in RUINS])))
        self._learn(torch.cat(normal), torch.cat(ruined))

    def __call__(self, images: Tensor) -> Tensor:
        own = {name: values.to(images.device) for name, values in self.state.items()}
        look = (_features(_reduced(images)) - own["mean"]) / own["scale"]
        hidden = functional.linear(look, own["first"], own["bias"]).relu()
        return hidden @ own["second"] + own["offset"]

    @torch.enable_grad()
    def _learn(self, normal: Tensor, ruined: Tensor) -> None:
        both = torch.cat([normal, ruined])
        mean, scale = both.mean(0), both.std(0) + 0.01
        network = nn.Sequential(nn.Linear(len(mean), _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))
        optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1, fused=True)
        truth = torch.arange(2.0).repeat_interleave(64)
        for step in range(self.steps):
            rows = torch.cat([side[torch.randint(len(side), (64,))] for side in (normal, ruined)])
            noisy = (rows - mean) / scale + 0.2 * torch.randn_like(rows)  # few images must not be learned by heart
            functional.binary_cross_entropy_with_logits(network(noisy)[:, 0], truth).backward()
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / self.steps)
            optimiser.step()
            optimiser.zero_grad()
        first, bias, second, offset = (parameter.detach() for parameter in network.parameters())
        self.state.update(mean=mean, scale=scale, first=first, bias=bias, second=second[0], offset=offset[0])


def _reduced(images: Tensor) -> Tensor:
    return shrink(images, coarser(images.shape[2:], max(1, round(max(images.shape[2:]) / _SIDE))))


def _features(images: Tensor) -> Tensor:
    return torch.cat([_layout(images), _tones(images), _seams(images), spectrum(images)], 1)


def _layout(images: Tensor) -> Tensor:
    """Thumbnails of the image, whatever its brightness and contrast, and of its detail."""
    grey, grid = images.mean(1, keepdim=True), [round(_CELLS ** (1 / (images.ndim - 2)))] * (images.ndim - 2)
    small = shrink(grey, grid).flatten(1)
    centred = small - small.mean(1, keepdim=True)
    detail = shrink((grey[..., 1:] - grey[..., :-1]).abs(), [side // 2 for side in grid]).flatten(1)
    return torch.cat([centred / (centred.square().mean(1, keepdim=True).sqrt() + 0.01), (detail + 1e-3).log()], 1)


def _tones(images: Tensor) -> Tensor:
    """The root of the share of each channel's values near each of a few levels from 0 to 1."""
    values = images[:, :, *[slice(None, None, 2)] * (images.ndim - 2)].flatten(2).clamp(0, 1) * (_TONES - 1)
    nearness = (1 - (values[..., None] - torch.arange(_TONES, device=images.device)).abs()).clamp(min=0)
    return (nearness.mean(2) + 1e-4).sqrt().flatten(1)


def _seams(images: Tensor) -> Tensor:
    """For each axis, the log of how far the image changes more across one straight line than beside it."""
    heights = []
    for axis in range(2, images.ndim):
        lines = images.movedim(axis, 1).flatten(2)
        # The root keeps a short, strong edge from counting as much as a long one.
        steps = ((lines[:, 1:] - lines[:, :-1]).abs() + 1e-3).sqrt().mean(2)
        padded = torch.cat([steps[:, :1], steps[:, :1], steps, steps[:, -1:], steps[:, -1:]], 1)
        heights.append((steps / torch.maximum(padded[:, :-4], padded[:, 4:])).amax(1).log())
    return torch.stack(heights, 1)
