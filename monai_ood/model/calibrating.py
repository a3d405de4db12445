"""Turning a trained network and normal cases into a calibrated detector. No engine is involved."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from monai_ood.data.case import Case
from monai_ood.data.identity import SeenCases, content_digest
from monai_ood.data.splitting import effective_subjects
from monai_ood.data.store import ItemStore
from monai_ood.data.training_set import TrainingSet
from monai_ood.errors import InputError
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import full_precision, joined, measure_all, with_measures
from monai_ood.parts import nested_parts
from monai_ood.scores import Calibration, Reference, Score, Statistics, StatisticsInferer
from monai_ood.scores.reference import Change, Measure
from monai_ood.support.console import say

_MOST_TRAINING_CASES = 10_000  # that a score is fitted on
_MOST_MEASURED = 1000  # of each part, that set the normal range of a measure


def require_consent(statistics: StatisticsInferer, score: Score, given: bool) -> dict[str, Any]:
    """A part that holds training cases says so with `keeps_training_data = True`. Gives what the model must record."""
    if not any(getattr(part, "keeps_training_data", False) for _, part in nested_parts([statistics, score])):
        return {}
    fact = "keeps training images, or features from which they can be rebuilt, in its model"
    if not given:
        raise InputError(f"this method {fact}. If that may be shared, pass --keep-training-data")
    say(f"This method {fact}")
    return {"keeps_training_data": True}


def calibrated_detector(
    network: nn.Module,
    data: TrainingSet,
    statistics: StatisticsInferer,
    score: Score,
    aggregation: Aggregation,
    device: torch.device,
    about: Mapping[str, Any],
    negatives: Change = torch.clone,
) -> Detector:
    """Fit the score on the first two parts of `data`, and its p-values on the third, which neither has seen."""
    stores, preprocessing = data.stores, data.preprocessing
    notes = {
        **about,
        "input_shape": list(stores["network"].shape),
        "image_shape": list(preprocessing.unpacked(stores["network"].case(0))[0].shape[1:]),
        "classes": data.classes,
        "cases": {part: len(indices) for part, indices in data.split._asdict().items()},
    }
    parts = (preprocessing, network, statistics, score, aggregation, Calibration(), SeenCases())
    detector = Detector(*parts, notes, device)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(data.seed)
        with full_precision():
            batches = (preprocessing.unpacked(items)[0].to(device) for items in stores["network"].chunks())
            statistics.fit(batches, detector.network)
        score.fit(_reference(detector, data, negatives))
        aggregation.fit(detector, stores["combination"].cases())
    cases = [data.cases[index] for index in data.split.calibration]
    digests = [data.digests[index] for index in data.split.calibration]
    calibrate_on(detector, stores["calibration"].cases(), cases, digests, data.alpha, data.level)
    groups = [case.group for case in cases]
    for group in sorted({case.group for case in data.cases if case.group}):
        own = f"calibrated on its own {groups.count(group):,} cases"
        say(
            f"Group {group}: {own if group in detector.calibration.groups else 'too small to be calibrated on its own'}"
        )
    remember(detector, data.cases, data.digests)
    return detector


def calibrate_on(
    detector: Detector, items: Iterable[Tensor], cases: Sequence[Case], digests: Sequence[str], alpha: float, level: str
) -> None:
    """Calibrate the detector anew, on the preprocessed `items` of normal cases that it has not learned from."""
    scores = detector.aggregation.scores(detector, items)
    if not all(values.isfinite().all() for values in scores.values()):
        raise InputError(
            "some normal cases get a score that is NaN or infinite, so nothing was calibrated. Look for extreme values "
            "in them, and after a fit lower its learning_rate"
        )
    detector.calibration = Calibration(alpha, level)
    detector.calibration.fit(scores, [case.group for case in cases], scores.get("peak"))
    detector.aggregation.adapt(scores)
    sizes = Counter(case.subject or digest for case, digest in zip(cases, digests, strict=True))
    detector.about = detector.about | {
        "cases": detector.about["cases"] | {"calibration": len(cases)},
        "calibration_subjects": effective_subjects(list(sizes.values())),
    }


def remember(detector: Detector, cases: Sequence[Case], digests: Iterable[str]) -> None:
    """So that a test set which shares an image or a subject with these can be refused."""
    wholes = map(detector.preprocessing.read, detector.preprocessing.undivided(cases))
    detector.seen.add([*digests, *map(content_digest, wholes)], [case.subject for case in cases])


def _reference(detector: Detector, data: TrainingSet, negatives: Change) -> Reference:
    @cache
    def pieces(part: str) -> ItemStore:
        return detector.aggregation.pieces(data.stores[part])

    def over(part: str, measure: Measure, most: int | None = None) -> Statistics:
        of_items = partial(with_measures, data.preprocessing, measure)
        return measure_all(of_items, islice(pieces(part).cases(), most), detector.device)

    def measures_of_all() -> Statistics:
        if not data.preprocessing.measures:
            return joined([{}])
        return joined(over(part, lambda _: {}, _MOST_MEASURED) for part in ("network", "combination"))

    return Reference(
        partial(over, "network", most=_MOST_TRAINING_CASES),
        partial(over, "combination"),
        partial(detector.statistics, network=detector.network),
        negatives,
        data.labels(data.split.network[:_MOST_TRAINING_CASES]),
        measures_of_all,
    )
