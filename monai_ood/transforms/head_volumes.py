"""Preprocessing for brain MRI in 3D."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.transforms.aligned import AlignedVolumes
from monai_ood.transforms.anatomy import turned
from monai_ood.transforms.atlas import Grid, Placement
from monai_ood.transforms.heads import Heads
from monai_ood.transforms.orientation import Oriented
from monai_ood.transforms.scans import field_of_view, quality_of
from monai_ood.transforms.skull import skull_share


@dataclass
class HeadVolumes(AlignedVolumes, Heads):
    """Measures a head's quality on its own grid, and lays it over an atlas of the training heads.

    Its arguments are those of `AlignedVolumes`.
    """

    def fit(self, images: Sequence[MetaTensor]) -> None:
        self.fit_layout(images)
        heads = [self.upright(image, "RAS") for image in self.usable(images)]
        self.fit_grid(heads, field_of_view(heads))
        self.fit_alignment(heads)

    def own_measures(self, head: Oriented, coarse: Grid, placement: Placement) -> dict[str, Tensor]:
        return quality_of(head.values[:, None], head.spacing.tolist()) | {
            "turned": torch.tensor([turned(self._atlas, coarse, placement)]),
            "skull": skull_share(head.values[:1], torch.from_numpy(head.spacing).float()),
        }
