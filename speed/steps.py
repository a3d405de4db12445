"""Timing the steps of a real fit, with its handlers, against what the hardware can do."""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from ignite.engine import Events
from torch.utils.flop_counter import FlopCounterMode

from monai_ood.api import build_trainer
from monai_ood.networks.folds import members_of
from monai_ood.support.devices import training_precision
from speed.stock import training_files
from speed.tools import Task, clock, seconds

_WARM_UP, _STEPS = 10, 200


class Steps(NamedTuple):
    samples_a_second: float
    flops: float  # a second, of the network's forward and backward passes alone
    negatives: float  # as shares of the time of the thread that issues the steps
    engine: float


class _Enough(Exception):
    """Calibration is not timed."""


def ceiling(device: str) -> float:
    """The FLOP/s of one wide 3×3 convolution in the precision that fits use on this device."""
    layer = torch.nn.Conv2d(256, 256, 3, padding=1, bias=False).requires_grad_(False)
    layer = layer.to(device, training_precision(torch.device(device)), memory_format=torch.channels_last)  # type: ignore[call-overload]
    batch = torch.randn(256 if device.startswith("cuda") else 16, 32, 32, 256).to(layer.weight).movedim(-1, 1)
    return 2 * 9 * 256 * batch.numel() / min(seconds(lambda: layer(batch)) for _ in range(20))


def default_steps(task: Task, settings: dict[str, Any]) -> Steps:
    spent: dict[str, float] = defaultdict(float)

    def watched(name: str, job: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            start = perf_counter()
            result = job(*arguments)
            spent[name] += perf_counter() - start
            return result

        return run

    def start() -> None:
        spent.clear()
        spent["all"] -= clock()

    def stop() -> None:
        spent["all"] += clock()
        raise _Enough

    with tempfile.TemporaryDirectory() as folder:
        values = {"dataset_dir": training_files(task.folder), "steps": _STEPS, "output_dir": folder}
        trainer = build_trainer(task.bundle, "incp", None, settings | values)
        trainer.add_event_handler(Events.ITERATION_COMPLETED(once=_WARM_UP), start)
        trainer.add_event_handler(Events.EPOCH_COMPLETED, stop)
        with (
            patch.object(trainer, "_step", watched("step", trainer._step)),
            patch.object(trainer.loss, "prepare", watched("negatives", trainer.loss.prepare)),
            suppress(_Enough),
        ):
            trainer.run()
    batch = trainer.next_batch()
    with FlopCounterMode(display=False) as counter:
        trainer.loss(members_of(trainer.network)[0], batch)["loss"].backward()
    rate, whole = (trainer.steps - _WARM_UP) / spent["all"], spent["all"]
    shares = spent["negatives"] / whole, 1 - spent["step"] / whole
    return Steps(rate * trainer.batches.size, rate * counter.get_total_flops(), *shares)
