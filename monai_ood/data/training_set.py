"""Normal cases, read once, checked, split and preprocessed."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.console import count, progress, say
from monai_ood.data.case import Case
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.identity import content_digest
from monai_ood.data.inputs import Inputs
from monai_ood.data.splitting import Split, independent_units, split_cases
from monai_ood.data.store import MEMORY_BUDGET, ItemStore
from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.settings import positive
from monai_ood.transforms.preprocessing import Preprocessing


class TrainingSet:
    """Nothing is read until `load`.

    Args:
        data: the normal cases.
        preprocessing: it is fitted here, on the network's part of the split.
        simple: simple sets for the bigeminal priors; each is drawn from equally often.
        alpha: the false-alarm rate that the calibration part must be large enough for.
    """

    def __init__(
        self, data: Inputs, preprocessing: Preprocessing, simple: Any = None, alpha: float = 0.05, seed: int = 0
    ) -> None:
        self.data, self.preprocessing, self.seed = data, preprocessing, int(seed)
        self.alpha = positive("alpha", alpha, below=1)
        self.simple = [
            Inputs(source) for source in (simple if isinstance(simple, list) else [simple] if simple else [])
        ]
        self.cases: list[Case] = []
        self.digests: list[str] = []
        self._problems: list[str] = []

    def load(self) -> None:
        listed = [case for case in self.data.cases(self.preprocessing) if not case.skipped]
        if self.preprocessing.one_sequence:
            require_one_sequence(listed)
        images = self._read(listed)
        try:
            units = independent_units(self.digests, [case.subject for case in self.cases])
            self.split = split_cases(units, [case.group for case in self.cases], self.alpha, self.seed)
        except InputError:
            self._raise_problems()  # they are the likelier cause
            raise

        def image_at(index: int) -> MetaTensor:
            return images[index] if index in images else self.preprocessing.read(self.cases[index])

        step = max(1, len(self.split.network) // self.preprocessing.examples)
        self.preprocessing.fit([image_at(i) for i in islice(self.split.network[::step], self.preprocessing.examples)])
        self.stores = {part: ItemStore() for part in Split._fields}
        order = [(part, index) for part, indices in self.split._asdict().items() for index in indices]
        for part, index in progress(order, "Preparing", "case"):
            with self._noting_problems(), about(self.cases[index].name):
                self.stores[part].add(self.preprocessing(image_at(index)).items)
            images.pop(index, None)
        self.simple_items = [self._simple_items(inputs) for inputs in self.simple]
        self._raise_problems()
        self._report(units)

    @cached_property
    def classes(self) -> list[str]:
        return sorted({label for index in self.split.network if (label := self.cases[index].label)})

    def labels(self, indices: Sequence[int]) -> Tensor:
        """Each case's place in `classes`, or −1."""
        places: dict[str | None, int] = {label: place for place, label in enumerate(self.classes)}
        return torch.tensor([places.get(self.cases[index].label, -1) for index in indices])

    def fingerprint(self) -> str:
        """Changes whenever the network would be trained on other data."""
        digest = hashlib.sha256(repr([(self.digests[i], self.cases[i].label) for i in self.split.network]).encode())
        for items in (self.stores["network"].items, *self.simple_items):
            digest.update(items.contiguous().numpy().data)
        return digest.hexdigest()

    def _read(self, listed: list[Case]) -> dict[int, MetaTensor]:
        """Check and identify every case. As many as fit the budget are kept, to be decoded only once."""
        images, levels, room, blank = {}, [], MEMORY_BUDGET, []
        for case in progress(listed, "Reading", "case"):
            with self._noting_problems():
                try:
                    image, level = self.preprocessing.read_checked(case)
                except BlankImageError:
                    blank.append(case.name)
                    continue
                if (room := room - image.as_tensor().nbytes) > 0:
                    images[len(self.cases)] = image
                levels.append(level)
                self.cases.append(case)
                self.digests.append(content_digest(image))
        if blank:
            say(f"Left out {count(len(blank), 'blank image')}: {', '.join(blank[:3])}{', …' * (len(blank) > 3)}")
        self.level = Counter(levels).most_common(1)[0][0] if levels else ""
        self._problems += [
            f"{case.name}: it is a {level}, and most cases are {self.level}s"
            for case, level in zip(self.cases, levels, strict=True)
            if level != self.level
        ]
        return images

    def _simple_items(self, inputs: Inputs) -> Tensor:
        store = ItemStore()
        for case in progress(inputs.cases(self.preprocessing), "Reading the simple set", "case"):
            with self._noting_problems():
                image, _ = self.preprocessing.read_checked(case)
                with about(case.name):
                    store.add(self.preprocessing(image).items)
        return store.items if store.counts else torch.empty(0)

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._problems.append(str(error))

    def _raise_problems(self) -> None:
        if self._problems:
            lines = "\n".join(dict.fromkeys(self._problems))
            raise InputError(
                f"{count(len(set(self._problems)), 'case')} cannot be used, so nothing was fitted:\n{lines}"
            )

    def _report(self, units: list[list[int]]) -> None:
        unit_of = {index: place for place, unit in enumerate(units) for index in unit}
        say(f"Subjects: {self.data.listing.subject_source}")
        for purpose, indices in zip(("Network", "Combining statistics", "Calibration"), self.split, strict=True):
            subjects = len({unit_of[index] for index in indices})
            say(f"{purpose}: {count(len(indices), self.level)} of {count(subjects, 'subject')}")
        say(f"Smallest p-value: {1 / (len(self.split.calibration) + 1):.3g}")
