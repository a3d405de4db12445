"""Cells that do not exist, made from those that do. None imitates a particular abnormal type.

Each function takes the dyes of a batch, and those of other cells to borrow from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.cells.stain import BLACK, coloured, dye, radius
from monai_ood.cells.views import nearness
from monai_ood.grids import per_case
from monai_ood.transforms.fields import blur_evenly, coordinates, sample_at, sign, smooth_noise, uniform


def resized(dyes: Tensor, others: Tensor) -> Tensor:
    return _magnified(dyes, sign(dyes) * uniform(dyes, 0.3, 0.6))


def out_of_proportion(dyes: Tensor, others: Tensor) -> Tensor:
    """The middle swells or shrinks, and the rim stays."""
    middle = (-(radius(dyes) / uniform(dyes, 0.35, 0.6)).square()).exp()
    return _magnified(dyes, sign(dyes) * uniform(dyes, 0.4, 0.8) * middle)


def blended(dyes: Tensor, others: Tensor) -> Tensor:
    return torch.lerp(dyes, others, uniform(dyes, 0.35, 0.65))


def spliced(dyes: Tensor, others: Tensor) -> Tensor:
    """Half of one cell and half of another."""
    direction = per_case(torch.randn(len(dyes), 2, device=dyes.device), dyes)
    side = (coordinates(dyes.shape[2:], dyes.device) * direction).sum(1, keepdim=True)
    return torch.lerp(dyes, others, (6 * (side + 0.3 * smooth_noise(dyes, 0.6 * dyes.shape[2]))).sigmoid())


def other_cytoplasm(dyes: Tensor, others: Tensor) -> Tensor:
    """What is neither glass nor nucleus changes colour and grain."""
    level = dyes.mean(1, keepdim=True)
    cytoplasm = (4 * nearness(dyes)).clamp_(0, 1) * (4 * level * (1 - level)).clamp_(0, 1)
    tint = per_case(torch.nn.functional.normalize(torch.randn(len(dyes), 3, device=dyes.device)), dyes)
    return dyes + cytoplasm * (0.3 * tint + uniform(dyes, 0, 0.15) * smooth_noise(dyes, 1.5))


def other_nucleus(dyes: Tensor, others: Tensor) -> Tensor:
    nucleus = _nucleus(dyes)
    cytoplasm = (nearness(dyes) > 0.25) * (dyes[:, :1] > 0.12) * (1 - nucleus) + 1e-4
    filling = (dyes * cytoplasm).sum((2, 3), keepdim=True) / cytoplasm.sum((2, 3), keepdim=True)
    grain = 0.15 * (dyes - blur_evenly(dyes, 1.5))
    emptied = torch.lerp(dyes, filling + grain, (2 * blur_evenly(nucleus, 1)).clamp_(0, 1))
    return torch.lerp(emptied, others, _nucleus(others))


MALFORMATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    kind.__name__: kind for kind in (resized, out_of_proportion, blended, spliced, other_cytoplasm, other_nucleus)
}


@dataclass
class Malformation:
    """One of `kinds` for each cell. The result is in the standard stain."""

    kinds: Sequence[str] = tuple(MALFORMATIONS)

    def __call__(self, images: Tensor) -> Tensor:
        dyes, pieces = dye(images), min(len(self.kinds), len(images))
        kinds = [MALFORMATIONS[self.kinds[index]] for index in torch.randperm(len(self.kinds))]
        parts = zip(kinds, dyes.tensor_split(pieces), dyes.roll(1, 0).tensor_split(pieces), strict=False)
        return coloured(torch.cat([kind(own, others) for kind, own, others in parts])).clamp_(BLACK, 1)


def _magnified(dyes: Tensor, log_factor: Tensor) -> Tensor:
    return sample_at(dyes, coordinates(dyes.shape[2:], dyes.device) * (-log_factor).exp(), "reflection")


def _nucleus(dyes: Tensor) -> Tensor:
    return (8 * (blur_evenly(dyes[:, :1], 0.8) - 0.65)).clamp_(0, 1)
