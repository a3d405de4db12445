"""Watching a fit: a progress bar, and TensorBoard."""

import os
from pathlib import Path

from ignite.engine import Events

from monai_ood.console import progress
from monai_ood.engines import OODTrainer

_EVERY = 20  # steps


class ProgressBar:
    def attach(self, engine: OODTrainer) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._advance)
        engine.add_event_handler(Events.EPOCH_COMPLETED, lambda: self._bar.close())

    def _start(self, engine: OODTrainer) -> None:
        bar = progress(None, "Training", "step", total=engine.steps, initial=engine.state.iteration)
        self._bar = engine.resources.enter_context(bar)

    def _advance(self, engine: OODTrainer) -> None:
        if engine.state.iteration % _EVERY == 0:
            self._bar.set_postfix(loss=f"{engine.state.output['loss']:.3f}", refresh=False)
        self._bar.update()


class TensorBoardLogger:
    """Writes the terms of the loss to `folder`/logs. Without a folder it does nothing."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self.folder = folder

    def attach(self, engine: OODTrainer) -> None:
        if self.folder is not None:
            engine.add_event_handler(Events.STARTED, self._start)
            engine.add_event_handler(Events.ITERATION_COMPLETED(every=_EVERY), self._write)

    def _start(self, engine: OODTrainer) -> None:
        from torch.utils.tensorboard import SummaryWriter  # slow to import, and scoring never needs it

        writer = SummaryWriter(Path(str(self.folder)).expanduser() / "logs", purge_step=engine.state.iteration + 1)
        self._writer = engine.resources.enter_context(writer)

    def _write(self, engine: OODTrainer) -> None:
        for name, value in engine.state.output.items():
            self._writer.add_scalar(name, value.item(), engine.state.iteration)
