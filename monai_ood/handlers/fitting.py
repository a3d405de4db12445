"""The handlers that every bundle's fit has."""

import os
from typing import Any

from monai_ood.handlers.calibrator import Calibrator
from monai_ood.handlers.monitoring import ProgressBar, TensorBoardLogger
from monai_ood.handlers.saving import ModelSaver
from monai_ood.model.aggregation import Aggregation
from monai_ood.scores import Score, StatisticsInferer


def fit_handlers(
    statistics: StatisticsInferer,
    score: Score,
    folder: str | os.PathLike[str] | None,
    overwrite: bool = False,
    aggregation: Aggregation | None = None,
) -> list[Any]:
    """They show progress, calibrate, and save the model in `folder`."""
    calibrator = Calibrator(statistics, score, aggregation)
    return [ProgressBar(), TensorBoardLogger(folder), calibrator, ModelSaver(folder, overwrite)]
