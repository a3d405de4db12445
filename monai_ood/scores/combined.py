"""The separate statistics, combined."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from monai_ood.scores.evidence import Anywhere, Atypical, Evidence, Large
from monai_ood.scores.reference import Reference
from monai_ood.scores.score import ELBORatio, INCPKLRatio, Score
from monai_ood.scores.statistics import Statistics


def _whole() -> list[Evidence]:
    everything = ["doubt", "latent_norm", "log_kl", "residuals", "features"]
    # Among hundreds of features the few bands of the spectrum would be lost. Alone they need no network, and so stay
    # reliable where it has learned a few training cases by heart.
    spectral = Atypical(["doubt", "spectrum"]), Atypical(["spectrum"], 0.25)
    return [Large("doubt", 2.0), *spectral, Atypical(everything, 0.5)]


@dataclass
class CombinedScore(Score):
    """log Σ weight · exp(surprise) over several kinds of evidence: any one of them can raise the score.

    Args:
        local: evidence that something is wrong in one place.
        whole: evidence that the case as a whole is unlike the training set.
        reported: scores whose parts are given beside this one, without affecting it.
    """

    local: Sequence[Evidence] = field(default_factory=lambda: [Anywhere()])
    whole: Sequence[Evidence] = field(default_factory=_whole)
    reported: Sequence[Score] = field(default_factory=lambda: [ELBORatio(), INCPKLRatio()])

    def fit(self, reference: Reference) -> None:
        for evidence in (*self.local, *self.whole):
            evidence.fit(reference)
        for score in self.reported:
            score.fit(reference)

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        parts = {
            name: _any([item(statistics) + math.log(item.weight) for item in evidence])
            for name, evidence in (("local", self.local), ("whole", self.whole))
            if evidence
        }
        reported = {name: value for score in self.reported for name, value in score(statistics).items()}
        return parts | reported | {"score": _any(list(parts.values()))}


def _any(surprises: list[Tensor]) -> Tensor:
    return torch.logsumexp(torch.stack(surprises), 0)
