"""Turning trained networks and normal cases into a calibrated detector. No engine is involved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from monai_ood.data.case import Case
from monai_ood.data.identity import content_digest
from monai_ood.data.splitting import Fold
from monai_ood.data.store import ItemStore
from monai_ood.data.training_set import TrainingSet
from monai_ood.errors import InputError
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import full_precision, joined
from monai_ood.model.odd_normals import name_odd_normals
from monai_ood.model.references import References
from monai_ood.networks import Folds
from monai_ood.parts import nested_parts, states_of
from monai_ood.scores import Calibration, FoldScore, FoldStatistics, Score, Statistics, StatisticsInferer
from monai_ood.scores.reference import Change
from monai_ood.support.console import count, say
from monai_ood.support.devices import exact_arithmetic, forked_random

_TURNS = 5  # in which subjects are left out of the score's fit, to be scored by it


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
    """Fit the score, and calibrate it on scores that come from a network and a score that have not seen the subject.

    Where the data are split in halves, `network` is `Folds`, or else one that was trained on none of them.
    """
    preprocessing, (folds, calibration) = data.preprocessing, data.split
    notes = {
        **about,
        "input_shape": list(data.store.shape),
        "image_shape": list(preprocessing.unpacked(data.store.case(0))[0].shape[1:]),
        "classes": data.classes,
        "cases": {"network": len(data.trained_on), "combination": sum(len(fold.combination) for fold in folds)},
    }
    parts = (preprocessing, network, statistics, score, aggregation, Calibration(), deepcopy(data.known))
    detector = Detector(*parts, notes, device)
    with forked_random(device), exact_arithmetic():
        torch.manual_seed(data.seed)
        if calibration:
            _fit_score(detector, data, folds[0], negatives)
            cases, scores = calibration, aggregation.scores(detector, map(data.store.case, calibration))
        elif isinstance(network, Folds):
            cases, scores = _cross_fit(detector, data, network, negatives)
        else:
            cases, scores = _fit_on_all(detector, data, negatives)
        owners = [data.owners[index] for index in cases]
        calibrate_on(detector, scores, [data.cases[index] for index in cases], owners, data.alpha, data.level)
        if data.all_normal:
            name_odd_normals(detector, data, cases)
    remember(detector, [*data.cases, *data.examples.cases], [*data.digests, *data.examples.digests])
    return detector


def calibrate_on(
    detector: Detector, scores: Statistics, cases: Sequence[Case], owners: Sequence[int], alpha: float, level: str
) -> None:
    """Calibrate the detector anew, on the `scores` of normal cases. `owners` numbers their subjects."""
    if not all(values.isfinite().all() for values in scores.values()):
        raise InputError(
            "some normal cases get a score that is NaN or infinite, so nothing was calibrated. Look for extreme values "
            "in them, and after a fit lower its learning_rate"
        )
    calibration = detector.calibration = Calibration(alpha, level, robust=detector.aggregation.whole_cases)
    calibration.fit(scores, [case.group for case in cases], scores.get("peak"), owners)
    detector.aggregation.adapt(scores)
    subjects = calibration.normals().subjects
    sizes = detector.about["cases"] | {"calibration": len(cases)}
    detector.about = detector.about | {"cases": sizes, "calibration_subjects": subjects}
    say(f"Calibration: {count(len(cases), level)} of {count(subjects, 'subject')}")
    if detector.aggregation.whole_cases:
        say(detector.shortage(alpha) or f"Smallest p-value: {1 / (subjects + 1):.3g}")
    for group in sorted({case.group for case in cases if case.group}):
        own = f"calibrated on its own {count(calibration.normals(group=group).subjects, 'subject')}"
        say(f"Group {group}: {own if group in calibration.groups else 'too small to be calibrated on its own'}")


def remember(detector: Detector, cases: Sequence[Case], digests: Iterable[str]) -> None:
    """So that a test set which shares an image or a subject with these can be refused."""
    wholes = map(detector.preprocessing.read, detector.preprocessing.undivided(cases))
    detector.seen.add([*digests, *map(content_digest, wholes)], cases)


def in_turns(cases: Sequence[int], owners: Mapping[int, int]) -> list[list[int]]:
    """The cases in a few groups of whole subjects."""
    places = {owner: place % _TURNS for place, owner in enumerate(dict.fromkeys(owners[index] for index in cases))}
    return [[index for index in cases if places[owners[index]] == turn] for turn in sorted(set(places.values()))]


def _fit_score(detector: Detector, data: TrainingSet, fold: Fold, negatives: Change) -> References:
    def images(store: ItemStore, cases: list[int]) -> Iterator[Tensor]:
        return (data.preprocessing.unpacked(items)[0].to(detector.device) for items in store.chunks(cases))

    with full_precision():
        detector.statistics.fit(images(data.store, fold.network), detector.network)
        detector.statistics.fit_examples(images(data.examples.store, data.examples_for(fold)))
    references = References(detector, data, fold, negatives)
    detector.scorer.fit(references.without())
    detector.aggregation.fit(detector, map(data.store.case, fold.combination))
    return references


def _left_out_scores(detector: Detector, references: References, cases: list[int]) -> tuple[list[int], Statistics]:
    data, scores = references.data, []
    for turn in (turns := in_turns(cases, data.owners)):
        blind = replace(detector, scorer=deepcopy(detector.scorer))
        blind.scorer.fit(references.without(set(turn)))
        scores.append(blind.aggregation.scores(blind, map(data.store.case, turn), references.statistics_of(turn)))
    return [index for turn in turns for index in turn], joined(scores)


def _with_network(detector: Detector, network: nn.Module) -> Detector:
    own = {name: deepcopy(getattr(detector, name)) for name in ("statistics", "scorer", "aggregation")}
    return replace(detector, network=network, **own)


def _judged_by_halves(members: list[Detector], data: TrainingSet, negatives: Change) -> tuple[list[int], Statistics]:
    """Each member is fitted on one half of the cases, and scores the other."""
    judged = [
        _left_out_scores(member, _fit_score(member, data, fold, negatives), fold.combination)
        for member, fold in zip(members, data.split.folds, strict=True)
    ]
    return [index for cases, _ in judged for index in cases], joined(scores for _, scores in judged)


def _fit_on_all(detector: Detector, data: TrainingSet, negatives: Change) -> tuple[list[int], Statistics]:
    """For a network that has seen none of the cases. Statistics that learn from them cannot judge them."""
    halves = [_with_network(detector, detector.network) for _ in data.split.folds]
    cases = [index for fold in data.split.folds for index in fold.combination]
    first, *others = in_turns(cases, data.owners)
    references = _fit_score(detector, data, Fold([index for turn in others for index in turn], first), negatives)
    if states_of(detector.statistics):
        return _judged_by_halves(halves, data, negatives)
    return _left_out_scores(detector, references, cases)


def _cross_fit(detector: Detector, data: TrainingSet, folds: Folds, negatives: Change) -> tuple[list[int], Statistics]:
    """Each network gets a score of its own, and judges the cases that the other was trained on."""
    members = [_with_network(detector, network) for network in folds.members]
    cases, scores = _judged_by_halves(members, data, negatives)
    each = [member.statistics for member in members]
    detector.statistics = detector.statistics.of_folds(each) or FoldStatistics(each)
    detector.scorer = FoldScore([member.scorer for member in members])
    for name in members[0].aggregation.state:
        detector.aggregation.state[name] = torch.stack([own.aggregation.state[name] for own in members]).mean(0)
    return cases, scores
