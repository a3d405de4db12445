"""The Watanabe–Akaike information criterion (Choi et al., 2018)."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from monai_ood.baselines.likelihood import member_likelihoods
from monai_ood.scores import Statistics, StatisticsInferer


@dataclass
class WAICStatistics(StatisticsInferer):
    """`waic`: the mean of log p(x) over an `Ensemble`, less its variance."""

    draws: int = 4

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        each = member_likelihoods(network.members, inputs, self.draws)
        return {"waic": each.mean(0) - each.var(0, correction=0), "log_likelihood": each.mean(0)}
