"""Training batches as plain tensors on the device."""

import torch
from torch import Tensor

from monai_ood.data.training_set import TrainingSet
from monai_ood.losses import Batch

_PIXELS_A_BATCH = 2**17


class Batches:
    """Draws items with replacement, from the global random state. On a GPU the data stay there if they fit."""

    def __init__(self, dataset: TrainingSet, batch_size: int | None, device: torch.device) -> None:
        store, self.device = dataset.stores["network"], device
        self.size = batch_size or min(64, max(8, _PIXELS_A_BATCH // store.items[0, 0].numel()))
        self.items = self._resident(store.items)
        weights = torch.cat([dataset.preprocessing.weights(chunk) for chunk in store.items.split(1024)])
        self.limits = (weights.double().cumsum(0) / weights.double().sum()).to(self.items.device)
        self.labels = dataset.labels(dataset.split.network).repeat_interleave(torch.tensor(store.counts)).to(device)
        self.simple = [self._resident(items) for items in dataset.simple_items]

    def draw(self) -> Batch:
        draws = torch.rand(self.size, dtype=torch.float64, device=self.items.device)
        chosen = torch.searchsorted(self.limits, draws).clamp_(max=len(self.items) - 1)
        batch = {"image": self.items[chosen].to(self.device), "label": self.labels[chosen]}
        if self.simple:
            each = -(-self.size // len(self.simple))
            drawn = [items[torch.randint(len(items), (each,), device=items.device)] for items in self.simple]
            batch["simple"] = torch.cat([items.to(self.device) for items in drawn])
        return batch

    def _resident(self, items: Tensor) -> Tensor:
        fits = self.device.type == "cuda" and items.nbytes < torch.cuda.mem_get_info(self.device)[0] / 2
        return items.to(self.device) if fits else items
