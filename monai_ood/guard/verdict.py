"""Whether one input is like those that a model was trained on."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from monai_ood.data.case import Case
from monai_ood.data.finding import find_cases
from monai_ood.errors import InputError
from monai_ood.model.detector import Detector
from monai_ood.model.result import OK
from monai_ood.support.alpha import is_significant
from monai_ood.support.settings import flag, positive


class Verdict(NamedTuple):
    """An input that cannot be scored is flagged, with a p-value of 0 and the reason in `status`."""

    status: str
    p_value: float
    is_ood: bool


class Guard:
    """Judges by the whole-scan p-value, because a tumour is a valid input to a tumour segmenter.

    Args:
        model: a detector, or its folder, fitted on the guarded model's training images.
        alpha: the false-alarm rate; by default the model's.
        group: the scanner or site that the inputs come from.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Detector,
        alpha: float | None = None,
        group: str | None = None,
        device: str = "cpu",
        trust_code: bool = False,
    ) -> None:
        if model is None:
            raise InputError("the guard has no model: set --ood_model to the folder of a fitted one")
        with torch.random.fork_rng([]):  # the guarded pipeline's random numbers must stay what they would have been
            self.detector = model if isinstance(model, Detector) else Detector.load(model, device, flag(trust_code))
        self.alpha = self.detector.calibration.alpha if alpha is None else positive("alpha", alpha, below=1)
        self.group = None if group is None else str(group)
        if shortage := self.detector.shortage(self.alpha, self.group):
            raise InputError(f"the guard would pass everything. {shortage}")

    def __call__(self, image: Any) -> Verdict:
        """`image` is a path, an image in memory, or a list with one of these for each channel."""
        try:
            with torch.random.fork_rng([]):
                results = self.detector.score_all(self._one_case(image), self.alpha, self.group)
        except InputError as error:
            return _refused(str(error))
        if len(results) > 1:
            return _refused(f"this model divides it into {len(results):,} cases, and a guard needs one")
        result = results[0]
        p_value = result.p_value if result.p_whole is None else result.p_whole
        return _refused(result.status) if p_value is None else Verdict(OK, p_value, is_significant(p_value, self.alpha))

    def _one_case(self, image: Any) -> Case:
        """MONAI stacks a list of files, or the volumes of a 4D file, as the channels of one input."""
        cases = find_cases(image, signals=self.detector.preprocessing.spatial_dims == 1).cases
        stacked = replace(cases[0], sources=tuple(source for case in cases for source in case.sources))
        return next((case for case in cases if case.error), stacked)


def _refused(reason: str) -> Verdict:
    return Verdict(reason, 0.0, True)
