"""The normal data that a score may be fitted on. The cases whose scores will calibrate it are never among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from monai_ood.scores.appearance import appearance
from monai_ood.scores.statistics import Statistics

Measure = Callable[[Tensor], Statistics]
Change = Callable[[Tensor], Tensor]


@dataclass
class Reference:
    """Statistics with one row a case, each computed when it is first asked for.

    Args:
        over_training: applies a measure to the cases that the network was trained on.
        over_held_out: the same for the normal cases that it has not seen.
        measure: the model's statistics of a batch.
        of_negatives: gives those of held-out cases that were corrupted as in training.
        labels: the class of each training case, or −1.
        measures_of_all: gives what the preprocessing has measured on both kinds of case.
    """

    over_training: Callable[[Measure], Statistics]
    over_held_out: Callable[[Measure], Statistics]
    measure: Measure
    of_negatives: Callable[[], Statistics]
    labels: Tensor
    measures_of_all: Callable[[], Statistics] = dict

    @cached_property
    def measures(self) -> Statistics:
        return self.measures_of_all()

    @cached_property
    def training(self) -> Statistics:
        return self.over_training(self.measure)

    @cached_property
    def held_out(self) -> Statistics:
        return self.over_held_out(self.measure)

    @cached_property
    def negatives(self) -> Statistics:
        return self.of_negatives()

    def training_appearance(self, change: Change | None = None) -> Statistics:
        return self.over_training((lambda images: appearance(change(images))) if change else appearance)
