"""The Ignite engine that fits a network to normal cases."""

import io
import itertools
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, EventEnum, Events
from monai.engines import Trainer
from monai.transforms import Transform
from torch import Tensor, nn

from monai_ood.data.batches import Batches
from monai_ood.data.patches import Patches
from monai_ood.data.training_set import TrainingSet
from monai_ood.engines.overlap import Overlap
from monai_ood.engines.processes import OneProcess
from monai_ood.engines.replay import Replayed
from monai_ood.errors import InputError
from monai_ood.losses import Batch, BigeminalLoss, Loss
from monai_ood.model.detector import Detector
from monai_ood.model.folder import torch_bytes
from monai_ood.networks import VAE, Folds
from monai_ood.networks.blocks import for_device
from monai_ood.networks.folds import members_of
from monai_ood.networks.optimiser import Muon
from monai_ood.parts import describe, is_trainable, rebuilt
from monai_ood.support.console import say
from monai_ood.support.devices import (
    describe_device,
    enough_memory,
    forked_random,
    pick_device,
    repeatable,
    training_precision,
)
from monai_ood.support.settings import flag, positive
from monai_ood.transforms.case_by_case import CaseByCase
from monai_ood.transforms.transplants import with_transplants

_WARM_UP = 30
_GENTLER = 0.4  # the learning rate, where a fit goes on from a model
_CHECK_EVERY = 20  # steps; looking at the loss makes a GPU wait


class FitEvents(EventEnum):
    BEFORE_READING = "before_reading"  # the moment to refuse a run, before any time is spent
    BEFORE_TRAINING = "before_training"  # the data and the network are ready: the moment to resume
    BEFORE_STEPS = "before_steps"  # there is training to do, and its first step is known
    FINISHED = "finished"  # after Ignite's COMPLETED, and so after the calibration


