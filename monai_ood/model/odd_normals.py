"""Naming the training cases that look abnormal."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from monai_ood.data.training_set import TrainingSet
from monai_ood.model.detector import Detector
from monai_ood.support.console import count, say

_FENCE = 3.5  # in distances from the median to the ninth decile: an exponential tail passes it once in 600 cases
_MOST_CHECKED = 2000  # beside the calibration cases
_SHOWN = 20


def name_odd_normals(detector: Detector, data: TrainingSet, calibrated: Sequence[int]) -> None:
    """They stay in the calibration: without its oddest normal cases, it would flag too many new ones."""
    scores = dict(zip(calibrated, detector.calibration.normal().tolist(), strict=True))
    median, high = np.quantile([*scores.values()], [0.5, 0.9])
    if others := list(islice((index for index in range(len(data.cases)) if index not in scores), _MOST_CHECKED)):
        own = detector.aggregation.scores(detector, map(data.store.case, others))["score"]
        scores |= zip(others, own.tolist(), strict=True)
    odd = [index for index, score in scores.items() if score > median + _FENCE * (high - median)]
    detector.odd_normals = [data.cases[index].name for index in sorted(odd, key=lambda index: -scores[index])]
    if odd:
        say(
            f"{count(len(odd), 'training case')} may be abnormal. Look at these, the oddest first; those that are "
            "make the model less sensitive, so fit again without them:"
        )
        say("\n".join(f"  {name}" for name in [*detector.odd_normals[:_SHOWN], *["…"] * (len(odd) > _SHOWN)]))
