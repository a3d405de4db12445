"""One study's score, and its mask or map."""

import tempfile
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

import SimpleITK as sitk
from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType

from monai_ood.errors import InputError
from monai_ood.label.geometry import ViewerGrid
from monai_ood.label.models import Models
from monai_ood.label.uploads import require_self_contained
from monai_ood.support.settings import flag

LABELS = {"anomaly": 1}
_EXTENSIONS = (".nrrd", ".nii", ".nii.gz", ".mha")
_MASK_TYPES = ("uint8", "uint16", "int16", "int32", "float32")


class FindAnomalies(InferTask):
    """Viewers list only segmentation models, and ask for integers, in which a map below 1 would be all zeros."""

    def __init__(self, models: Models) -> None:
        self.models, calibration = models, models.latest().detector.calibration
        kind = InferType.SEGMENTATION if "peak" in calibration.state else InferType.CLASSIFICATION
        super().__init__(kind, LABELS, 3 if calibration.level == "volume" else 2, "What is unlike the normal cases")

    def is_valid(self) -> bool:
        return True

    def __call__(self, request: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
        extension = _choice(request, "result_extension", _EXTENSIONS)
        mask_type = _choice(request, "result_dtype", _MASK_TYPES) or "uint8"
        model, study = self.models.latest(), Path(request["image"])
        require_self_contained(study)
        result = model.score(study, alpha=request.get("alpha"), group=request.get("group"))
        answer = model.describe(result)
        if result.map is None or result.mask is None:
            return None, answer
        answer |= {"label_names": LABELS, "map_threshold": result.map_threshold}
        answer["findings"] = [asdict(finding) for finding in result.findings]
        values = result.map if flag(request.get("map", False)) else result.mask.astype(mask_type)
        placed = ViewerGrid(study, model.detector.preprocessing.read(result.case)).for_viewer(values)
        extension = extension or (".nii.gz" if placed.GetDimension() == 3 else ".tif")
        # A new file each time: the server deletes it once sent.
        file = Path(tempfile.gettempdir(), uuid.uuid4().hex + extension)
        sitk.WriteImage(placed, file, flag(request.get("result_compress", 0)))
        return str(file), answer


def _choice(request: dict[str, Any], name: str, choices: tuple[str, ...]) -> str | None:
    value = request.get(name) or None
    if value is not None and value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value
