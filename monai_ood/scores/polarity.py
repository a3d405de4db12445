"""Whether an image is a negative, where normal images are too varied for their tones alone to tell."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import channels_last, reduced, shrink
from monai_ood.networks.blocks import Block, for_device
from monai_ood.networks.optimiser import Muon
from monai_ood.scores.frozen import Frozen
from monai_ood.transforms.fields import log_uniform, uniform
from monai_ood.transforms.ruin import negative

_SIDE, _WIDTHS, _BATCH, _RATE = 32, (16, 32, 64), 32, 0.008
_SHOWINGS = 15  # of each image; after that the network learns them by heart


@dataclass
class Polarity(Frozen):
    """Gives the log-odds that an image is inverted. A small network rates both it and its negative.

    The difference is far surer than either rating, since whatever else is unusual in the image affects both.
    """

    steps: int = 2500

    @torch.enable_grad()
    def fit(self, images: Tensor) -> None:
        images = reduced(images, _SIDE)
        network = for_device(_Rater(images.ndim - 2, images.shape[1]), images.device)
        optimiser, steps = Muon(network, _RATE), min(self.steps, 1 + _SHOWINGS * len(images) // _BATCH)
        for step in range(steps):
            batch = _varied(images[torch.randint(len(images), (_BATCH,))].flip([-1] * (step % 2)))
            functional.softplus(network(batch)).mean().backward()
            optimiser.rate.fill_(_RATE * min((step + 1) / 20, 1, 1.5 * (1 - step / steps)))
            optimiser.update()
        self.keep(network)

    def __call__(self, images: Tensor) -> Tensor:
        images = reduced(images, _SIDE)
        return self.network_on(images.device)(torch.cat([images, images.flip(-1)])).view(2, -1).mean(0)

    def blank_network(self) -> nn.Module:
        kernels = self.state["blocks.0.convolution.weight"]
        return _Rater(kernels.ndim - 2, kernels.shape[1])


def _varied(images: Tensor) -> Tensor:
    """With other saturations and gammas, and cropped by a tenth."""
    images = images.lerp(images.mean(1, keepdim=True), uniform(images, -0.35, 0.7)).clamp(min=0)
    for axis, length in enumerate(images.shape[2:], 2):
        images = images.narrow(axis, int(torch.randint(length // 10 + 1, ())), length - length // 10)
    return images ** log_uniform(images, 0.75, 1.35)


class _Rater(nn.Module):
    def __init__(self, spatial_dims: int, channels: int) -> None:
        super().__init__()
        # The clues lie in fine detail, so the first layer sees every pixel.
        shapes = [(channels, _WIDTHS[0], 1), *((*pair, 2) for pair in pairwise(_WIDTHS)), (*_WIDTHS[-1:] * 2, 1)]
        self.blocks = nn.Sequential(*(Block(spatial_dims, *shape) for shape in shapes))
        self.rating = nn.Linear(_WIDTHS[-1] * 2**spatial_dims, 1, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        both = (torch.cat([images, negative(images)]) - 0.5).contiguous(memory_format=channels_last(images.ndim))
        own, other = self.rating(shrink(self.blocks(both), [2] * (images.ndim - 2)).flatten(1)).view(2, -1)
        return own - other
