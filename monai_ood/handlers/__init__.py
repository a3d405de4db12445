"""Handlers for the trainer and the evaluator."""

from monai_ood.handlers.calibrator import Calibrator
from monai_ood.handlers.cohort import CohortHandler
from monai_ood.handlers.measurement import LeakGuard, MetricsHandler
from monai_ood.handlers.monitoring import ProgressBar, TensorBoardLogger
from monai_ood.handlers.report import ReportWriter
from monai_ood.handlers.saving import ModelSaver
from monai_ood.handlers.segmentation import DicomSegWriter
from monai_ood.handlers.writer import ResultWriter

__all__ = [
    "Calibrator",
    "CohortHandler",
    "DicomSegWriter",
    "LeakGuard",
    "MetricsHandler",
    "ModelSaver",
    "ProgressBar",
    "ReportWriter",
    "ResultWriter",
    "TensorBoardLogger",
]
