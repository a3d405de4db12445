"""How items add up to a case, and cases to a subject."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.data.ahead import beside_the_readers, each_read
from monai_ood.data.case import Case
from monai_ood.data.identity import content_digest
from monai_ood.data.store import ItemStore, Piece
from monai_ood.errors import InputError
from monai_ood.model.measuring import VALUES_A_BATCH, measure_all, measure_cases
from monai_ood.model.result import SKIPPED, Result, Row
from monai_ood.parts import Part
from monai_ood.scores import Beyond, Calibration, Statistics
from monai_ood.scores.calibration import Verdict
from monai_ood.transforms import Prepared

if TYPE_CHECKING:
    from monai_ood.model.detector import Detector

_DECIDED_AT_ONCE = 4 * VALUES_A_BATCH  # weighing the evidence takes as long for one case as for several


class _Waiting(NamedTuple):
    result: Result
    prepared: Prepared | None
    size: int = 0  # of the image as it was read


@dataclass
class Aggregation(Part):
    """A case is one item, or slices of which the worst gives its local evidence and the mean the rest.

    A subject is compared with the normal subjects. Recordings and blood cells have rules of their own.
    """

    # Whether a calibration case is a case as it is scored. If not, scores and p-values of the two cannot be compared.
    whole_cases: ClassVar[bool] = True

    def pieces(self, store: ItemStore, cases: Sequence[int]) -> list[Piece]:
        """What the score judges one at a time, and so is fitted on."""
        return [store.whole(case) for case in cases]

    def fit(self, detector: Detector, held_out: Iterable[Tensor]) -> None:
        """Learn from preprocessed cases that the network has not seen."""

    def scores(self, detector: Detector, cases: Iterable[Tensor], known: Statistics | None = None) -> Statistics:
        """The score and its parts for preprocessed cases, and each one's `peak` if there is a map.

        `known` holds their statistics, if those have been measured already.
        """
        statistics = known or measure_all(detector.measure, cases, detector.device)
        return detector.scorer(statistics) | {name: statistics[name] for name in ("peak",) if name in statistics}

    def adapt(self, calibration_scores: Statistics) -> None:
        """Learn from the `scores` of the calibration cases whatever decides nothing."""

    def results(self, detector: Detector, cases: list[Case], alpha: float, group: str | None) -> Iterator[list[Result]]:
        """In order, a few at a time, in bounded memory."""
        waiting, values = [], 0
        for number, entry in enumerate(_each_prepared(detector, cases), start=1):
            waiting.append(entry)
            values += entry.prepared.items.numel() if entry.prepared else 0
            if values >= _DECIDED_AT_ONCE:
                with beside_the_readers(detector.preprocessing, entry.size if number < len(cases) else 0):
                    results = _decided(detector, waiting, alpha, group)
                yield results
                waiting, values = [], 0
        if waiting:
            yield _decided(detector, waiting, alpha, group)

    def subject_of(self, case: Case) -> str | None:
        """Whose row in `subjects.csv` a case counts for; one without a subject is its own."""
        return case.subject or case.name

    def subject(
        self, own: Sequence[tuple[Case, Row]], calibration: Calibration, alpha: float, group: str | None
    ) -> Row:
        """The answer for one subject, from the rows of its cases."""
        scored = [row for _, row in own if row["score"] is not None]
        flagged = sum(bool(row["is_ood"]) for row in scored)
        counts = {"cases": len(own), "failed": len(own) - len(scored), "flagged": flagged}
        if not scored:
            return counts | dict.fromkeys((*Verdict._fields, "worst_score", "worst_case"))
        worst = min(scored, key=lambda row: (row["p_value"], -row["score"]))
        verdict = self.verdict(scored, calibration, alpha, own[0][0].group or group)
        return counts | verdict._asdict() | {"worst_score": worst["score"], "worst_case": worst["path"]}

    def verdict(self, scored: Sequence[Row], calibration: Calibration, alpha: float, group: str | None) -> Verdict:
        return calibration.subject_verdict([row["score"] for row in scored], alpha, group)


def _each_prepared(detector: Detector, cases: list[Case]) -> Iterator[_Waiting]:
    wanted = (case for case in cases if not case.skipped)
    with closing(each_read(wanted, detector.preprocessing, partial(_prepared, detector))) as outcomes:
        for case in cases:
            try:
                yield _Waiting(Result(case, SKIPPED), None) if case.skipped else next(outcomes).result()
            except InputError as error:
                yield _Waiting(Result(case, str(error)), None)


def _prepared(detector: Detector, case: Case, image: MetaTensor) -> _Waiting:
    if (level := detector.preprocessing.level(image)) != detector.calibration.level:
        raise InputError(
            f"it is a {level}, and this model is calibrated on {detector.calibration.level}s, so its "
            f"p-value would be wrong. Fit or calibrate on normal {level}s"
        )
    affine = image.affine.numpy() if image.ndim == 4 and image.meta["has_geometry"] else None
    digest = content_digest(image) if "kind" in case.columns else None
    return _Waiting(Result(case, affine=affine, digest=digest), detector.preprocessing(image), image.numel())


def _decided(detector: Detector, waiting: list[_Waiting], alpha: float, default_group: str | None) -> list[Result]:
    ready, scorer = [(result, prepared) for result, prepared, _ in waiting if prepared], detector.scorer
    if ready:
        statistics, maps = measure_cases(detector.measure, [prepared.items for _, prepared in ready], detector.device)
        columns = {name: values.tolist() for name, values in scorer(statistics).items()}
        reasons = cache(partial(scorer.reasons, statistics))  # most batches have no flag
        if maps and all(len(own) == 1 for own in maps):
            maps = list(scorer.located(statistics, torch.cat(maps)).split(1))
    for index, (result, prepared) in enumerate(ready):
        parts, group = {name: values[index] for name, values in columns.items()}, result.case.group or default_group
        if not all(map(math.isfinite, parts.values())):
            result.status = f"{result.path}: its values lie too far outside the training data's range to be scored"
            continue
        if "nearest_class" in parts:
            parts["nearest_class"] = detector.about["classes"][int(parts["nearest_class"])]
        parts = detector.calibration.p_values(parts, group) | parts
        result.score, result.p_value, result.parts = parts.pop("score"), parts.pop("p_value"), parts
        result.is_ood, result.restore = detector.calibration.decision(result.p_value, alpha, group), detector.restore
        result.explanation = detector.calibration.shortage(alpha, group)
        if result.is_ood:
            result.reason, result.explanation = reasons()[index]
        if maps:
            result.make_map = partial(_on_input_grid, prepared, maps[index], result.explanation == Beyond.says)
            result.map_threshold = detector.calibration.map_threshold(group)
    return [entry.result for entry in waiting]


def _on_input_grid(prepared: Prepared, maps: Tensor, with_unseen: bool) -> np.ndarray:
    seen = prepared.to_input(maps)
    return np.ascontiguousarray(
        (seen.maximum(prepared.unseen()) if with_unseen and prepared.unseen else seen)[0].numpy()
    )
