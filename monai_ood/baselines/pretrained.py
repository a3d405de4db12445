"""Nearest neighbours among the patches of a frozen DINOv2, after AnomalyDINO (Damm et al., 2025)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from monai_ood.grids import enlarge
from monai_ood.networks.dino import DinoFeatures, load_dino
from monai_ood.scores import Statistics, StatisticsInferer
from monai_ood.scores.statistics import peak_of

__all__ = ["NearestPatches", "load_dino"]


@dataclass
class NearestPatches(StatisticsInferer):
    """The map is each patch's cosine distance to the nearest of `patches` training patches; `local` is its top 1%."""

    patches: int = 40_000
    keeps_training_data = True

    def fit(self, training: Iterable[Tensor], network: DinoFeatures) -> None:
        kept, draws = torch.empty(0, network.width), torch.empty(0)
        for batch in training:
            kept = torch.cat([kept, network.final(batch)[:, 1:].flatten(0, 1).cpu()])
            draws, chosen = torch.cat([draws, torch.rand(len(kept) - len(draws))]).topk(min(self.patches, len(kept)))
            kept = kept[chosen]
        self.state["patches"] = kept

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        known = self.state["patches"].to(inputs.device)
        distances = torch.stack([1 - (own[1:] @ known.T).amax(1) for own in network.final(inputs)])
        maps = distances.view(-1, 1, network.grid, network.grid)
        return {"local": peak_of(maps, 0.01), "map": enlarge(maps, inputs.shape[2:])}
