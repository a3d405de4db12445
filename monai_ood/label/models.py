"""The model that the server was started with, and those trained from it."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from monai_ood.data.case import Case
from monai_ood.errors import InputError
from monai_ood.model.detector import Detector
from monai_ood.model.folder import RECIPE
from monai_ood.model.result import Result
from monai_ood.support.storage import current


class Model(NamedTuple):
    folder: Path
    version: str
    detector: Detector

    def score(self, study: Path | Case, alpha: Any = None, group: Any = None) -> Result:
        result = self.detector.score(study, alpha, None if group is None else str(group))
        if not isinstance(result, Result):
            raise InputError(f"{study.name}: it holds {len(result):,} cases, and a study must be one")
        return result

    def describe(self, result: Result) -> dict[str, Any]:
        decision = {"score": result.score, "p_value": result.p_value, "is_ood": result.is_ood}
        return {
            **decision,
            "reason": result.reason,
            "explanation": result.explanation,
            **result.parts,
            "model_version": self.version,
        }


class Models:
    """Training never writes to `first`. Its models are numbered in a folder named after it, and the last is served."""

    def __init__(self, first: Path, trained: Path, device: str, trust_code: bool) -> None:
        self.first, self.device, self.trust_code = first, device, trust_code
        self._served = self._load(first)
        self.trained = trained / self._served.version
        if self._served.detector.preprocessing.spatial_dims == 1:
            raise InputError(f"{first}: it is a model of signals, and MONAI Label shows only pictures and volumes")

    def latest(self) -> Model:
        folder = [self.first, *self._finished()][-1]
        if _version(folder) != self._served.version:
            self._served = self._load(folder)
        return self._served

    @property
    def candidate(self) -> Path:
        """Where a training works, and resumes if it was stopped. What lies there is never served."""
        return self.trained / "candidate"

    def next_folder(self) -> Path:
        return self.trained / f"{max((int(folder.name) for folder in self._finished()), default=0) + 1:03d}"

    def _finished(self) -> list[Path]:
        return sorted(folder for folder in self.trained.glob("[0-9]" * 3) if current(folder, RECIPE).is_file())

    def _load(self, folder: Path) -> Model:
        detector = Detector.load(folder, self.device, self.trust_code)
        return Model(folder, _version(folder), detector)


def _version(folder: Path) -> str:
    """The recipe holds the checksums of the weights and the calibration."""
    return hashlib.sha256(current(folder, RECIPE).read_bytes()).hexdigest()[:12]
