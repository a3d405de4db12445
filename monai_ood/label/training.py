"""Fitting a new model on the studies that are marked as normal."""

from functools import partial
from typing import Any

from monailabel.interfaces.tasks.train import TrainTask

from monai_ood.api import fit
from monai_ood.bundles import bundle_names, overlay_names
from monai_ood.errors import InputError
from monai_ood.label.models import Models
from monai_ood.label.normals import normal_cases
from monai_ood.label.ranking import score_studies
from monai_ood.label.studies import Studies
from monai_ood.model.detector import Detector
from monai_ood.parts import build, describe


class TrainOnNormals(TrainTask):
    """From fresh weights: a network that went on learning would know the new calibration cases from before."""

    def __init__(self, models: Models) -> None:
        super().__init__("Fits a new model on the studies that have an empty label or are marked as normal")
        self.models = models

    def config(self) -> dict[str, Any]:
        detector = self.models.latest().detector
        return {"steps": detector.about["training"]["steps"], "alpha": detector.calibration.alpha, "seed": 0}

    def stats(self) -> dict[str, Any]:
        model = self.models.latest()
        return {"model": str(model.folder), "model_version": model.version, "cases": model.detector.about["cases"]}

    def __call__(self, request: dict[str, Any], datastore: Studies) -> dict[str, Any]:
        detector = self.models.latest().detector
        bundle, method = detector.about["bundle"], detector.about["method"]
        if bundle not in bundle_names() or method not in overlay_names("methods"):  # a path there would be code
            raise InputError(f"{bundle} with {method} is not a shipped bundle and method; train with monai-ood fit")
        if not (cases := normal_cases(datastore)):
            raise InputError('no study is marked as normal: submit an empty label, or put "normal": true in its info')
        settings = {name: request.get(name, default) for name, default in self.config().items()}
        settings |= {"out": self.models.next_folder(), "device": self.models.device}
        settings["keep_training_data"] = True  # where a method does; the model stays in the folder of those studies
        fit(cases, bundle, method=method, overrides=self._same_design(detector), **settings)
        score_studies(self.models.latest(), datastore)
        return self.stats()

    def _same_design(self, detector: Detector) -> dict[str, Any]:
        """Unfitted copies of its parts. They are built here, for in a config their text could be run as code."""
        parts = {
            "preprocessing": detector.preprocessing,
            "network_def": detector.network,
            "statistics": detector.statistics,
            "score": detector.scorer,
        }
        copies = {key: partial(build, describe(part), self.models.trust_code) for key, part in parts.items()}
        numbers = {key: detector.about["training"].get(key) for key in ("batch_size", "learning_rate")}
        overrides: dict[str, Any] = {key: {"_target_": copy} for key, copy in copies.items()}
        return overrides | {key: float(number) for key, number in numbers.items() if number}
