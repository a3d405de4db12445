"""Preprocessed cases, in memory up to a budget and in a file beyond it."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import torch
from torch import Tensor

MEMORY_BUDGET = 2**27  # bytes
_VALUES_A_CHUNK = 2**20


class Piece(NamedTuple):
    """Some consecutive items of one case."""

    case: int
    start: int
    stop: int


class ItemStore:
    """Takes cases one at a time, each one or more float32 items of one shape.

    The file is read, not mapped, so that what has been used does not stay in the process's memory.

    Args:
        file: by default a nameless temporary one, which outlives no crash.
        counts: the items of each case that `file` holds already.
        shape: of those items.
    """

    def __init__(self, file: Any = None, counts: Sequence[int] = (), shape: Sequence[int] = ()) -> None:
        self.file = file or SpooledTemporaryFile(MEMORY_BUDGET)  # noqa: SIM115 - it lives as long as the store
        self.shape, self._starts = tuple(shape), [0]
        for count in counts:
            self._starts.append(len(self) + count)

    def __len__(self) -> int:
        return self._starts[-1]

    def __del__(self) -> None:
        self.file.close()

    @property
    def counts(self) -> Tensor:
        return torch.tensor(self._starts).diff()

    @property
    def item_bytes(self) -> int:
        return math.prod(self.shape) * torch.float32.itemsize

    def add(self, items: Tensor) -> None:
        self.shape = tuple(items.shape[1:])
        self.file.seek(0, io.SEEK_END)
        self.file.write(items.float().contiguous().numpy().data)
        self._starts.append(len(self) + len(items))

    def case(self, index: int) -> Tensor:
        return self.piece(self.whole(index))

    def whole(self, case: int) -> Piece:
        return Piece(case, self._starts[case], self._starts[case + 1])

    def piece(self, piece: Piece) -> Tensor:
        items = torch.empty(piece.stop - piece.start, *self.shape)
        self._read(piece.start, items.numpy())
        return items

    def items_of(self, cases: Iterable[int]) -> list[int]:
        return [item for case in cases for item in range(self._starts[case], self._starts[case + 1])]

    def chunks(self, cases: Iterable[int] | None = None) -> Iterator[Tensor]:
        """The items of these cases, or of all, a few megabytes at a time."""
        items = iter(range(len(self)) if cases is None else self.items_of(cases))
        while chunk := list(islice(items, max(1, _VALUES_A_CHUNK // math.prod(self.shape)))):
            yield self[torch.tensor(chunk)]

    def __getitem__(self, indices: Tensor) -> Tensor:
        items = torch.empty(len(indices), *self.shape)
        for index, target in zip(indices.tolist(), items.numpy(), strict=True):
            self._read(index, target)
        return items

    def _read(self, start: int, target: Any) -> None:
        self.file.seek(start * self.item_bytes)
        if self.file.readinto(target.data) != target.nbytes:
            raise OSError(f"{self.file.name}: the preprocessed cases in it have been cut short")
