"""Normal cases, read once, checked, split and preprocessed."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from itertools import chain, compress, islice
from typing import Any

import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.data.ahead import ahead, each_read
from monai_ood.data.cache import Cache, cache_key
from monai_ood.data.case import Case
from monai_ood.data.examples import Examples
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.identity import SeenCases, content_digest
from monai_ood.data.inputs import Inputs
from monai_ood.data.screening import find_leaks
from monai_ood.data.splitting import Fold, Split, independent_units, owners_of, split_cases
from monai_ood.data.store import MEMORY_BUDGET, ItemStore
from monai_ood.data.task import known_abnormal, only_normal
from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.parts import arguments_of, build, describe, set_states, states_of
from monai_ood.support.console import count, progress, say
from monai_ood.support.devices import exact_arithmetic
from monai_ood.support.settings import flag, positive
from monai_ood.transforms.composed import Composed
from monai_ood.transforms.preprocessing import Preprocessing

_BYTES_BESIDE_VALUES = 3000  # what a MetaTensor weighs when empty


class TrainingSet:
    """Nothing is read until `load`.

    Args:
        data: the normal cases.
        preprocessing: a `Preprocessing`, or MONAI transforms. It is fitted here, on cases that a network is trained on.
        simple: simple sets for the bigeminal priors; each is drawn from equally often.
        alpha: the false-alarm rate that there must be enough cases for.
        cache_dir: keep the preprocessed cases here, and use them again while no file or setting has changed.
        spatial_dims: those of the network, which MONAI transforms do not say.
        cross_fit: train two networks, each on half of the subjects, so that every case can calibrate. By default that
            is done with fewer than 10 / alpha subjects.
        abnormal: cases that are known to be abnormal. Rows of `data` whose `kind` is not normal join them.
    """

    all_normal = True  # or so the user believes, and should hear of any that look otherwise
    level: str
    split: Split
    store: ItemStore  # the preprocessed `cases`

    def __init__(
        self,
        data: Inputs,
        preprocessing: Any,
        simple: Any = None,
        alpha: float = 0.05,
        seed: int = 0,
        cache_dir: str | os.PathLike[str] | None = None,
        spatial_dims: int = 2,
        cross_fit: bool | None = None,
        abnormal: Any = None,
    ) -> None:
        self.abnormal, self.examples, self._is_fitted = abnormal, Examples(), False
        self.cross_fit, self.known = None if cross_fit is None else flag(cross_fit), SeenCases()
        self.data, self.preprocessing, self.seed = data, Composed.of(preprocessing, spatial_dims), int(seed)
        self.alpha = positive("alpha", alpha, below=1)
        self.simple = [
            Inputs(source) for source in (simple if isinstance(simple, list) else [simple] if simple else [])
        ]
        self.cache = None if cache_dir is None else Cache(cache_dir)
        self.cases: list[Case] = []
        self.digests: list[str] = []
        self._problems: list[str] = []

    def build_on(self, preprocessing: Preprocessing, known: SeenCases) -> None:
        """Take over a model's preprocessing as it is. The cases that the model knows can be trained on, and no more."""
        self.preprocessing, self._is_fitted, self.known = deepcopy(preprocessing), True, known.for_a_new_fit()

    @exact_arithmetic()
    def load(self) -> None:
        given = [case for case in self.data.cases(self.preprocessing) if not case.skipped]
        listed = only_normal(given)
        if self.preprocessing.one_sequence:
            require_one_sequence(listed)
        settings = [
            describe(self.preprocessing),
            self.alpha,
            self.seed,
            self.cross_fit,
            self._is_fitted and self.known.salt,
        ]
        if self.cache and (key := cache_key(listed, settings)):
            self._through_cache(self.cache, key, listed)
        else:
            self._prepare(listed)
        self._add_examples(known_abnormal(given))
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
                cache.put(key, {"normal": self.store}, self._facts(listed))

    def _facts(self, listed: list[Case]) -> dict[str, Any]:
        """What `_prepare` has found out, beside the store. It names no file and no subject."""
        usable = {case.name for case in self.cases}
        return {
            "usable": [case.name in usable for case in listed],
            "found": (self.digests, self.level),
            "arguments": describe(arguments_of(self.preprocessing)),
            "states": states_of(self.preprocessing),
        }

    def _take_over(self, listed: list[Case], stores: dict[str, ItemStore], facts: dict[str, Any]) -> None:
        self.store, self.cases = stores["normal"], list(compress(listed, facts["usable"]))
        self.digests, self.level = facts["found"]
        self.split = self._divided()
        vars(self.preprocessing).update(build(facts["arguments"]))
        set_states(self.preprocessing, facts["states"])
        say(f"Took {count(len(self.cases), 'preprocessed case')} from the cache")

    def _prepare(self, listed: list[Case]) -> None:
        images = self._read(listed)
        try:
            self.split = self._divided()
        except InputError:
            self._raise_problems()  # they are the likelier cause
            raise

        def image_at(index: int) -> MetaTensor:
            return images[index] if index in images else self.preprocessing.read(self.cases[index])

        def items_of(index: int, image: MetaTensor) -> Tensor:
            with about(self.cases[index].name):
                return self.preprocessing(image).items

        step = max(1, len(self.trained_on) // self.preprocessing.examples)
        if not self._is_fitted:
            chosen = islice(self.trained_on[::step], self.preprocessing.examples)
            self.preprocessing.fit([self.preprocessing.example(image_at(index)) for index in chosen])
        self.store = ItemStore()
        indices = progress(range(len(self.cases)), "Preparing", "case")
        for index, outcome in enumerate(ahead(indices, image_at, items_of, self.preprocessing.thread_safe)):
            with self._noting_problems():
                self.store.add(outcome.result())
            images.pop(index, None)

    def _divided(self) -> Split:
        pairs = dict(zip(self.cases, self.digests, strict=True))
        leaks = find_leaks(self.known, pairs, new_site=True) if self._is_fitted else {}
        old = {index for unit in self.units if any(self.cases[own] in leaks for own in unit) for index in unit}
        if old:
            say(f"Trained on, but not calibrated on, as the model knows them: {count(len(old), self.level)}")
        new = [unit for unit in self.units if unit[0] not in old]
        split = split_cases(new, [case.group for case in self.cases], self.alpha, self.seed, self.cross_fit)
        return split._replace(folds=[fold._replace(network=fold.network + sorted(old)) for fold in split.folds])

    def _add_examples(self, rows: list[Case]) -> None:
        given = (
            [] if self.abnormal is None else Inputs(self.abnormal, self.data.series, "test").cases(self.preprocessing)
        )
        for case in (*rows, *(known_abnormal(given) or given)):
            if not case.skipped:
                with self._noting_problems():
                    self.examples.add(case, self.preprocessing)
        both = set(self.digests).intersection(self.examples.digests)
        self._problems += [
            f"{case.name}: it is among both the normal and the abnormal cases"
            for case, digest in zip(self.examples.cases, self.examples.digests, strict=True)
            if digest in both
        ]

    def examples_for(self, fold: Fold) -> list[int]:
        """Those whose subjects its network may see."""
        return self.examples.apart_from([self.cases[index] for index in (*fold.combination, *self.split.calibration)])

    @cached_property
    def units(self) -> list[list[int]]:
        return independent_units(self.digests, [case.subject for case in self.cases])

    @cached_property
    def owners(self) -> dict[int, int]:
        """For each case, a number that stands for its subject."""
        return owners_of(self.units)

    @cached_property
    def trained_on(self) -> list[int]:
        return list(dict.fromkeys(index for fold in self.split.folds for index in fold.network))

    @cached_property
    def classes(self) -> list[str]:
        return sorted({label for index in self.trained_on if (label := self.cases[index].label)})

    def labels(self, indices: Sequence[int]) -> Tensor:
        """Each case's place in `classes`, or −1."""
        places: dict[str | None, int] = {label: place for place, label in enumerate(self.classes)}
        return torch.tensor([places.get(self.cases[index].label, -1) for index in indices])

    def fingerprint(self) -> str:
        """Changes whenever the network would be trained on other data."""
        named = [[(self.digests[i], self.cases[i].label) for i in fold.network] for fold in self.split.folds]
        outlines = [lesion.weights.sum().item() for own in self.examples.lesions for lesion in own]
        digest = hashlib.sha256(repr([named, self.examples.digests, outlines]).encode())
        for items in chain(self.store.chunks(self.trained_on), *(store.chunks() for store in self.simple_stores)):
            digest.update(items.numpy().data)
        return digest.hexdigest()

    def _read(self, listed: list[Case]) -> dict[int, MetaTensor]:
        """Check and identify every case. As many as fit the budget are kept, to be decoded only once."""
        images, levels, room, blank = {}, [], MEMORY_BUDGET, []

        def checked(_: Case, image: MetaTensor) -> tuple[MetaTensor, str, bool, str]:
            return image, self.preprocessing.level(image), self.preprocessing.is_empty(image), content_digest(image)

        read = each_read(listed, self.preprocessing, checked)
        for case, outcome in zip(progress(listed, "Reading", "case"), read, strict=True):
            with self._noting_problems():
                try:
                    image, level, empty, digest = outcome.result()
                except BlankImageError:
                    empty = True
                if empty:
                    blank.append(case.name)
                    continue
                if (room := room - image.as_tensor().nbytes - _BYTES_BESIDE_VALUES) > 0:
                    images[len(self.cases)] = image
                levels.append(level)
                self.cases.append(case)
                self.digests.append(digest)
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
            self._problems.append(re.sub(r"#block=\d+:", ":", str(error)))  # once for each recording

    def _raise_problems(self) -> None:
        if self._problems:
            lines = "\n".join(dict.fromkeys(self._problems))
            raise InputError(
                f"{count(len(set(self._problems)), 'case')} cannot be used, so nothing was fitted:\n{lines}"
            )

    def _report(self) -> None:
        say(f"Subjects: {self.data.listing.subject_source}")
        self._report_split()
        if self.examples.cases:
            masks = sum(map(bool, self.examples.lesions))
            say(f"Abnormal examples: {count(len(self.examples.cases), 'case')}, {masks:,} of them with a mask")

    def _report_split(self) -> None:
        first, *others = self.split.folds
        if others:
            say(f"Two halves, each judged by the other: {self._size(first.network)}, {self._size(first.combination)}")
        else:
            say(f"Network: {self._size(first.network)}\nCombining statistics: {self._size(first.combination)}")

    def _size(self, indices: list[int]) -> str:
        return f"{count(len(indices), self.level)} of {count(len({self.owners[i] for i in indices}), 'subject')}"
