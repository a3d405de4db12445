"""Scores without p-values, as a calibration takes them."""

from collections.abc import Iterable
from dataclasses import replace

from torch import Tensor

from monai_ood.detector import Detector
from monai_ood.measuring import measure_all
from monai_ood.scores import Calibration


def score_prepared(detector: Detector, cases: Iterable[Tensor]) -> tuple[dict[str, Tensor], Tensor | None]:
    """The score and its parts for preprocessed cases, and the peak of each one's map if the method makes any."""
    if detector.streamer is None:
        statistics = measure_all(detector.measure, cases, detector.device)
        return detector.scorer(statistics), statistics.get("peak")
    # A streamer has its own rule for scoring a block, which it applies when it calibrates.
    scratch, blocks = replace(detector, calibration=Calibration(alpha=0.5)), list(cases)
    detector.streamer.calibrate(scratch, blocks, [None] * len(blocks))
    return {"score": scratch.calibration.normal()}, scratch.calibration.normal("peak")
