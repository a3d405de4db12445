"""The Ignite trainer and evaluator."""

from monai_ood.engines.evaluator import OODEvaluator, SavedModel
from monai_ood.engines.processes import Processes
from monai_ood.engines.scoring_run import ScoringEvents, ScoringRun
from monai_ood.engines.trainer import FitEvents, OODTrainer

__all__ = ["FitEvents", "OODEvaluator", "OODTrainer", "Processes", "SavedModel", "ScoringEvents", "ScoringRun"]
