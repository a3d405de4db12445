"""Out-of-distribution detection for MONAI, learned from normal images alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monai_ood.errors import InputError
from monai_ood.support.memory import collector_paused

if TYPE_CHECKING:
    from monai_ood.api import evaluate, fit, score
    from monai_ood.auditing.ranking import audit
    from monai_ood.cohort.summary import summarise
    from monai_ood.model.detector import Detector
    from monai_ood.model.own_network import from_network
    from monai_ood.model.recalibration import calibrate
    from monai_ood.model.result import Result, Results

__all__ = [
    "Detector",
    "InputError",
    "Result",
    "Results",
    "audit",
    "calibrate",
    "evaluate",
    "fit",
    "from_network",
    "score",
    "summarise",
]

_HOMES = {
    "fit": "api",
    "score": "api",
    "evaluate": "api",
    "audit": "auditing.ranking",
    "calibrate": "model.recalibration",
    "from_network": "model.own_network",
    "summarise": "cohort.summary",
    "Detector": "model.detector",
    "Result": "model.result",
    "Results": "model.result",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `monai-ood --help` does not wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with collector_paused():
        import_module(f"{__name__}.report.display")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
