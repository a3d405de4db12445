"""Normal cases, read once, checked, split and preprocessed."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import compress, islice
from typing import Any

import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.data.cache import Cache, cache_key
from monai_ood.data.case import Case
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.identity import content_digest
from monai_ood.data.inputs import Inputs
from monai_ood.data.splitting import SHARES, Split, independent_units, split_cases
from monai_ood.data.store import MEMORY_BUDGET, ItemStore
from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.parts import arguments_of, build, describe, set_states, states_of
from monai_ood.support.console import count, progress, say
from monai_ood.support.settings import positive
from monai_ood.transforms.composed import Composed

_BYTES_BESIDE_VALUES = 3000  # what a MetaTensor weighs when empty


class TrainingSet:
    """Nothing is read until `load`.

    Args:
        data: the normal cases.
        preprocessing: a `Preprocessing`, or MONAI transforms. It is fitted here, on the network's part of the split.
        simple: simple sets for the bigeminal priors; each is drawn from equally often.
        alpha: the false-alarm rate that the calibration part must be large enough for.
        cache_dir: keep the preprocessed cases here, and use them again while no file or setting has changed.
        spatial_dims: those of the network, which MONAI transforms do not say.
    """

    shares: Sequence[float] = SHARES
    purposes = ("Network", "Combining statistics", "Calibration")
    level: str
    split: Split
    stores: dict[str, ItemStore]
    _subjects: list[int]  # in each part of the split

    def __init__(
        self,
        data: Inputs,
        preprocessing: Any,
        simple: Any = None,
        alpha: float = 0.05,
        seed: int = 0,
        cache_dir: str | os.PathLike[str] | None = None,
        spatial_dims: int = 2,
    ) -> None:
        self.data, self.preprocessing, self.seed = data, Composed.of(preprocessing, spatial_dims), int(seed)
        self.alpha = positive("alpha", alpha, below=1)
        self.simple = [
            Inputs(source) for source in (simple if isinstance(simple, list) else [simple] if simple else [])
        ]
        self.cache = None if cache_dir is None else Cache(cache_dir)
        self.cases: list[Case] = []
        self.digests: list[str] = []
        self._problems: list[str] = []

    def load(self) -> None:
        listed = [case for case in self.data.cases(self.preprocessing) if not case.skipped]
        if self.preprocessing.one_sequence:
            require_one_sequence(listed)
        if self.cache and (key := cache_key(listed, [describe(self.preprocessing), self.alpha, self.seed])):
            self._through_cache(self.cache, key, listed)
        else:
            self._prepare(listed)
        self.simple_stores = [self._simple_store(inputs) for inputs in self.simple]
        self._raise_problems()
        self._report()

    def _through_cache(self, cache: Cache, key: str, listed: list[Case]) -> None:
        with cache.locked():
            if entry := cache.get(key):
                self._take_over(listed, *entry)
            else:
                self._prepare(listed)
                self._raise_problems()
                cache.put(key, self.stores, self._facts(listed))

    def _facts(self, listed: list[Case]) -> dict[str, Any]:
        """What `_prepare` has found out, beside the stores. It names no file and no subject."""
        usable = {case.name for case in self.cases}
        return {
            "usable": [case.name in usable for case in listed],
            "found": (self.digests, self.level, self._subjects),
            "split": tuple(self.split),
            "arguments": describe(arguments_of(self.preprocessing)),
            "states": states_of(self.preprocessing),
        }

    def _take_over(self, listed: list[Case], stores: dict[str, ItemStore], facts: dict[str, Any]) -> None:
        self.stores, self.cases, self.split = stores, list(compress(listed, facts["usable"])), Split(*facts["split"])
        self.digests, self.level, self._subjects = facts["found"]
        vars(self.preprocessing).update(build(facts["arguments"]))
        set_states(self.preprocessing, facts["states"])
        say(f"Took {count(len(self.cases), 'preprocessed case')} from the cache")

    def _prepare(self, listed: list[Case]) -> None:
        images = self._read(listed)
        try:
            units = independent_units(self.digests, [case.subject for case in self.cases])
            self.split = split_cases(units, [case.group for case in self.cases], self.alpha, self.seed, self.shares)
        except InputError:
            self._raise_problems()  # they are the likelier cause
            raise
        self._subjects = [sum(unit[0] in part for unit in units) for part in map(set, self.split)]

        def image_at(index: int) -> MetaTensor:
            return images[index] if index in images else self.preprocessing.read(self.cases[index])

        step = max(1, len(self.split.network) // self.preprocessing.examples)
        self.preprocessing.fit([image_at(i) for i in islice(self.split.network[::step], self.preprocessing.examples)])
        self.stores = {part: ItemStore() for part in Split._fields}
        order = ((part, index) for part, indices in self.split._asdict().items() for index in indices)
        for part, index in progress(order, "Preparing", "case", total=len(self.cases)):
            with self._noting_problems(), about(self.cases[index].name):
                self.stores[part].add(self.preprocessing(image_at(index)).items)
            images.pop(index, None)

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
        for store in (self.stores["network"], *self.simple_stores):
            for items in store.chunks():
                digest.update(items.numpy().data)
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
                if (room := room - image.as_tensor().nbytes - _BYTES_BESIDE_VALUES) > 0:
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

    def _simple_store(self, inputs: Inputs) -> ItemStore:
        store = ItemStore()
        for case in progress(inputs.cases(self.preprocessing), "Reading the simple set", "case"):
            with self._noting_problems():
                image, _ = self.preprocessing.read_checked(case)
                with about(case.name):
                    store.add(self.preprocessing(image).items)
        return store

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

    def _report(self) -> None:
        say(f"Subjects: {self.data.listing.subject_source}")
        for purpose, indices, subjects in zip(self.purposes, self.split, self._subjects, strict=True):
            say(f"{purpose}: {count(len(indices), self.level)} of {count(subjects, 'subject')}")
        say(f"Smallest p-value: {1 / (len(self.split.calibration) + 1):.3g}")
