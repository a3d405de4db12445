"""Watching a fit, with Ignite's progress bar and MONAI's TensorBoard handler."""

import os
from pathlib import Path

from ignite import handlers
from ignite.engine import Events
from monai.handlers import TensorBoardStatsHandler

from monai_ood.engines import FitEvents, OODTrainer
from monai_ood.support.console import bar_options

_EVERY = 20  # steps; looking at the loss makes a GPU wait


class ProgressBar:
    def attach(self, engine: OODTrainer) -> None:
        bar = handlers.ProgressBar(bar_format=None, desc="Training", unit="step", **bar_options())
        bar.attach(engine, None, lambda terms: {"loss": terms["loss"]}, Events.ITERATION_COMPLETED(every=_EVERY))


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
