"""The statistics of several networks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import tee
from typing import Any

from torch import Tensor

from monai_ood.scores.statistics import Statistics, StatisticsInferer


@dataclass
class Sources(StatisticsInferer):
    """What is taken from each member of `Networks`. The first gives the map; the others' names are `member/name`."""

    members: Mapping[str, StatisticsInferer]

    def fit(self, training: Iterable[Tensor], network: Any) -> None:
        for (name, own), batches in zip(self.members.items(), tee(training, len(self.members)), strict=True):
            own.fit(batches, network.members[name])

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        (_, first), *others = ((name, own(inputs, network.members[name])) for name, own in self.members.items())
        return first | {f"{name}/{key}": rows for name, own in others for key, rows in own.items() if key != "map"}

    def restore(self, inputs: Tensor, network: Any) -> Tensor:
        name, first = next(iter(self.members.items()))
        return first.restore(inputs, network.members[name])
