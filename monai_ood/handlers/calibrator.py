"""Turning a trained network into a calibrated detector."""

from collections import Counter
from functools import partial
from itertools import islice
from typing import NoReturn

import torch
from ignite.engine import Events

from monai_ood.console import say
from monai_ood.data.identity import SeenCases
from monai_ood.data.splitting import effective_subjects
from monai_ood.data.training_set import TrainingSet
from monai_ood.detector import Detector
from monai_ood.engines import FitEvents, OODTrainer
from monai_ood.errors import InputError
from monai_ood.measuring import joined, measure_all, with_measures
from monai_ood.parts import nested_parts
from monai_ood.scores import Calibration, Reference, Score, Statistics, StatisticsInferer
from monai_ood.scores.reference import Measure

_MOST_TRAINING_CASES = 10_000  # that a score is fitted on
_MOST_MEASURED = 1000  # of each part, that set the normal range of a measure


class _Offered(dict[str, torch.Tensor]):
    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"the score needs the statistic {name!r}, and this method gives only {', '.join(self)}")


class Calibrator:
    """When training ends, fits the score, then its p-values on cases that neither has seen; sets `engine.detector`."""

    def __init__(self, inferer: StatisticsInferer, score: Score) -> None:
        self.inferer, self.score = inferer, score

    def attach(self, engine: OODTrainer) -> None:
        engine.add_event_handler(FitEvents.BEFORE_READING, self._require_consent)
        engine.add_event_handler(Events.COMPLETED, self)

    def _require_consent(self, engine: OODTrainer) -> None:
        """A part that holds training cases says so with `keeps_training_data = True`."""
        if any(getattr(part, "keeps_training_data", False) for _, part in nested_parts([self.inferer, self.score])):
            fact = "keeps training images, or features from which they can be rebuilt, in its model"
            if not engine.keep_training_data:
                raise InputError(f"this method {fact}. If that may be shared, pass --keep-training-data")
            say(f"This method {fact}")
            engine.about = engine.about | {"keeps_training_data": True}

    def __call__(self, engine: OODTrainer) -> None:
        data, device = engine.dataset, engine.state.device
        about = engine.about | {
            "input_shape": list(data.stores["network"].shape),
            "image_shape": list(engine.batches.shape),
            "classes": data.classes,
            "cases": {part: len(indices) for part, indices in data.split._asdict().items()},
            "calibration_subjects": effective_subjects(list(Counter(_subjects(data)).values())),
            "training": {key: value for key, value in engine.settings().items() if key != "network"}
            | {"steps": engine.steps},
        }
        calibration, seen = Calibration(data.alpha, data.level), SeenCases()
        detector = Detector(
            data.preprocessing, engine.network, self.inferer, self.score, calibration, seen, about, device
        )

        def over(part: str, measure: Measure, most: int | None = None) -> Statistics:
            of_items = partial(with_measures, data.preprocessing, measure)
            return _Offered(measure_all(of_items, islice(data.stores[part].cases(), most), device))

        def measures_of_all() -> Statistics:
            return _Offered(joined(over(part, lambda _: {}, _MOST_MEASURED) for part in ("network", "combination")))

        torch.manual_seed(engine.seed)
        self.inferer.fit(data.preprocessing.unpacked(items)[0] for items in data.stores["network"].chunks())
        over_training = partial(over, "network", most=_MOST_TRAINING_CASES)
        labels = data.labels(data.split.network[:_MOST_TRAINING_CASES])
        measure, held_out = partial(self.inferer, network=detector.network), partial(over, "combination")
        self.score.fit(Reference(over_training, held_out, measure, engine.loss.negatives, labels, measures_of_all))

        statistics = over("calibration", measure)
        scores = self.score(statistics)
        engine.require_finite(*scores.values())
        groups = [data.cases[index].group for index in data.split.calibration]
        calibration.fit(scores, groups, statistics.get("peak"))
        for group in sorted({case.group for case in data.cases if case.group}):
            own = f"calibrated on its own {groups.count(group):,} cases"
            say(f"Group {group}: {own if group in calibration.groups else 'too small to be calibrated on its own'}")
        seen.add(data.digests, [case.subject for case in data.cases])
        engine.detector = detector


def _subjects(data: TrainingSet) -> list[str]:
    return [data.cases[index].subject or data.digests[index] for index in data.split.calibration]
