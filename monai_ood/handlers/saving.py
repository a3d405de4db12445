"""Checkpoints, and the finished model."""

import json
import os
import time
from importlib.metadata import version
from pathlib import Path

import torch
from ignite.engine import Events

from monai_ood.engines import FitEvents, OODTrainer
from monai_ood.errors import InputError
from monai_ood.model.folder import require_room, torch_bytes
from monai_ood.support.console import say
from monai_ood.support.settings import flag
from monai_ood.support.storage import atomic_file, locked

CHECKPOINT = ".checkpoint.pt"


class ModelSaver:
    """Saves the detector at the end, and a checkpoint meanwhile. Without a folder it does nothing.

    A run resumes from the checkpoint only if its data, its settings and the release are the same.

    Args:
        interval: seconds between checkpoints.
    """

    def __init__(self, folder: str | os.PathLike[str] | None, overwrite: bool = False, interval: float = 10) -> None:
        self.enabled, self.folder = folder is not None, Path(str(folder)).expanduser()
        self.overwrite, self.interval = flag(overwrite), float(interval)

    def attach(self, engine: OODTrainer) -> None:
        if self.enabled:
            engine.add_event_handler(FitEvents.BEFORE_READING, self._check)
            engine.add_event_handler(FitEvents.BEFORE_TRAINING, self._resume)
            engine.add_event_handler(Events.ITERATION_COMPLETED, self._checkpoint)
            engine.add_event_handler(FitEvents.FINISHED, self._finish)

    def _check(self, engine: OODTrainer) -> None:
        require_room(self.folder, self.overwrite)
        if (cache := engine.dataset.cache) and cache.folder.resolve().is_relative_to(self.folder.resolve()):
            raise InputError(f"{self.folder}: the cache holds the training images, so it must lie outside the model")

    def _resume(self, engine: OODTrainer) -> None:
        root = self.folder.resolve()
        if any(parent.resolve().is_relative_to(root) for parent in _folders(engine)):
            raise InputError(f"{self.folder}: the training data lie in it; choose another folder for the model")
        engine.resources.enter_context(locked(self.folder))
        self._identity = json.dumps([version("monai-ood"), engine.settings(), engine.dataset.fingerprint()])
        self._last = -float("inf")
        if not (self.folder / CHECKPOINT).exists():
            return
        saved = torch.load(self.folder / CHECKPOINT, map_location=engine.state.device, weights_only=True)
        if saved["identity"] != self._identity:
            say("Starting afresh: the unfinished fit in this folder had other data or settings, or another release")
            return
        engine.resume(saved)
        say(f"Resuming after step {saved['step']:,} of {saved['steps']:,}")

    def _checkpoint(self, engine: OODTrainer) -> None:
        if time.monotonic() - self._last < self.interval or engine.state.iteration == engine.steps:
            return
        engine.require_finite(*engine.network.parameters())
        with atomic_file(self.folder / CHECKPOINT) as partial:
            partial.write_bytes(torch_bytes(engine.checkpoint() | {"identity": self._identity}))
        self._last = time.monotonic()

    def _finish(self, engine: OODTrainer) -> None:
        engine.detector.save(self.folder, self.overwrite)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)
        say(f"Saved the model in {self.folder}")


def _folders(engine: OODTrainer) -> set[Path]:
    return {file.parent for case in engine.dataset.cases for file in case.files}
