"""A quick look for the plainly abnormal, which a network that is tuned to faint lesions can overlook."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.grids import reduced
from monai_ood.parts import Part
from monai_ood.scores.looks import looks
from monai_ood.scores.polarity import Polarity
from monai_ood.transforms import Augmentation
from monai_ood.transforms.ruin import RUINS, Ruin, negative, reversed_tones

_SIDE = 64
_BATCH, _WIDTH, _CHECKED, _MORE_EFFORT = 16, 96, 500, 3
_MOST_OVERLOOKED = 0.1  # of the inverted images, where a hundredth of the normal ones is taken for ruined
_STILL_NORMAL = Augmentation(degrees=10, zoom=0.15, shift=0.1, moved=0.3, gain=0.2, gamma=0.3, blur=0.5)


@dataclass
class Glance(Part):
    """Gives `ruined`, the log-odds that an image is plainly abnormal, from its layout, tones, seams and spectrum.

    A perceptron with one hidden layer learns that from training images and ruined copies of them.

    Args:
        examples: of normal images; there are as many for each way to ruin them.
        polarity: is fitted, and gives `inverted`, only where the perceptron cannot tell images from their negatives.
    """

    examples: int = 1200
    steps: int = 2000
    polarity: Polarity = field(default_factory=Polarity)

    def fit(self, training: Iterable[Tensor]) -> None:
        images = torch.cat([reduced(batch, _SIDE).cpu() for batch in training])
        self.polarity.state.clear()
        self._learn(images, RUINS, 1)
        own = images[torch.randperm(len(images))[:_CHECKED]]
        overlooked = self._odds(negative(own)) < self._odds(own).quantile(0.99)
        if overlooked.float().mean() > _MOST_OVERLOOKED:
            self.polarity.fit(images)
            # Its doubts about negatives would hide the other faults, which are also harder to see among such images.
            self._learn(images, [ruin for ruin in RUINS if ruin is not reversed_tones], _MORE_EFFORT)

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        images = reduced(images, _SIDE)
        return {"ruined": self._odds(images)} | ({"inverted": self.polarity(images)} if self.polarity.state else {})

    def _odds(self, images: Tensor) -> Tensor:
        own = {name: values.to(images.device) for name, values in self.state.items()}
        hidden = functional.linear((looks(images) - own["mean"]) / own["scale"], own["first"], own["bias"]).relu()
        return hidden @ own["second"] + own["offset"]

    @torch.enable_grad()
    def _learn(self, images: Tensor, ruins: Sequence[Ruin], effort: int) -> None:
        normal, ruined = _examples(images, ruins, effort * self.examples)
        both = torch.cat([normal, ruined])
        mean, scale = both.mean(0), both.std(0) + 0.01
        network = nn.Sequential(nn.Linear(len(mean), _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))
        optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1, fused=True)
        truth = torch.arange(2.0).repeat_interleave(64)
        for step in range(steps := effort * self.steps):
            rows = torch.cat([side[torch.randint(len(side), (64,))] for side in (normal, ruined)])
            noisy = (rows - mean) / scale + 0.2 * torch.randn_like(rows)  # few images must not be learned by heart
            functional.binary_cross_entropy_with_logits(network(noisy)[:, 0], truth).backward()
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        first, bias, second, offset = (parameter.detach() for parameter in network.parameters())
        self.state.update(mean=mean, scale=scale, first=first, bias=bias, second=second[0], offset=offset[0])


def _examples(images: Tensor, ruins: Sequence[Ruin], count: int) -> tuple[Tensor, Tensor]:
    """The looks of normal images, and of ruined ones."""
    normal, ruined = [], []
    for number in range(max(1, count // _BATCH)):
        batch = _STILL_NORMAL(images[torch.randint(len(images), (3 * _BATCH,))].flip([-1] * (number % 2)))
        normal.append(looks(batch))
        ruined.append(looks(torch.cat([ruin(batch[:_BATCH]) for ruin in ruins])))
    return torch.cat(normal), torch.cat(ruined)