class OODTrainer(Trainer):
    """Trains for a fixed number of steps. Each step is seeded by its number, so a resumed run equals an unbroken one.

    Handlers put whatever must be closed on `resources`. One that brings trained weights sets `trained`, and the run
    then goes straight to its end, as it does for a network with nothing to learn.

    Args:
        max_epochs: repeats of `steps`.
        network: a template. It is built again for the data's channels and classes, with weights drawn from `seed`.
            Where the data are split in halves it becomes `Folds`, whose members take the steps in turn.
        minutes: if given, `steps` becomes as many as take this long.
        batch_size: by default it follows the size of the images.
        patch_mm, patch_pixels: a network with a context and no vector latent trains on patches of about this side,
            with this many pixels in a step.
        augmentation: a function of a batch, or MONAI transforms, which are applied case by case.
        augment_below: augment only when there are fewer training items than this.
        about: the names of the bundle and the method, for the record.
        keep_training_data: the user's consent to a method whose model holds training cases.
        compile: run the network and the loss through `torch.compile`, which on a GPU replays them as CUDA graphs.
        processes: `Processes` trains under `torchrun`, each process on a batch of its own.
        from_model: a model, or its folder, to go on from. Its preprocessing and network take the place of those given.
    """

    detector: Detector  # set by the `Calibrator` handler
    bundle: Path | None = None  # the folder whose configs, metadata and README the model gets

    def __init__(
        self,
        dataset: TrainingSet,
        network: nn.Module,
        loss: Loss,
        steps: int,
        device: str | torch.device = "auto",
        max_epochs: int = 1,
        minutes: float | None = None,
        batch_size: int | None = None,
        learning_rate: float = 6e-3,
        augmentation: Callable[[Tensor], Tensor] | None = None,
        augment_below: int | None = None,
        seed: int = 0,
        about: dict[str, Any] | None = None,
        train_handlers: Sequence[Any] | None = None,
        keep_training_data: bool = False,
        compile: bool = False,
        processes: OneProcess | None = None,
        patch_mm: float = 80.0,
        patch_pixels: int = 400_000,
        from_model: Detector | str | os.PathLike[str] | None = None,
    ) -> None:
        self._starts: list[nn.Module] = []
        self._overlap = Overlap()
        self.parent = Detector.load(from_model, "cpu") if isinstance(from_model, str | os.PathLike) else from_model
        if parent := self.parent:
            dataset.build_on(parent.preprocessing, parent.seen)
            self._starts = members_of(deepcopy(parent.network))
            network, learning_rate = self._starts[0], _GENTLER * positive("learning_rate", learning_rate)
        self.compile, self.processes = flag(compile), processes or OneProcess()
        self.dataset, self.network, self.loss, self.augmentation = dataset, network, loss, augmentation
        if isinstance(augmentation, Transform | list):
            self.augmentation = CaseByCase(augmentation)
        self.steps = max(1, round(positive("steps", steps) * positive("max_epochs", max_epochs)))
        self.minutes = None if minutes is None else positive("minutes", minutes)
        self.batch_size = None if batch_size is None else max(1, round(positive("batch_size", batch_size)))
        self.learning_rate, self.seed = positive("learning_rate", learning_rate), int(seed)
        self.augment_below, self.keep_training_data = augment_below, flag(keep_training_data)
        self.patch_mm, self.patch_pixels = positive("patch_mm", patch_mm), int(positive("patch_pixels", patch_pixels))
        self.trained = not is_trainable(network)
        if self.trained:
            self.steps, self.minutes = 0, None
        self.about = about or {"bundle": "custom", "method": "custom"}
        self.resources = ExitStack()
        super().__init__(
            pick_device(device),
            1,
            itertools.repeat(None),
            event_names=[FitEvents],
            handlers=train_handlers if self.processes.leads else None,
            decollate=False,
        )
        self.precision = training_precision(self.state.device)

    @property
    def network(self) -> nn.Module:
        """With every step so far in its weights."""
        self._overlap.wait()
        return self._network

    @network.setter
    def network(self, network: nn.Module) -> None:
        self._network = network

    def run(self) -> None:  # type: ignore[override]
        if self.dataset.simple and not isinstance(self.loss, BigeminalLoss):
            raise InputError("a simple set is used only by the bigeminal priors: add --method bigeminal")
        with self.processes.joined(self.state.device):
            self._fit()

    def _fit(self) -> None:
        self.fire_event(FitEvents.BEFORE_READING)
        say(describe_device(self.state.device))
        if not hasattr(self.dataset, "store"):  # a benchmark reads them once for all its fits
            self.dataset.load()
        with self.resources, forked_random(self.state.device):
            self.batches = Batches(self.dataset, self.batch_size, self.state.device)
            if self.augment_below and self.batches.count >= self.augment_below:
                self.augmentation = None
            if not self.trained:
                self._initialise()
            self.fire_event(FitEvents.BEFORE_TRAINING)
            if self.trained:
                self.fire_event(Events.COMPLETED)
            else:
                advice = f"Free some, lower batch_size (now {self.batches.size}), or pass --device cpu"
                with repeatable(self.state.device), enough_memory(advice), ExitStack() as steps:
                    if self.state.device.type == "cpu" and self._is_plain():
                        steps.enter_context(self._overlap.among(len(self.optimisers)))
                        self.add_event_handler(Events.EPOCH_COMPLETED, steps.close)  # calibration gets every core
                    self._train()
            self.fire_event(FitEvents.FINISHED)

    def _train(self) -> None:
        if self.minutes and not self.state.iteration and self.processes.leads:
            self.steps = self._steps_within(self.minutes)
            self._initialise()
        if self.processes.count > 1:
            self._follow_the_leader()
        self.state.epoch_length = self.steps
        self.fire_event(FitEvents.BEFORE_STEPS)
        Engine.run(self, self.data_loader, max_epochs=1)

    def settings(self) -> dict[str, Any]:
        """Everything, beside the data, that the trained weights depend on."""
        names: tuple[str, ...] = ("network", "loss", "augmentation", "minutes", "batch_size", "learning_rate", "seed")
        names += ("patch_mm", "patch_pixels")
        counts = {"steps": None if self.minutes else self.steps, "processes": self.processes.count}
        weights = [own.detach().double().sum().item() for start in self._starts for own in start.parameters()]
        start = {"from": sum(weights)} if weights else {}
        return {name: describe(getattr(self, name)) for name in names} | counts | start

    def checkpoint(self) -> dict[str, Any]:
        """All that `resume` needs."""
        place = {"step": self.state.iteration, "steps": self.steps}
        return place | {"network": self.network.state_dict(), "optimisers": [x.state_dict() for x in self.optimisers]}

    def resume(self, checkpoint: dict[str, Any]) -> None:
        self.network.load_state_dict(checkpoint["network"])
        for optimiser, state in zip(self.optimisers, checkpoint["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        self.steps, self.state.iteration = checkpoint["steps"], checkpoint["step"]

    def require_finite(self, *tensors: Tensor) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise InputError(
                f"the loss became NaN or infinite by step {self.state.iteration:,}, so no model was saved. Lower "
                f"learning_rate (now {self.learning_rate:g}), and look for extreme values in the data"
            )

    def _initialise(self) -> None:
        torch.manual_seed(self.seed)
        channels, *size = self.batches.shape
        context = self.dataset.preprocessing.context()
        from_data: dict[str, Any] = {"in_channels": channels, "size": size, "classes": len(self.dataset.classes)}
        from_data["context_size"] = None if context is None else size
        members = [rebuilt(members_of(self.network)[0], **from_data) for _ in self.dataset.split.folds]
        for member, start in zip(members, itertools.cycle(self._starts), strict=False):
            own = member.state_dict()  # a head for other classes starts afresh
            fitting = {
                key: value for key, value in start.state_dict().items() if own.get(key, value).shape == value.shape
            }
            member.load_state_dict(fitting, strict=False)
        self.network = for_device(Folds(members) if members[1:] else members[0], self.state.device).train()
        self._cut: Patches | None = None
        for network in members:
            if context is not None and isinstance(network, VAE) and network.context:
                network.context.fill(context)
                if not network.vector_size:
                    side = self.dataset.preprocessing.patch_side(self.patch_mm)
                    self._cut = Patches(network.context.values, side, self.patch_pixels)
        self.optimisers = [Muon(member, self.learning_rate, self.precision) for member in members]
        self._aim(OneProcess())

    def _aim(self, processes: OneProcess) -> None:
        each: list[Any] = [processes.averaging(_Objective(member, self.loss)) for member in members_of(self.network)]
        each = [torch.compile(own, mode="reduce-overhead") if self.compile else own for own in each]
        self._updates: list[Callable[[Batch], dict[str, Tensor]]] = [
            partial(self._update, *own) for own in enumerate(each)
        ]
        if self.state.device.type == "cuda" and self._is_plain():
            self._updates = [Replayed(update, self.state.device) for update in self._updates]

    def _is_plain(self) -> bool:
        """Whether a step surely does the same each time, on its own, and never asks the card for a value."""
        if self.processes.count > 1 or self.compile:
            return False
        homes = (type(part).__module__ for part in (self.loss, *self.network.modules()))
        return self.loss.replayable and all(home.startswith(("monai_ood.", "torch.")) for home in homes)

    def _follow_the_leader(self) -> None:
        """It alone may have resumed, or turned minutes into steps."""
        cases = [self.dataset.digests[index] for index in self.dataset.trained_on]
        if self.processes.shared(cases) != cases:
            raise InputError("the processes found different training cases; give each the same files")
        checkpoint = self.processes.shared(torch_bytes(self.checkpoint()))
        self.resume(torch.load(io.BytesIO(checkpoint), map_location=self.state.device, weights_only=True))
        self._aim(self.processes)

    def _iteration(self, engine: Engine, batchdata: Any) -> dict[str, Tensor]:
        step = self.state.iteration
        terms = self._step(step, self.learning_rate * min(step / _WARM_UP, 1, 2 * (1 - (step - 1) / self.steps)))
        if step % _CHECK_EVERY == 0 or step == self.steps:
            self.require_finite(terms["loss"], *(self.network.parameters() if step == self.steps else ()))
        return terms

    def next_batch(self, fold: int = 0) -> Batch:
        """Drawn, cut into patches, augmented, and with the loss's negatives."""
        batch = self.batches.draw(fold)
        if self._cut:
            batch = self._cut(batch)
            batch.pop("abnormal", None)  # a patch of it may be healthy
        if self.augmentation:
            batch |= {name: self.augmentation(batch[name]) for name in ("image", "abnormal") if name in batch}
        if lesions := self.batches.lesions[fold]:
            batch = with_transplants(batch, lesions)
        return self.loss.prepare(batch)

    def _step(self, number: int, learning_rate: float) -> dict[str, Tensor]:
        _seed(self.state.device, (self.seed * 1_000_003 + number) * self.processes.count + self.processes.rank)
        fold = number % len(self._updates)
        self._overlap.wait(fold)
        self.optimisers[fold].rate.fill_(learning_rate)
        return self._updates[fold](self.next_batch(fold))

    def _update(self, fold: int, objective: Callable[[Batch], dict[str, Tensor]], batch: Batch) -> dict[str, Tensor]:
        reduced = self.precision == torch.bfloat16
        with torch.autocast(self.state.device.type, torch.bfloat16, enabled=reduced, cache_enabled=False):
            terms = objective(batch)
        self._overlap.start(fold, partial(_learn, terms["loss"], self.optimisers[fold]))
        return {name: value.detach() for name, value in terms.items()}

    def _steps_within(self, minutes: float) -> int:
        """Time some steps, after a first that pays for setting up."""
        self._step(0, 0.0)["loss"].item()
        start, taken = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < min(3, 3 * minutes) or not taken:
            self._step(taken := taken + 1, 0.0)["loss"].item()
        return max(1, int((60 * minutes - spent) * taken / spent))


class _Objective(nn.Module):
    """A loss calls the network's parts, and both distributing and compiling see only what `forward` does."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss(self.network, batch)


def _learn(loss: Tensor, optimiser: Muon) -> None:
    loss.backward()
    nn.utils.clip_grad_norm_(optimiser.parameters, 1.0, foreach=True)
    optimiser.update()


def _seed(device: torch.device, seed: int) -> None:
    """`torch.manual_seed` would visit every kind of device, at a cost that shows in a short step."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type != "cpu":
        torch.manual_seed(seed)
