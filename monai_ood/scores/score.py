"""A score turns named statistics into one number a case; larger is more anomalous."""

from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.parts import Part
from monai_ood.scores.reasons import UNLIKE, Reason, reason
from monai_ood.scores.reference import Reference
from monai_ood.scores.statistics import Statistics


class Score(Part):
    """Returns `score` and any parts of it worth a column. Parts named `local` and `whole` get p-values of their own.

    A part named `nearest_class` is an index into the training classes, and is written as that class's name.
    """

    @property
    def reads_measures(self) -> bool:
        """Whether the preprocessing must take its measures."""
        return False

    @property
    def reads_features(self) -> bool:
        """Whether it needs those of a pretrained network."""
        return False

    def fit(self, reference: Reference) -> None:
        """Scores that learn nothing need not override this."""

    def rebalance(self, statistics: Statistics) -> None:
        """Where it weighs several kinds of evidence, put them on one scale again for these normal cases."""

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        raise NotImplementedError

    def reasons(self, statistics: Statistics) -> list[Reason]:
        """For each case, why it would be flagged."""
        return [reason(UNLIKE)] * len(next(iter(statistics.values())))

    def located(self, statistics: Statistics, maps: Tensor) -> Tensor:
        """The network's maps, one a case, with whatever else the score can point to."""
        return maps


@dataclass
class SingleStatistic(Score):
    """One statistic as it is, or negated where larger means more normal, as for the ELBO."""

    name: str
    negate: bool = False

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        return {"score": -statistics[self.name] if self.negate else statistics[self.name]}


@dataclass
class ELBORatio(Score):
    """U(x) = ELBO(x) / the largest ELBO of normal data. ELBOs are negative, so U grows with uncertainty."""

    def fit(self, reference: Reference) -> None:
        self.state["largest"] = reference.held_out["elbo"].max()

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        ratio = statistics["elbo"] / self.state["largest"]
        return {"score": ratio, "elbo_ratio": ratio}


@dataclass
class INCPKLRatio(Score):
    """−KLR, where KLR(x) = INCP-KL(x) / the largest INCP-KL of a negative. As published, KLR ≤ 1 means OOD."""

    def fit(self, reference: Reference) -> None:
        self.state["largest"] = reference.negatives["incp_kl"].max().clamp(min=torch.finfo(torch.float32).eps)

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        ratio = statistics["incp_kl"] / self.state["largest"]
        return {"score": -ratio, "incp_kl_ratio": ratio}
