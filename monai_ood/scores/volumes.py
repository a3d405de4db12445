"""The evidence that a volume of any anatomy is abnormal, spoiled, or not what its header says."""

from dataclasses import dataclass
from functools import partial

from monai_ood.scores.acquisition import RARELY, acquisition, brightness
from monai_ood.scores.evidence import Evidence, Peak
from monai_ood.scores.heads import HeadScore
from monai_ood.scores.ranges import OffPattern, OutOfRange
from monai_ood.scores.reasons import SHAPE
from monai_ood.scores.shape import Beyond, Displaced, Missing

_Range = partial(OutOfRange, weight=RARELY)


@dataclass
class VolumeScore(HeadScore):
    """A `CombinedScore` for the measures of `Volumes`. Causes come before their effects, which gives the reason."""

    def usual_evidence(self) -> tuple[list[Evidence], list[Evidence]]:
        local = [Missing(weight=RARELY), Beyond(weight=RARELY), Peak(weight=0.8, steeper=3.0), Displaced(weight=0.1)]
        whole = [
            *(_Range("scale", low, resolution=0.01, tolerance=0.12, reason="intensity scale") for low in (False, True)),
            _Range("turned", resolution=0.003, tolerance=0.02, reason="orientation"),
            _Range("stretched", resolution=0.003, tolerance=0.02, reason="voxel spacing"),
            _Range("unlike", resolution=0.05, tolerance=0.4, reason="body part"),
            _Range("surplus", resolution=0.01, tolerance=0.1, reason="body part"),
            _Range("coverage", low=True, resolution=0.001, reason="cut off"),
            *acquisition(RARELY),
            *brightness(0.5),
            OffPattern(["size"], 0.02, weight=0.5, reason=SHAPE),
            OffPattern(["spectrum_shape"], 0.03, weight=RARELY),
        ]
        return local, whole
