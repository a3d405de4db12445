"""Naming the training cases that look abnormal."""

from collections.abc import Sequence
from itertools import compress, islice

import numpy as np

from monai_ood.data.training_set import TrainingSet
from monai_ood.model.detector import Detector
from monai_ood.scores.conformal import odd_ones
from monai_ood.support.console import count, say

_MOST_CHECKED = 2000  # beside the calibration cases
_SHOWN = 20


def name_odd_normals(detector: Detector, data: TrainingSet, calibrated: Sequence[int]) -> None:
    scores = dict(zip(calibrated, (normal := detector.calibration.normal()).tolist(), strict=True))
    if others := list(islice((index for index in range(len(data.cases)) if index not in scores), _MOST_CHECKED)):
        own = detector.aggregation.scores(detector, map(data.store.case, others))["score"]
        scores |= zip(others, own.tolist(), strict=True)
    odd = list(compress(scores, odd_ones(np.array([*scores.values()]), normal.numpy())))
    detector.odd_normals = [data.cases[index].name for index in sorted(odd, key=lambda index: -scores[index])]
    if odd:
        say(
            f"{count(len(odd), 'training case')} may be abnormal. Look at these, the oddest first; those that are "
            "make the model less sensitive, so fit again without them:"
        )
        say("\n".join(f"  {name}" for name in [*detector.odd_normals[:_SHOWN], *["…"] * (len(odd) > _SHOWN)]))
