"""Fits that share their work: the data are read once, and a network is trained once for all its scores."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from ignite.engine import Events

from monai_ood.data.training_set import TrainingSet
from monai_ood.engines import FitEvents, OODTrainer
from monai_ood.model.detector import Detector
from monai_ood.parts import describe

_CLOCKS = {"seconds": time.perf_counter, "cpu_seconds": time.process_time}
Times = dict[str, float]


def _since(start: Times | None = None) -> Times:
    return {name: clock() - (start[name] if start else 0) for name, clock in _CLOCKS.items()}


class SharedFits:
    """A fit's time includes the reading and training that it took over, so that it does not depend on the order."""

    def __init__(self, trust_code: bool = False) -> None:
        self.trust_code = trust_code
        self._networks: dict[str, tuple[Path, dict[str, Any]]] = {}
        self._data: tuple[Any, TrainingSet, Times] | None = None

    def offer(self, model: Path, record: dict[str, Any]) -> None:
        """Let later fits take this model's network."""
        if "network_key" in record and model.is_dir():
            self._networks.setdefault(record["network_key"], (model, record))

    def fit(self, trainer: OODTrainer, source: Any) -> dict[str, Any]:
        """Runs the trainer, and returns its record. `source` says which files it reads."""
        record: dict[str, Any] = {"training": dict.fromkeys(_CLOCKS, 0.0)}
        began: Times = {}

        def trained() -> None:
            record["training"] = _since(began)
            began.update(_since())

        trainer.add_event_handler(FitEvents.BEFORE_READING, self._read, source, record)
        trainer.add_event_handler(FitEvents.BEFORE_TRAINING, self._take_over, record)
        trainer.add_event_handler(FitEvents.BEFORE_TRAINING, lambda: began.update(_since()))
        trainer.add_event_handler(Events.EPOCH_COMPLETED, trained)
        trainer.run()
        phases = (record.pop("reading"), record["training"], _since(began))
        totals = {f"fit_{name}": round(sum(phase[name] for phase in phases), 1) for name in _CLOCKS}
        return {"steps": trainer.steps} | totals | record

    def _read(self, trainer: OODTrainer, source: Any, record: dict[str, Any]) -> None:
        data, start = trainer.dataset, _since()
        key = (source, type(data), describe(data.preprocessing), data.alpha, data.seed, data.data.series)
        if self._data is None or self._data[0] != key:
            self._data = None  # frees the last set's memory first
            data.load()
            self._data = (key, data, _since(start))
        _, trainer.dataset, record["reading"] = self._data

    def _take_over(self, trainer: OODTrainer, record: dict[str, Any]) -> None:
        identity = json.dumps([trainer.settings(), trainer.dataset.fingerprint()], sort_keys=True)
        record["network_key"] = key = hashlib.sha256(identity.encode()).hexdigest()
        if key in self._networks and not trainer.trained:
            model, earlier = self._networks[key]
            trainer.network.load_state_dict(Detector.load(model, "cpu", self.trust_code).network.state_dict())
            trainer.steps, trainer.trained, record["training"] = earlier["steps"], True, earlier["training"]
