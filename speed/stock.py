"""The baseline: MONAI's own VAE, loader and trainer, each at its defaults."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from ignite.engine import Events
from monai import transforms
from monai.data import CacheDataset, DataLoader, Dataset
from monai.engines import SupervisedTrainer
from monai.networks.nets import VarAutoEncoder
from torch import Tensor

from speed.tools import clock

_WIDTHS, _LATENT, _MULTIPLE = [32, 64, 128], 64, 8
_EPOCHS, _MOST_FILES = 2, 6400


class Stock(NamedTuple):
    shape: tuple[int, ...]
    batch_size: int
    samples_a_second: float
    files_a_second: float


def training_files(task: Path) -> list[Path]:
    return _files(task / "train")[:_MOST_FILES]


def run_stock(task: Path, device: str) -> Stock:
    """The first epoch is not timed."""
    torch.manual_seed(0)
    load = transforms.Compose(
        [
            transforms.LoadImage(ensure_channel_first=True),
            transforms.ScaleIntensity(),
            transforms.DivisiblePad(_MULTIPLE),
        ]
    )
    data: Any = CacheDataset(training_files(task), load, progress=False)
    channels, *size = shape = tuple(data[0].shape)
    batch_size = 4 if len(size) == 3 else 64
    network = VarAutoEncoder(
        len(size), shape, channels, _LATENT, _WIDTHS, [2] * len(_WIDTHS), use_mean_at_inference=True
    )
    trainer = SupervisedTrainer(
        device,
        _EPOCHS,
        DataLoader(data, batch_size=batch_size, shuffle=True),
        network.to(device),
        torch.optim.Adam(network.parameters()),
        lambda output, images: _costs(output, images).mean(),
        prepare_batch=lambda images, *_, **__: (images.to(device),) * 2,
    )
    ends = []
    trainer.add_event_handler(Events.EPOCH_COMPLETED, lambda: ends.append(clock()))
    trainer.run()

    network.eval().requires_grad_(False)
    start = clock()
    batches = (images.to(device) for images in DataLoader(Dataset(_files(task / "test"), load), batch_size=batch_size))
    scores = torch.cat([_costs(network(images), images).cpu() for images in batches])
    files_a_second = len(scores) / (clock() - start)
    rate = (_EPOCHS - 1) * len(data) / (ends[-1] - ends[0])
    return Stock(shape, batch_size, rate, files_a_second)


def _files(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _costs(output: tuple[Tensor, ...], images: Tensor) -> Tensor:
    """−ELBO of each case."""
    decoded, mean, log_variance, _ = output
    misfit = torch.nn.functional.binary_cross_entropy(decoded, images, reduction="none").flatten(1).sum(1)
    return misfit + (mean.square() + log_variance.expm1() - log_variance).sum(1) / 2
