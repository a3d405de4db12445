"""The evidence that a head scan is abnormal or spoiled.

A weight is a prior share of the false alarms. A fault that is overwhelming whenever it is visible, such as a ghost,
needs next to none; one that overlaps with normal variation, such as uneven brightness, needs most.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from monai_ood.scores.acquisition import RARELY, acquisition, brightness
from monai_ood.scores.combined import CombinedScore
from monai_ood.scores.evidence import Atypical, Evidence, Inverted, Large, OneSided, Peak, Ruined
from monai_ood.scores.ranges import NormalRanges, OffPattern, OutOfRange
from monai_ood.scores.reference import Reference
from monai_ood.scores.score import ELBORatio, INCPKLRatio, Score
from monai_ood.scores.shape import Beyond, Displaced, Missing

_HAS_SKULL = "It has a skull, and the model was fitted on skull-stripped brains."
_LACKS_SKULL = "It is skull-stripped, and the model was fitted on whole heads."
_OUTLINE = "From slice to slice, its outline does not run as that of a head does."
_Range = partial(OutOfRange, weight=RARELY)


def _skull(hidden: float) -> list[Evidence]:
    """Blur, a cut through the vault or a wrong orientation may hide that share of a skull; stripping hides more."""
    return [
        _Range("skull", resolution=0.015, tolerance=0.2, says=_HAS_SKULL),
        OutOfRange("skull", low=True, resolution=0.01, tolerance=hidden, says=_LACKS_SKULL, weight=0.3),
    ]


def _of_volumes() -> tuple[list[Evidence], list[Evidence]]:
    local = [Missing(weight=RARELY), Beyond(weight=RARELY), Peak(weight=0.8, steeper=3.0)]
    local += [Displaced(weight=0.02), Displaced(one_sided=True, weight=0.05)]
    whole = [
        *_skull(0.55),
        _Range("turned", resolution=0.003, tolerance=0.02, reason="orientation"),
        _Range("coverage", low=True, resolution=0.001, reason="cut off"),
        *acquisition(RARELY),
        *brightness(0.7),
        OffPattern(["size"], 0.04, weight=RARELY, says="Its size or proportions are unusual: check its voxel spacing."),
        OffPattern(["spectrum_shape"], 0.03, weight=RARELY),
    ]
    return local, whole


def _of_slices() -> tuple[list[Evidence], list[Evidence]]:
    """One slice says less about a scan's quality than a volume does, and slices differ more from each other."""
    vague = [Peak("doubt", 0.01), Atypical(["spectrum"], 0.01)]
    layout = [Beyond(weight=RARELY), OffPattern(["outline"], 0.05, weight=RARELY, says=_OUTLINE)]
    # Near the top of the head, dim tissue is taken for noisy air.
    faults = [own for own in acquisition(RARELY / 10) if getattr(own, "name", None) != "air_noise"]
    return [Large("local", 0.1), OneSided()], [*_skull(0.65), *faults, Ruined(), Inverted(weight=1.0), *layout, *vague]


@dataclass
class HeadScore(CombinedScore):
    """A `CombinedScore` whose lists default to all the evidence that there is for volumes, or for slices."""

    local: Sequence[Evidence] = ()
    whole: Sequence[Evidence] = ()
    reported: Sequence[Score] = ()
    spatial_dims: int = 3

    def __post_init__(self) -> None:
        volumes = self.spatial_dims == 3
        local, whole = self.usual_evidence()
        names, axes = (
            ["snr", "ghost_to_signal", *["coverage"] * volumes],
            ["lr", "ap", "si"] if volumes else ["ap", "lr"],
        )
        self.local, self.whole = self.local or local, self.whole or whole
        self.reported = self.reported or [NormalRanges(names, ["sharpness"], axes), ELBORatio(), INCPKLRatio()]

    def usual_evidence(self) -> tuple[list[Evidence], list[Evidence]]:
        """Local, and of the whole."""
        return _of_volumes() if self.spatial_dims == 3 else _of_slices()

    def fit(self, reference: Reference) -> None:
        if not reference.measures:  # a preprocessing that takes none leaves the faults in the image
            if not any(item.applies(reference) for item in self.whole):
                self.whole = [Atypical(["spectrum"], ridge=0.01), Atypical(["shading"], ridge=0.5)]
            self.reported = [score for score in self.reported if not isinstance(score, NormalRanges)]
        super().fit(reference)
