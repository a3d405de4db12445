"""Training batches as plain tensors on the device."""

import math

import torch
from torch import Tensor

from monai_ood.data.store import ItemStore
from monai_ood.data.training_set import TrainingSet
from monai_ood.grids import Batch

_PIXELS_A_BATCH = 2**17
_A_WHOLE_EXAMPLE = 8  # normal images for each abnormal one without a mask


class Batches:
    """Draws items with replacement, from the global random state. On a GPU the data stay there if they fit."""

    def __init__(self, dataset: TrainingSet, batch_size: int | None, device: torch.device) -> None:
        store, self.device, self.preprocessing = dataset.store, device, dataset.preprocessing
        self.count = len(store.items_of(dataset.trained_on))
        self.shape = tuple(self._images(store.case(0)).shape[1:])
        self.size = batch_size or min(64, max(8, _PIXELS_A_BATCH // math.prod(self.shape[1:])))
        self.items = self._resident(store)
        self.folds = [self._drawn_from(store, fold.network) for fold in dataset.split.folds]
        self.labels = dataset.labels(range(len(store.counts))).repeat_interleave(store.counts).to(_home(self.items))
        self.simple = [self._resident(simple) for simple in dataset.simple_stores]
        self.examples, usable = dataset.examples, [dataset.examples_for(fold) for fold in dataset.split.folds]
        self.lesions = [[lesion for index in own for lesion in self.examples.lesions[index]] for own in usable]
        unmasked = ([index for index in own if not self.examples.lesions[index]] for own in usable)
        self._wholes = [torch.tensor(self.examples.store.items_of(own)) for own in unmasked]

    def draw(self, fold: int = 0) -> Batch:
        items, limits = self.folds[fold]
        draws = torch.rand(self.size, dtype=torch.float64, device=limits.device)
        chosen = items[torch.searchsorted(limits, draws).clamp_(max=len(items) - 1)]
        batch = {"image": self._sent(self._images(self.items[chosen])), "label": self._sent(self.labels[chosen])}
        if pixel_mm := self.preprocessing.pixel_mm():
            batch["pixel_mm"] = torch.tensor(pixel_mm)
        if len(wholes := self._wholes[fold]):
            picked = wholes[torch.randint(len(wholes), (max(1, self.size // _A_WHOLE_EXAMPLE),))]
            batch["abnormal"] = self._sent(self._images(self.examples.store[picked]))
        if self.simple:
            each = -(-self.size // len(self.simple))
            drawn = [own[torch.randint(len(own), (each,), device=_home(own))] for own in self.simple]
            batch["simple"] = torch.cat([self._sent(self._images(own)) for own in drawn])
        return batch

    def _drawn_from(self, store: ItemStore, cases: list[int]) -> tuple[Tensor, Tensor]:
        """Their items, and the running total of those items' chances."""
        weights = torch.cat([self.preprocessing.weights(self._images(chunk)) for chunk in store.chunks(cases)]).double()
        home = _home(self.items)
        return torch.tensor(store.items_of(cases), device=home), (weights.cumsum(0) / weights.sum()).to(home)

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
