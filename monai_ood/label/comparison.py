"""Whether a newly trained model is no worse than the one that it would replace."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from monai_ood.data.case import Case
from monai_ood.data.reading import read_mask
from monai_ood.metrics.detection import ranked
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import measure_cases
from monai_ood.scores.findings import lesion_mask
from monai_ood.transforms import Lesions, LocalCorruption
from monai_ood.transforms.scans import Scans

_SIMULATED = 24  # cases with lesions
_LEEWAY = 0.03  # what two equally good fits differ by


class Figures(NamedTuple):
    """All are better when higher. The real ones are None without labelled studies."""

    normal_studies_passed: float
    auroc_of_simulated_lesions: float
    dice_of_simulated_lesions: float | None
    labelled_studies_flagged: float | None
    dice_of_labelled_studies: float | None


def compare(new: Detector, old: Detector, normal: Sequence[Case], abnormal: Sequence[Case]) -> tuple[list[str], float]:
    """The figures that fell, in words, and the Dice of the model to serve.

    Neither model may have seen the cases, and both share their preprocessing.
    """
    items = [old.preprocessing(old.preprocessing.read(case)).items for case in normal]
    spoiled = _with_lesions(old, items)
    now, before = (_figures(detector, normal, abnormal, items, spoiled) for detector in (new, old))
    # One false alarm more is chance.
    leeways = Figures(1 / len(normal) + 1e-9, _LEEWAY, _LEEWAY, 0, _LEEWAY)
    worse = [
        f"{name.replace('_', ' ')} fell from {was:.2f} to {is_:.2f}"
        for name, is_, was, leeway in zip(Figures._fields, now, before, leeways, strict=True)
        if is_ is not None and was is not None and is_ < was - (leeway or 0)
    ]
    kept = before if worse else now
    real = kept.dice_of_labelled_studies
    return worse, (kept.dice_of_simulated_lesions or 0.0) if real is None else real


def _with_lesions(detector: Detector, items: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
    preprocessing, spoiled = detector.preprocessing, []
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        for number in range(_SIMULATED):
            own = items[number % len(items)].clone()
            images, context = preprocessing.unpacked(own)[0], preprocessing.context()
            if isinstance(preprocessing, Scans):
                places = None if context is None else context[None, -1:]
                changed, mask = Lesions(mass_presence=0.8)(images, preprocessing.pixel_mm(), places)
            else:
                changed, mask = LocalCorruption(presence=0.8)(images)
            images.copy_(changed)
            spoiled.append((own, mask > 0))
    return spoiled


def _figures(
    detector: Detector,
    normal: Sequence[Case],
    abnormal: Sequence[Case],
    items: list[Tensor],
    spoiled: list[tuple[Tensor, Tensor]],
) -> Figures:
    measured = [measure_cases(detector.measure, [own], detector.device) for own in (*items, *(x for x, _ in spoiled))]
    scores = np.array([detector.scorer(statistics)["score"].item() for statistics, _ in measured])
    auroc = ranked(scores, np.arange(len(scores)) >= len(items))(np.ones(len(scores))).auroc()
    passed = float(np.mean([not result.is_ood for result in detector.score_all(list(normal))]))
    results = detector.score_all(list(abnormal)) if abnormal else []
    flagged = float(np.mean([bool(result.is_ood) for result in results])) if abnormal else None
    if "peak" not in detector.calibration.state:
        return Figures(passed, auroc, None, flagged, None)
    threshold = detector.calibration.map_threshold()
    found = [lesion_mask(maps[0][:, 0].numpy(), threshold) for _, maps in measured[len(items) :]]
    simulated = _dice(found, [mask[:, 0].numpy() for _, mask in spoiled])
    labelled = [(own.mask, case) for own, case in zip(results, abnormal, strict=True) if own.mask is not None]
    truths = [read_mask(case.mask, detector.preprocessing.read(case)).numpy() for _, case in labelled if case.mask]
    return Figures(passed, auroc, simulated, flagged, _dice([mask for mask, _ in labelled], truths) if truths else None)


def _dice(found: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> float:
    pairs = list(zip(found, truths, strict=True))
    return float(2 * sum((a & b).sum() for a, b in pairs) / max(1, sum(a.sum() + b.sum() for a, b in pairs)))
