"""Training batches as plain tensors on the device."""

import math

import torch
from torch import Tensor

from monai_ood.data.store import ItemStore
from monai_ood.data.training_set import TrainingSet
from monai_ood.grids import Batch

_PIXELS_A_BATCH = 2**17


class Batches:
    """Draws items with replacement, from the global random state. On a GPU the data stay there if they fit."""

    def __init__(self, dataset: TrainingSet, batch_size: int | None, device: torch.device) -> None:
        store, self.device = dataset.stores["network"], device
        self.preprocessing, self.count = dataset.preprocessing, len(store)
        self.shape = tuple(self._images(store.case(0)).shape[1:])
        self.size = batch_size or min(64, max(8, _PIXELS_A_BATCH // math.prod(self.shape[1:])))
        self.items = self._resident(store)
        weights = torch.cat([self.preprocessing.weights(self._images(chunk)) for chunk in store.chunks()]).double()
        self.limits = (weights.cumsum(0) / weights.sum()).to(_home(self.items))
        self.labels = dataset.labels(dataset.split.network).repeat_interleave(store.counts).to(_home(self.items))
        self.simple = [self._resident(simple) for simple in dataset.simple_stores]

    def draw(self) -> Batch:
        draws = torch.rand(self.size, dtype=torch.float64, device=self.limits.device)
        chosen = torch.searchsorted(self.limits, draws).clamp_(max=self.count - 1)
        batch = {"image": self._sent(self._images(self.items[chosen])), "label": self._sent(self.labels[chosen])}
        if pixel_mm := self.preprocessing.pixel_mm():
            batch["pixel_mm"] = torch.tensor(pixel_mm)
        if self.simple:
            each = -(-self.size // len(self.simple))
            drawn = [items[torch.randint(len(items), (each,), device=_home(items))] for items in self.simple]
            batch["simple"] = torch.cat([self._sent(self._images(items)) for items in drawn])
        return batch

    def _images(self, items: Tensor) -> Tensor:
        return self.preprocessing.unpacked(items)[0]

    def _resident(self, store: ItemStore) -> Tensor | ItemStore:
        if self.device.type != "cuda" or len(store) * store.item_bytes > torch.cuda.mem_get_info(self.device)[0] / 4:
            return store
        return torch.cat([chunk.to(self.device) for chunk in store.chunks()])

    def _sent(self, values: Tensor) -> Tensor:
        pinned = values.pin_memory() if values.is_cpu and self.device.type == "cuda" else values
        return pinned.to(self.device, non_blocking=True)


def _home(items: Tensor | ItemStore) -> torch.device:
    return items.device if isinstance(items, Tensor) else torch.device("cpu")
