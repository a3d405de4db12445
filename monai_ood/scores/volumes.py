"""The evidence that a volume of any anatomy is abnormal, spoiled, or not what its header says."""

from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.scores.acquisition import RARELY, acquisition, brightness
from monai_ood.scores.evidence import Evidence, Peak
from monai_ood.scores.heads import HeadScore
from monai_ood.scores.ranges import OffPattern, OutOfRange
from monai_ood.scores.reasons import SHAPE
from monai_ood.scores.shape import Beyond, Displaced, Missing
from monai_ood.scores.statistics import Statistics


@dataclass(kw_only=True)
class Mistaken(OutOfRange):
    """A mistake in a header or a pipeline. It sets off most other evidence too, and must not be drowned by that."""

    weight: float = RARELY
    steeper, enough = 4.0, 1  # its tolerance is wide, so few normal cases are no reason for caution


@dataclass(kw_only=True)
class Erased(Mistaken):
    """Blank planes where anatomy should be. A short stack alone may be normal, and so may padding alone."""

    name: str = "blank"
    resolution: float = 0.01
    tolerance: float = 0.25
    reason: str = "cut off"

    def _rows(self, statistics: Statistics) -> Tensor:
        return torch.minimum(statistics[self.name], 3 * (1 - statistics["coverage"]))


@dataclass
class VolumeScore(HeadScore):
    """A `CombinedScore` for the measures of `Volumes`. Causes come before their effects, which gives the reason."""

    def usual_evidence(self) -> tuple[list[Evidence], list[Evidence]]:
        local = [Missing(weight=RARELY), Beyond(weight=RARELY), Peak(weight=0.8, steeper=3.0), Displaced(weight=0.1)]
        local += [OffPattern(["form"], ridge=1.0, weight=1.5, reason=SHAPE)]
        whole = [
            Mistaken("scale", resolution=0.01, tolerance=0.12, reason="intensity scale"),
            Mistaken("scale", low=True, resolution=0.01, tolerance=0.12, reason="intensity scale"),
            Mistaken("turned", resolution=0.04, tolerance=0.3, reason="orientation"),
            Mistaken("stretched", resolution=0.04, tolerance=0.6, reason="voxel spacing"),
            Mistaken("coverage", low=True, resolution=0.01, tolerance=0.15, reason="cut off"),
            Erased(),
            Mistaken("unlike", resolution=0.05, tolerance=0.8, reason="body part"),
            Mistaken("surplus", resolution=0.02, tolerance=0.15, reason="body part"),
            OutOfRange("coverage", low=True, resolution=0.001, weight=RARELY, reason="cut off"),
            *acquisition(RARELY),
            *brightness(0.5),
            OffPattern(["size"], 0.01, weight=0.2, reason=SHAPE),
            OffPattern(["spectrum_shape"], 0.03, weight=RARELY),
        ]
        return local, whole
