"""Preprocessed cases, kept as one plain tensor."""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from typing import IO

import numpy as np
import torch
from torch import Tensor

MEMORY_BUDGET = 2**30  # bytes


class ItemStore:
    """Takes cases one at a time, each one or more items of one shape. Beyond a budget they go to a temporary file."""

    def __init__(self, budget: int = MEMORY_BUDGET) -> None:
        self.counts: list[int] = []
        self._budget, self._bytes = budget, 0
        self._waiting: list[Tensor] = []
        self._file: IO[bytes] | None = None

    def add(self, items: Tensor) -> None:
        self.counts.append(len(items))
        self._shape = items.shape[1:]
        self._waiting.append(items)
        self._bytes += items.nbytes
        if self._bytes > self._budget:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the store
            for waiting in self._waiting:
                self._file.write(waiting.contiguous().numpy().data)
            self._waiting.clear()

    @cached_property
    def items(self) -> Tensor:
        """All items, in order. Nothing can be added afterwards."""
        if self._file is None:
            items, self._waiting = torch.cat(self._waiting), []
            return items
        self._file.flush()
        return torch.from_numpy(np.memmap(self._file, np.float32, "r+", shape=(sum(self.counts), *self._shape)))

    def cases(self) -> Iterator[Tensor]:
        return iter(self.items.split(self.counts))
