"""The separate statistics, combined."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from monai_ood.grids import enlarge, per_case
from monai_ood.scores.evidence import Anywhere, Atypical, Doubt, Evidence, Far, Inverted, Ruined
from monai_ood.scores.ranges import Measured
from monai_ood.scores.reasons import LOCAL, UNLIKE, Reason, reason
from monai_ood.scores.reference import Reference
from monai_ood.scores.score import ELBORatio, INCPKLRatio, Score
from monai_ood.scores.statistics import Statistics

_CLEAR = 3.5  # a weighted surprise that few normal cases reach
_CERTAIN = 12.0  # and one that no other dwarfs
_SHARE_OF_STRONGEST = 0.25


def _whole() -> list[Evidence]:
    everything = ["doubt", "latent_norm", "log_kl", "residuals", "features"]
    # Among hundreds of features the few bands of the spectrum would be lost. Alone they need no network, and so stay
    # reliable where it has learned a few training cases by heart.
    spectral = Atypical(["doubt", "spectrum"]), Atypical(["spectrum"], 0.25)
    return [Ruined(weight=0.3), Inverted(), Doubt(weight=2.0), *spectral, Atypical(everything, 0.5)]


@dataclass
class CombinedScore(Score):
    """log Σ weight · exp(surprise) over several kinds of evidence: any one of them can raise the score.

    One fault sets off several kinds: ghosts also brighten the air, and noise makes spots. So the reason for a flag is
    that of the first kind, `whole` before `local`, that is clear and not dwarfed by another; or else the strongest's.
    List causes before their effects.

    Args:
        local: evidence that something is wrong in one place.
        whole: evidence that the case as a whole is unlike the training set.
        reported: scores whose parts are given beside this one, without affecting it.
    """

    local: Sequence[Evidence] = field(default_factory=lambda: [Anywhere()])
    whole: Sequence[Evidence] = field(default_factory=_whole)
    reported: Sequence[Score] = field(default_factory=lambda: [ELBORatio(), INCPKLRatio()])

    @property
    def reads_measures(self) -> bool:
        return any(isinstance(evidence, Measured) for evidence in (*self.local, *self.whole))

    @property
    def reads_features(self) -> bool:
        return any(isinstance(evidence, Far) for evidence in (*self.local, *self.whole))

    def fit(self, reference: Reference) -> None:
        self.local, self.whole = ([item for item in own if item.applies(reference)] for own in (self.local, self.whole))
        for evidence in (*self.local, *self.whole):
            evidence.fit(reference)
        for score in self.reported:
            score.fit(reference)

    def rebalance(self, statistics: Statistics) -> None:
        for evidence in (*self.local, *self.whole):
            evidence.rescale(evidence.value(statistics))

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        parts = {
            name: _any([item(statistics) + math.log(item.weight) for item in evidence])
            for name, evidence in (("local", self.local), ("whole", self.whole))
            if evidence
        }
        reported = {name: value for score in self.reported for name, value in score(statistics).items()}
        return parts | reported | {"score": _any(list(parts.values()))}

    def reasons(self, statistics: Statistics) -> list[Reason]:
        named = [reason(name, evidence.says) for evidence, name in self._in_order()]
        return [named[index] for index in self._leading(statistics)[0].tolist()]

    def located(self, statistics: Statistics, maps: Tensor) -> Tensor:
        places = [evidence.locate(statistics) for evidence, _ in self._in_order()]
        if all(place is None for place in places):
            return maps
        leading, surprise = self._leading(statistics)
        for index, place in enumerate(places):
            if place is not None:
                shown = (leading == index) * (surprise - _CLEAR + 1).clamp(0.0, 2.0) / 2
                maps = torch.maximum(maps, enlarge(place * per_case(shown, place), maps.shape[2:]))
        return maps

    def _in_order(self) -> list[tuple[Evidence, str]]:
        """Each kind of evidence with its reason. Those that cannot say what is wrong come last."""
        named = [(item, item.reason or UNLIKE) for item in self.whole] + [(x, x.reason or LOCAL) for x in self.local]
        return sorted(named, key=lambda pair: _is_vague(*pair))

    def _leading(self, statistics: Statistics) -> tuple[Tensor, Tensor]:
        """For each case, the place in `_in_order` of the evidence that gives the reason, and its surprise."""
        ordered = [evidence for evidence, _ in self._in_order()]
        surprises = torch.stack([evidence(statistics) for evidence in ordered], 1)
        weighted = surprises + surprises.new_tensor([math.log(evidence.weight) for evidence in ordered])
        named = weighted[:, : max(1, sum(not _is_vague(*pair) for pair in self._in_order()))]
        clear = (_SHARE_OF_STRONGEST * named.amax(1, keepdim=True)).clamp(_CLEAR, _CERTAIN)
        speaks = weighted >= torch.minimum(weighted.amax(1, keepdim=True), clear)
        leading = speaks.float().argmax(1, keepdim=True)
        return leading[:, 0], surprises.gather(1, leading)[:, 0]


def _is_vague(evidence: Evidence, name: str) -> bool:
    return name == UNLIKE and not evidence.says


def _any(surprises: list[Tensor]) -> Tensor:
    return torch.logsumexp(torch.stack(surprises), 0)
