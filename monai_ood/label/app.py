"""The app that MONAI Label serves."""

import os
from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp
from monailabel.tasks.activelearning.random import Random

from monai_ood.label.catalogue import MODELS
from monai_ood.label.inference import FindAnomalies
from monai_ood.label.models import Models
from monai_ood.label.ranking import MostAnomalousFirst, ScoreStudies
from monai_ood.label.studies import Studies
from monai_ood.label.training import TrainOnVerdicts
from monai_ood.label.uploads import Uploads

NAME = "ood"  # of the model, the scoring method and the trainer


class OODApp(MONAILabelApp):
    """`conf` holds `model`, `uploads`, `device` and `trust_code`."""

    def __init__(self, app_dir: str, studies: str, conf: dict[str, Any]) -> None:
        self.uploads = Path(conf["uploads"])
        self.models = Models(Path(conf["model"]), Path(studies) / MODELS, conf["device"], conf["trust_code"])
        description = "Finds what is unlike the normal cases. Research software, not a medical device"
        super().__init__(app_dir, studies, conf, "MONAI OOD", description)

    def init_datastore(self) -> Studies:
        return Studies(Path(self.studies), self.models.latest().detector.calibration.level == "volume")

    def init_infers(self) -> dict[str, Any]:
        return {NAME: FindAnomalies(self.models)}

    def init_scoring_methods(self) -> dict[str, Any]:
        return {NAME: ScoreStudies(self.models)}

    def init_strategies(self) -> dict[str, Any]:
        return {"most_anomalous": MostAnomalousFirst(self.models), "random": Random()}

    def init_trainers(self) -> dict[str, Any]:
        return {NAME: TrainOnVerdicts(self.models)}

    def infer(self, request: dict[str, Any], datastore: Any = None) -> dict[str, Any]:
        """MONAI Label would open any path that a client names."""
        image = request.get("image")
        if not (isinstance(image, str) and self._is_upload(image)):
            self.datastore().study(str(image)).viewable()
        return super().infer(request, datastore)

    def info(self) -> dict[str, Any]:
        """The app's name is the only text of ours that 3D Slicer shows after a training."""
        about = super().info()
        outcome = about["train_stats"][NAME].get("outcome")
        return about | ({"name": f"{self.name}. Last training: {outcome}"} if outcome else {})

    def next_sample(self, request: dict[str, Any]) -> dict[str, Any]:
        if sample := super().next_sample(request):
            self.datastore().release(sample["id"])
        return sample

    def check_training(self, request: dict[str, Any]) -> None:
        self._trainers[NAME].check(request.get(NAME) or request, self.datastore())

    def batch_infer(self, request: dict[str, Any], datastore: Any = None) -> dict[str, Any]:
        """By default MONAI Label shares the work among the GPUs, and divides by zero where there are none."""
        return super().batch_infer(request | {"multi_gpu": False, "max_workers": 1}, datastore)

    def bundle_path(self, model: str | None) -> str:
        """Without an answer here, a request's own `bundle_path` would go on the task's PYTHONPATH."""
        return os.devnull

    def _load_sessions(self, load: bool = False) -> Uploads:
        return Uploads(str(self.uploads / "sessions"))

    def _is_upload(self, image: str) -> bool:
        return self.uploads in Path(os.path.realpath(image)).parents and Path(image).exists()
