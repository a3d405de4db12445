"""A quick look for the plainly abnormal, which a network that is tuned to faint lesions can overlook."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import coarser, shrink
from monai_ood.parts import Part
from monai_ood.scores.looks import looks
from monai_ood.transforms import Augmentation
from monai_ood.transforms.ruin import RUINS

_SIDE = 64
_BATCH, _WIDTH = 16, 96
_STILL_NORMAL = Augmentation(degrees=10, zoom=0.15, shift=0.1, moved=0.5, gain=0.2, gamma=0.3, blur=0.7)


@dataclass
class Glance(Part):
    """Gives the log-odds that an image is ruined, from its layout, tones, seams and spectrum.

    A perceptron with one hidden layer learns that from training images and ruined copies of them.

    Args:
        examples: of normal images; there are as many for each way to ruin them.
    """

    examples: int = 1200
    steps: int = 2000

    def fit(self, training: Iterable[Tensor]) -> None:
        images = torch.cat([_reduced(batch).cpu() for batch in training])
        normal, ruined = [], []
        for _ in range(max(1, self.examples // _BATCH)):
            batch = _STILL_NORMAL(images[torch.randint(len(images), (3 * _BATCH,))])
            normal.append(looks(batch))
            ruined.append(looks(torch.cat([ruin(batch[:_BATCH]) for ruin in RUINS])))
        self._learn(torch.cat(normal), torch.cat(ruined))

    def __call__(self, images: Tensor) -> Tensor:
        own = {name: values.to(images.device) for name, values in self.state.items()}
        look = (looks(_reduced(images)) - own["mean"]) / own["scale"]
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
