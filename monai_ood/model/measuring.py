"""Running a measure over many cases in batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import torch
from torch import Tensor

from monai_ood.errors import InputError
from monai_ood.scores.reference import Measure
from monai_ood.scores.statistics import Statistics, per_case_statistics
from monai_ood.support.devices import enough_memory, exact_arithmetic
from monai_ood.transforms.preprocessing import Preprocessing

VALUES_A_BATCH = 2**18  # small enough for the processor's cache


class _Offered(dict[str, Tensor]):
    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"the score needs the statistic {name!r}, and this method gives only {', '.join(self)}")


@contextmanager
def full_precision() -> Iterator[None]:
    with torch.no_grad(), exact_arithmetic(), enough_memory("Free some, or pass --device cpu"):
        yield


def with_measures(preprocessing: Preprocessing, measure: Measure, items: Tensor) -> Statistics:
    """The statistics of the items' images, beside the measures that the items carry."""
    images, measures = preprocessing.unpacked(items)
    return measure(images.contiguous()) | {name: rows.clone() for name, rows in measures.items()}


def measure_cases(measure: Measure, cases: list[Tensor], device: torch.device) -> tuple[Statistics, list[Tensor]]:
    """The statistics with one row a case, and each case's maps if the measure makes any. A case is (items, ...)."""
    items, counts = torch.cat(cases), [len(case) for case in cases]
    with full_precision():
        batches = [measure(batch.to(device)) for batch in items.split(max(1, VALUES_A_BATCH // items[0].numel()))]
    rows = {name: torch.cat([batch[name] for batch in batches]).cpu() for name in batches[0]}
    maps = list(rows.pop("map").split(counts)) if "map" in rows else []
    if len(items) == len(cases):
        return rows, maps
    parts = zip(*(values.split(counts) for values in rows.values()), strict=True)
    return joined(per_case_statistics(dict(zip(rows, part, strict=True))) for part in parts), maps


def measure_all(measure: Measure, cases: Iterable[Tensor], device: torch.device) -> Statistics:
    """As `measure_cases`, in bounded memory: of each map only its `peak` is kept."""
    chunks = []
    for chunk in _chunks(cases):
        rows, maps = measure_cases(measure, chunk, device)
        chunks.append(rows | ({"peak": torch.stack([item.max() for item in maps])} if maps else {}))
    return joined(chunks)


def joined(parts: Iterable[Statistics]) -> Statistics:
    listed = list(parts)
    return _Offered({name: torch.cat([part[name] for part in listed]) for name in listed[0]})


def rows_of(statistics: Statistics, chosen: Tensor) -> Statistics:
    return _Offered({name: rows[chosen] for name, rows in statistics.items()})


def _chunks(cases: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    chunk, values = [], 0
    for case in cases:
        chunk.append(case)
        if (values := values + case.numel()) >= VALUES_A_BATCH:
            yield chunk
            chunk, values = [], 0
    if chunk:
        yield chunk
