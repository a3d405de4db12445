"""Out-of-distribution detection for MONAI, learned from normal images alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monai_ood.errors import InputError

if TYPE_CHECKING:
    from monai_ood.api import evaluate, fit, score
    from monai_ood.cohort.auditing import audit
    from monai_ood.cohort.recalibration import calibrate
    from monai_ood.cohort.summary import summarise
    from monai_ood.detector import Detector
    from monai_ood.result import Result, Results

__all__ = ["Detector", "InputError", "Result", "Results", "audit", "calibrate", "evaluate", "fit", "score", "summarise"]

_HOMES = {
    "fit": "api",
    "score": "api",
    "evaluate": "api",
    "audit": "cohort.auditing",
    "calibrate": "cohort.recalibration",
    "summarise": "cohort.summary",
    "Detector": "detector",
    "Result": "result",
    "Results": "result",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `monai-ood --help` does not wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
