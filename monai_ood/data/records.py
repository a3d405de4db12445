"""The cases in a list of dictionaries, a `Dataset` or a `DataLoader`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from monai_ood.data.case import Case, Found
from monai_ood.data.files import cases_at, cases_in_memory
from monai_ood.data.listed import stacked
from monai_ood.errors import InputError

_COLUMNS = ("subject", "class", "group", "kind", "sampling_rate", "bits")


def is_dataset(inputs: Any) -> bool:
    """Told by its ancestry, which spares importing torch."""
    return any(kind.__module__.startswith("torch.utils.data") for kind in type(inputs).__mro__)


def records_of(dataset: Any) -> Iterator[Any]:
    """Each image or dictionary that a data set or a loader gives, after its own transforms and sampler."""
    from monai.data import decollate_batch
    from torch.utils.data import DataLoader, IterableDataset

    items: Iterator[Any]
    if isinstance(dataset, DataLoader):
        items = (item for batch in dataset for item in (decollate_batch(batch) if dataset.batch_sampler else [batch]))
    else:
        items = iter(dataset) if isinstance(dataset, IterableDataset) else (dataset[i] for i in range(len(dataset)))
    for item in items:
        if not isinstance(item, list | tuple):
            yield item
        elif isinstance(item[0], Mapping):  # several crops of one image
            yield from item
        else:  # an image and its label
            yield item[0]


def cases_in_record(record: Mapping[str, Any], name: str, signals: bool) -> Found:
    """`image` is a path, one for each channel, or an image in memory. Other keys are as the columns of a CSV."""
    if "image" not in record:
        raise InputError(f"{name}: a dictionary needs the key 'image', and this has {', '.join(map(repr, record))}")
    image = record["image"]
    if isinstance(image, str | os.PathLike):
        found = cases_at(Path(image).expanduser(), signals)
    elif isinstance(image, list | tuple):
        paths = [Path(path).expanduser() for path in image]
        found = Found([stacked(paths, [cases_at(path, signals).cases for path in paths])])
    else:
        found = Found([_from_its_file(case, image) for case in cases_in_memory(image, name)])
    columns = {key: str(_scalar(record[key])) for key in _COLUMNS if record.get(key) is not None}
    known: dict[str, Any] = {"label": columns.get("class"), "group": columns.get("group"), "columns": columns}
    if "subject" in columns:
        known |= {"subject": columns["subject"], "subject_source": "the subjects given"}
    found.cases = [replace(case, **known) for case in found.cases]
    return found


def _from_its_file(case: Case, image: Any) -> Case:
    """MONAI remembers where an image came from, which names it and may tell its subject."""
    file = getattr(image, "meta", {}).get("filename_or_obj")
    return replace(case, name=file, files=(Path(file),)) if isinstance(file, str) else case


def _scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value
