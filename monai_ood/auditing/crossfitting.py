"""Scoring unlabelled cases, each with a model that was fitted without its subject."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monai_ood.auditing.standing import Standing, standings
from monai_ood.data.ahead import each_prepared
from monai_ood.data.case import Case
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.screening import screen
from monai_ood.data.sites import with_sites
from monai_ood.data.splitting import FEWEST, Fold, Split, independent_units, owners_of
from monai_ood.data.store import ItemStore
from monai_ood.data.training_set import TrainingSet
from monai_ood.engines import OODTrainer
from monai_ood.errors import InputError
from monai_ood.model.detector import Detector
from monai_ood.support.console import count, progress, say


class Round(NamedTuple):
    folds: int
    share_of_steps: float  # of one ordinary fit, for each fold


# A rough first round finds the cases that the second must not learn to accept.
ROUNDS = (Round(2, 0.03), Round(2, 0.09))
_HELD_OUT_SHARE = 0.25  # of a model's cases: they tell it how unseen cases score
_FEWEST_CASES, _FEWEST_SUBJECTS = 30, 8
_MOST_LEFT_OUT = 0.5
_FOR_MAP_SCALE = 20  # cases


class Pool:
    """Every usable case, preprocessed once for all the fits. `problems` says why each other case is not usable."""

    def __init__(self, source: TrainingSet) -> None:
        self.source, preprocessing = source, source.preprocessing
        self.listed = with_sites(source.data.cases(preprocessing))
        self.undivided = with_sites(source.data.listing.cases)
        if preprocessing.one_sequence:
            require_one_sequence([case for case in self.listed if not case.skipped])
        screened = screen(self.listed, preprocessing)
        self.level, self.problems, self.cases = screened.level, screened.problems, list(screened.digests)
        self._identify(screened.digests)
        step = max(1, len(self.cases) // preprocessing.examples)
        chosen = self.cases[::step][: preprocessing.examples]
        preprocessing.fit([preprocessing.example(preprocessing.read(case)) for case in chosen])
        self.store = ItemStore()
        prepared = each_prepared(self.cases, preprocessing)
        for case, outcome in zip(progress(self.cases, "Preparing", "case"), prepared, strict=True):
            try:
                self.store.add(outcome.result())
            except InputError as error:
                self.problems[case] = str(error)
        self.cases = [case for case in self.cases if case not in self.problems]
        self._identify(screened.digests)

    def _identify(self, digests: dict[Case, str]) -> None:
        self.digests = [digests[case] for case in self.cases]
        self.units = independent_units(self.digests, [case.subject for case in self.cases])
        self.groups, self.subjects = (
            [case.group for case in self.cases],
            [own for _, own in sorted(owners_of(self.units).items())],
        )
        if len(self.cases) < _FEWEST_CASES or len(self.units) < _FEWEST_SUBJECTS:
            unusable = "".join(f"\n{problem}" for problem in list(self.problems.values())[:10])
            raise InputError(
                f"an audit needs {_FEWEST_CASES} usable cases of {_FEWEST_SUBJECTS} subjects, and there are "
                f"{len(self.cases):,} of {len(self.units):,}{unusable}"
            )


class _Fold(TrainingSet):
    """Some subjects of a pool. Only its model's scores are used, so no cases are spent on p-values."""

    all_normal = False

    def __init__(self, pool: Pool, units: Sequence[list[int]]) -> None:
        super().__init__(pool.source.data, pool.source.preprocessing, alpha=0.5, seed=pool.source.seed)
        self.level, self.digests = pool.level, pool.digests
        self.cases = [replace(case, group=None) for case in pool.cases]
        wanted = max(FEWEST, _HELD_OUT_SHARE * sum(map(len, units)))
        cut = min(len(units) - 1, 1 + int(np.searchsorted(np.cumsum([len(unit) for unit in units]), wanted)))
        held_out, network = ([index for unit in part for index in unit] for part in (units[:cut], units[cut:]))
        if min(len(held_out), len(network)) < 2:
            raise InputError("too few subjects are left to fit on: add cases, or lower --suspects")
        self.split = Split([Fold(network, held_out)], held_out[:_FOR_MAP_SCALE])
        self.simple_stores, self.store = [], pool.store


class Judgement(NamedTuple):
    parts: dict[str, float]  # `score` and its parts
    detector: Detector


def cross_fit(pool: Pool, new_trainer: Callable[[], OODTrainer], suspects: float) -> list[tuple[Judgement, Standing]]:
    """For each case of the pool, its judgement and where that puts it in its group.

    Args:
        suspects: the share of cases expected to be abnormal. Each round fits without the oddest of the round before,
            twice as many as this, for the first ranking is rough.
    """
    random, left_out = np.random.default_rng(pool.source.seed), set[int]()
    judged: dict[int, Judgement] = {}
    for number, (folds, share_of_steps) in enumerate(ROUNDS, start=1):
        units = [pool.units[index] for index in random.permutation(len(pool.units))]
        places = _balanced(units, [pool.groups[unit[0]] for unit in units], folds)
        for fold in range(folds):
            own = [index for unit, place in zip(units, places, strict=True) if place == fold for index in unit]
            unwanted = left_out.union(own)
            others = [kept for unit in units if (kept := [index for index in unit if index not in unwanted])]
            say(f"Round {number} of {len(ROUNDS)}, fit {fold + 1} of {folds}: {count(len(own), pool.level)} to judge")
            trainer = new_trainer()
            trainer.dataset, trainer.steps = _Fold(pool, others), max(1, round(share_of_steps * trainer.steps))
            trainer.run()
            judged |= zip(own, _judge(trainer.detector, pool, own), strict=True)
        judgements = [judged[index] for index in range(len(pool.cases))]
        standing = standings([own.parts["score"] for own in judgements], pool.groups, pool.subjects)
        oddest = sorted(judged, key=lambda index: -standing[index].deviation)
        left_out = set(oddest[: round(min(2 * suspects, _MOST_LEFT_OUT) * len(oddest))])
    return list(zip(judgements, standing, strict=True))


def _balanced(units: Sequence[list[int]], groups: Sequence[str | None], folds: int) -> list[int]:
    """Each unit's fold: the one with the fewest cases of its group so far, and then the fewest in all."""
    sizes, places = [Counter[str | None]() for _ in range(folds)], []
    for unit, group in zip(units, groups, strict=True):
        filled = [(own[group], own.total()) for own in sizes]
        places.append(filled.index(min(filled)))
        sizes[places[-1]][group] += len(unit)
    return places


def _judge(detector: Detector, pool: Pool, indices: list[int]) -> list[Judgement]:
    scores = detector.aggregation.scores(detector, map(pool.store.case, indices))
    # A score that overflows belongs at the top of the list.
    hidden = ("nearest_class", "peak", "course")
    columns = {name: values.nan_to_num(1e30, 1e30).tolist() for name, values in scores.items() if name not in hidden}
    return [Judgement(dict(zip(columns, row, strict=True)), detector) for row in zip(*columns.values(), strict=True)]
