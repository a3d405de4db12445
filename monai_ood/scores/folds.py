"""The statistics and the score of a cross-fitted model: each fold has its own, and their results are averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from monai_ood.scores.reasons import Reason
from monai_ood.scores.score import Score
from monai_ood.scores.statistics import FOLD_MARK, Statistics, StatisticsInferer


@dataclass
class FoldStatistics(StatisticsInferer):
    """One for each member of `Folds`. The map is their mean, and other names end in `@` and the fold's number."""

    members: Sequence[StatisticsInferer]

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        each = [own(inputs, member) for own, member in zip(self.members, network.members, strict=True)]
        maps = {"map": _mean([own.pop("map") for own in each])} if "map" in each[0] else {}
        return {f"{name}{FOLD_MARK}{fold}": rows for fold, own in enumerate(each) for name, rows in own.items()} | maps

    def restore(self, inputs: Tensor, network: Any) -> Tensor:
        return _mean([own.restore(inputs, member) for own, member in zip(self.members, network.members, strict=True)])


@dataclass
class FoldScore(Score):
    """The mean of the folds' scores. It varies less than the single ones that it is calibrated on, which is safe."""

    members: Sequence[Score]

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        each = [score(own) for score, own in self._paired(statistics)]
        shared = {name: rows for name, rows in each[0].items() if all(name in own for own in each)}
        return {
            name: _mean([own[name] for own in each]) if rows.is_floating_point() else rows
            for name, rows in shared.items()
        }

    def reasons(self, statistics: Statistics) -> list[Reason]:
        """Those of the fold that finds the case oddest."""
        surest = torch.stack([score(own)["score"] for score, own in self._paired(statistics)]).argmax(0)
        each = [score.reasons(own) for score, own in self._paired(statistics)]
        return [each[fold][case] for case, fold in enumerate(surest.tolist())]

    def located(self, statistics: Statistics, maps: Tensor) -> Tensor:
        return _mean([score.located(own, maps) for score, own in self._paired(statistics)])

    def rebalance(self, statistics: Statistics) -> None:
        for score, own in self._paired(statistics):
            score.rebalance(own)

    def _paired(self, statistics: Statistics) -> Iterator[tuple[Score, Statistics]]:
        for fold, score in enumerate(self.members):
            yield score, {name.removesuffix(f"{FOLD_MARK}{fold}"): rows for name, rows in statistics.items()}


def _mean(tensors: list[Tensor]) -> Tensor:
    return torch.stack(tensors).mean(0)
