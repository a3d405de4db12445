"""Calibrating a network when its training ends."""

from typing import Any

from ignite.engine import Engine, Events

from monai_ood.bundles import own_files
from monai_ood.engines import FitEvents, OODTrainer
from monai_ood.errors import InputError
from monai_ood.model.aggregation import Aggregation
from monai_ood.model.calibrating import calibrated_detector, require_consent
from monai_ood.model.own_network import from_network
from monai_ood.scores import Score, StatisticsInferer
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import say


class Calibrator:
    """Sets `engine.detector` when training ends.

    An `OODTrainer` has set normal cases aside. With any other trainer that has a `network`, give `normals`.

    Args:
        inferer: the statistics, under the name that MONAI's bundles have for them.
        normals: cases of subjects that the network is not trained on.
        options: for another trainer, the other arguments of `monai_ood.from_network`.
    """

    def __init__(
        self,
        inferer: StatisticsInferer | None = None,
        score: Score | None = None,
        aggregation: Aggregation | None = None,
        normals: Any = None,
        **options: Any,
    ) -> None:
        self.statistics, self.score, self.aggregation = inferer, score, aggregation or Aggregation()
        self.normals, self.options = normals, options

    def attach(self, engine: Engine) -> None:
        if isinstance(engine, OODTrainer):
            engine.add_event_handler(FitEvents.BEFORE_READING, self._check)
            engine.add_event_handler(FitEvents.BEFORE_STEPS, self._warn)
            engine.add_event_handler(Events.COMPLETED, self._after_a_fit)
        elif self.normals is None:
            raise InputError("give the Calibrator `normals`: normal cases that the network is not trained on")
        else:
            engine.add_event_handler(Events.COMPLETED, self._after_any_training)

    def _check(self, engine: OODTrainer) -> None:
        if self.statistics is None or self.score is None:
            raise InputError("in a bundle, the Calibrator needs its `inferer` and its `score`")
        engine.about = engine.about | require_consent(self.statistics, self.score, engine.keep_training_data)
        self.statistics.set_up(engine.parent.statistics if engine.parent else None)

    def _warn(self, engine: OODTrainer) -> None:
        """Before the time is spent."""
        data, needed = engine.dataset, cases_needed(engine.dataset.alpha)
        if self.aggregation.whole_cases and len(data.units) < needed:
            say(
                f"Alpha {data.alpha:g} takes {needed} normal subjects, and there are {len(data.units)}: every result "
                "will be undecided, though it has a score and a map. Add subjects, or raise --alpha"
            )

    def _after_a_fit(self, engine: OODTrainer) -> None:
        assert self.statistics is not None and self.score is not None
        training = {key: value for key, value in engine.settings().items() if key != "network"}
        about = engine.about | {"training": training | {"steps": engine.steps}}
        parts = (self.statistics, self.score, self.aggregation)
        engine.detector = calibrated_detector(
            engine.network, engine.dataset, *parts, engine.state.device, about, engine.loss.negatives
        )
        engine.detector.bundle_files = own_files(engine.bundle) if engine.bundle else {}

    def _after_any_training(self, engine: Any) -> None:
        parts: dict[str, Any] = {"statistics": self.statistics, "score": self.score}
        engine.detector = from_network(engine.network, self.normals, **parts, **self.options)
