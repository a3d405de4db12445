"""Timing the steps of a real fit, with its handlers, against what the hardware can do."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from ignite.engine import Events
from monai.data import MetaTensor
from monai.transforms import DivisiblePad, ScaleIntensity
from torch.utils.flop_counter import FlopCounterMode

from monai_ood.api import build_trainer
from monai_ood.data.inputs import Inputs
from monai_ood.engines import OODTrainer
from monai_ood.networks.folds import members_of
from monai_ood.support.devices import training_precision
from monai_ood.transforms import Prepared, Preprocessing
from speed.stock import LATENT, MULTIPLE, WIDTHS, Stock, normal_files, training_files
from speed.tools import Task, clock, seconds

_WARM_UP, _DEFAULT_STEPS = 10, 200


class Steps(NamedTuple):
    samples_a_second: float
    flops: float  # a second, of the network's forward and backward passes alone
    negatives: float  # as shares of a step; on a GPU, of the time that Python takes to issue it
    engine: float


class _Enough(Exception):
    """Calibration is not timed."""


@dataclass
class AsStock(Preprocessing):
    """The baseline's preprocessing, so that both networks see the same values."""

    spatial_dims: int  # type: ignore[misc]
    channels: int | None = None

    levels = ("picture", "volume")
    bounded = True

    def fit(self, images: Sequence[MetaTensor]) -> None:
        self.channels = self.channel_count(images)

    def __call__(self, image: MetaTensor) -> Prepared:
        padded: Any = DivisiblePad(MULTIPLE)(ScaleIntensity()(image))  # type: ignore[arg-type]
        return Prepared(padded.as_tensor()[None], lambda items: items[0])


def ceiling(device: str) -> float:
    """The FLOP/s of one wide 3×3 convolution in the precision that fits use on this device."""
    layer = torch.nn.Conv2d(256, 256, 3, padding=1, bias=False).requires_grad_(False)
    layer = layer.to(device, training_precision(torch.device(device)), memory_format=torch.channels_last)  # type: ignore[call-overload]
    batch = torch.randn(256 if device.startswith("cuda") else 16, 32, 32, 256).to(layer.weight).movedim(-1, 1)
    return 2 * 9 * 256 * batch.numel() / min(seconds(lambda: layer(batch)) for _ in range(20))


def matched_steps(task: Task, stock: Stock, settings: dict[str, Any], float32: bool) -> tuple[Steps, float]:
    """A `vae` of the baseline's shape, trained for as many steps; and its squared error on normal test cases."""
    dims = len(stock.shape) - 1
    network = {"spatial_dims": dims, "channels": WIDTHS, "decoder_channels": WIDTHS, "vector_size": LATENT}
    overrides: dict[str, Any] = {
        f"network_def#{key}": value for key, value in (network | {"extra_blocks": 0, "largest_grid": None}).items()
    }
    values = settings | {"dataset_dir": training_files(task.folder), "preprocessing": AsStock(dims)}
    values |= {"steps": stock.steps, "batch_size": stock.batch_size}
    steps, trainer = _timed(
        "natural_image", "vae", values, overrides | {"augmentation": None, "train#dataset#cross_fit": False}, float32
    )

    prepare, errors = trainer.dataset.preprocessing, []
    trainer.network.eval().requires_grad_(False)
    for case in Inputs(normal_files(task.folder)).cases(prepare):
        images = prepare(prepare.read(case)).items.to(trainer.state.device)
        errors.append((trainer.network(images) - images).square().mean().item())
    return steps, sum(errors) / len(errors)


def default_steps(task: Task, settings: dict[str, Any]) -> Steps:
    values = settings | {"dataset_dir": training_files(task.folder), "steps": _DEFAULT_STEPS}
    return _timed(task.bundle, "incp", values, {}, False)[0]


def _timed(
    bundle: str, method: str, values: dict[str, Any], overrides: dict[str, Any], float32: bool
) -> tuple[Steps, OODTrainer]:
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
        trainer = build_trainer(bundle, method, None, values | {"output_dir": folder}, overrides)
        trainer.precision = torch.float32 if float32 else trainer.precision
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
    return Steps(rate * trainer.batches.size, rate * counter.get_total_flops(), *shares), trainer
