"""Watching a fit, with Ignite's progress bar and MONAI's TensorBoard handler."""

import os
import time
from pathlib import Path

from ignite import handlers
from ignite.engine import Events
from monai.handlers import TensorBoardStatsHandler

from monai_ood.engines import FitEvents, OODTrainer
from monai_ood.support.console import bar_interval

_EVERY = 20  # steps; looking at the loss makes a GPU wait


class ProgressBar:
    def attach(self, engine: OODTrainer) -> None:
        self._next = 0.0
        bar = handlers.ProgressBar(bar_format=None, desc="Training", unit="step", smoothing=0.05)
        bar.attach(engine, None, lambda terms: {"loss": terms["loss"]}, Events.ITERATION_COMPLETED(self._is_due))

    def _is_due(self, engine: OODTrainer, step: int) -> bool:
        """Ignite's bar is drawn again at every event, which would flood a log file."""
        due = 0 < self._next <= time.monotonic()
        if due or not self._next:
            self._next = time.monotonic() + (bar_interval() if due else 1)
        return due


class TensorBoardLogger:
    """Writes the terms of the loss to `folder`/logs. Without a folder it does nothing."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self.folder = folder

    def attach(self, engine: OODTrainer) -> None:
        if self.folder is not None:
            engine.add_event_handler(FitEvents.BEFORE_STEPS, self._start)

    def _start(self, engine: OODTrainer) -> None:
        """Only now, so that a run that is refused leaves no folder."""
        from torch.utils.tensorboard import SummaryWriter  # slow to import, and scoring never needs it

        writer = SummaryWriter(Path(str(self.folder)).expanduser() / "logs", purge_step=engine.state.iteration + 1)
        options = {"iteration_log": _EVERY, "epoch_log": False, "output_transform": lambda terms: terms}
        TensorBoardStatsHandler(engine.resources.enter_context(writer), **options).attach(engine)  # type: ignore[arg-type]
