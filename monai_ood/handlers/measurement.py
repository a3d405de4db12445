"""Measuring a model on a labelled test set."""

import json
from collections import Counter
from functools import reduce
from typing import Any

import numpy as np
import torch
from ignite.engine import Events
from monai.data import MetaTensor

from monai_ood.data.identity import content_digest
from monai_ood.data.reading import read_mask
from monai_ood.data.screening import find_leaks, seen_image
from monai_ood.data.task import NORMAL, kind_of
from monai_ood.engines import OODEvaluator, ScoringEvents
from monai_ood.engines.scoring_run import Outcome
from monai_ood.errors import InputError
from monai_ood.handlers.writer import METRICS
from monai_ood.metrics.detection import detection_metrics, rate
from monai_ood.metrics.pixels import Tallies, Tally, lesions_by_size, pixel_metrics, tally
from monai_ood.model.result import Result
from monai_ood.support.console import count


class LeakGuard:
    """Refuses a test set that shares an image or a subject with the model's own data."""

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(ScoringEvents.LISTED, self._check_subjects)
        engine.add_event_handler(ScoringEvents.SCORED, self._check_images)

    def _check_subjects(self, engine: OODEvaluator) -> None:
        cases = (case for case in engine.context.cases if not case.skipped)
        _refuse([*find_leaks(engine.context.detector.seen, dict.fromkeys(cases)).values()])

    def _check_images(self, engine: OODEvaluator) -> None:
        """A recording is scored piece by piece, so its result has no digest."""
        detector, scored = engine.context.detector, (own for own in engine.context.results if own.score is not None)
        digests = {own.case: own.digest or content_digest(detector.preprocessing.read(own.case)) for own in scored}
        _refuse([seen_image(case) for case, digest in digests.items() if detector.seen.has_image(digest)])


def _refuse(leaks: list[str]) -> None:
    if leaks:
        shown = "\n".join(leaks[:10])
        raise InputError(
            f"the model has seen {count(len(leaks), 'test case')}, so the figures would flatter it:\n{shown}"
        )


class MetricsHandler:
    """Puts AUROC, AUPRC, FPR at 95% TPR, sensitivity, pixel AP and Dice in the context's `metrics` and `metrics.json`.

    Abnormal is the positive class. A mask that does not fit fails its case.
    """

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(ScoringEvents.SCORED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._finish)

    def _start(self, engine: OODEvaluator) -> None:
        self._tallies = Tallies()
        self._has_masks = any(case.mask for case in engine.context.cases)

    def _add(self, engine: OODEvaluator) -> None:
        for index, result in enumerate(engine.context.results):
            if result.score is None:
                continue
            try:
                counted = self._tally(engine, result)
            except InputError as error:
                engine.context.results[index] = Result(result.case, f"{result.path}: {error}")
                continue
            kind, subject = kind_of(result.case), result.case.subject or result.path
            engine.context.outcomes.append(Outcome(kind, subject, result.score, bool(result.is_ood), result.reason))
            if counted:
                self._tallies.add(kind, subject, counted)

    def _tally(self, engine: OODEvaluator, result: Result) -> Tally | None:
        case = result.case
        if (
            not (case.mask or (self._has_masks and kind_of(case) == NORMAL))
            or result.map is None
            or result.mask is None
        ):
            return None
        placed = {} if result.affine is None else {"affine": torch.from_numpy(result.affine), "has_geometry": True}
        truth = read_mask(case.mask, MetaTensor(result.map[None], meta=placed)).numpy() if case.mask else None
        voxel_ml = None if result.affine is None else abs(np.linalg.det(result.affine[:3, :3])) / 1000
        return tally(result.map, result.mask, truth, voxel_ml)

    def _finish(self, engine: OODEvaluator) -> None:
        outcomes = engine.context.outcomes
        normal = [item for item in outcomes if item.kind == NORMAL]
        abnormal = [item for item in outcomes if item.kind != NORMAL]
        metrics: dict[str, Any] = {
            "positive_class": "abnormal",
            "alpha": engine.context.alpha,
            "failed": engine.context.failed,
        }
        if shortage := engine.context.detector.shortage(engine.context.alpha, engine.context.group):
            metrics["undecided"] = shortage
        if normal:
            metrics[NORMAL] = _sizes(normal) | rate(
                "false_alarm_rate", _column(normal, "flagged"), _column(normal, "subject")
            )
            if counted := self._tallies.of([NORMAL])[0]:
                total = reduce(Tally.plus, counted)
                metrics[NORMAL]["false_findings_per_case"] = total.false_findings / total.cases
        if normal and abnormal:
            kinds = sorted({item.kind for item in abnormal})
            metrics["kinds"] = {
                kind: _compare(normal, [item for item in abnormal if item.kind == kind], self._tallies)
                for kind in kinds
            }
            metrics["overall"] = (
                metrics["kinds"][kinds[0]] if len(kinds) == 1 else _compare(normal, abnormal, self._tallies)
            )
        engine.context.metrics = metrics
        (engine.context.folder / METRICS).write_text(json.dumps(metrics, indent=2, allow_nan=False), "utf-8")


def _compare(normal: list[Outcome], abnormal: list[Outcome], tallies: Tallies) -> dict[str, Any]:
    both = normal + abnormal
    report = _sizes(abnormal)
    report |= detection_metrics(_column(both, "score"), _column(both, "kind") != NORMAL, _column(both, "subject"))
    report |= rate("sensitivity", _column(abnormal, "flagged"), _column(abnormal, "subject"))
    report["reasons"] = dict(Counter(item.reason for item in abnormal if item.flagged).most_common())
    kinds = {item.kind for item in abnormal}
    lesioned, groups = tallies.of(kinds)
    if lesioned:
        report |= pixel_metrics(*tallies.of({NORMAL, *kinds})) | pixel_metrics(lesioned, groups, "_abnormal_only")
        report["lesions_by_size"] = lesions_by_size(lesioned)
    return report


def _column(outcomes: list[Outcome], name: str) -> np.ndarray:
    return np.array([getattr(item, name) for item in outcomes])


def _sizes(outcomes: list[Outcome]) -> dict[str, Any]:
    return {"cases": len(outcomes), "subjects": len({item.subject for item in outcomes})}
