"""The baseline: MONAI's own VAE, loader and trainer, each at its defaults."""

from pathlib import Path
from typing import Any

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
_LOAD = transforms.Compose(
    [transforms.LoadImage(ensure_channel_first=True), transforms.ScaleIntensity(), transforms.DivisiblePad(_MULTIPLE)]
)


def training_files(task: Path) -> list[Path]:
    return _files(task / "train")[:_MOST_FILES]


def stock_training(task: Path, device: str) -> float:
    """Samples a second. The first epoch is not timed."""
    data = CacheDataset(training_files(task), _LOAD, progress=False)
    network, batch_size = _network(data[0], device)
    trainer = SupervisedTrainer(
        device,
        _EPOCHS,
        DataLoader(data, batch_size=batch_size, shuffle=True),
        network,
        torch.optim.Adam(network.parameters()),
        lambda output, images: _costs(output, images).mean(),
        prepare_batch=lambda images, *_, **__: (images.to(device),) * 2,
    )
    ends = []
    trainer.add_event_handler(Events.EPOCH_COMPLETED, lambda: ends.append(clock()))
    trainer.run()
    return (_EPOCHS - 1) * len(data) / (ends[-1] - ends[0])


def stock_scoring(task: Path, device: str) -> float:
    """Files a second, which does not depend on the weights."""
    data = Dataset(_files(task / "test"), _LOAD)
    network, batch_size = _network(data[0], device)
    network.eval().requires_grad_(False)
    start = clock()
    batches = (images.to(device) for images in DataLoader(data, batch_size=batch_size))
    return len(torch.cat([_costs(network(images), images).cpu() for images in batches])) / (clock() - start)


def _network(image: Any, device: str) -> tuple[VarAutoEncoder, int]:
    """With its batch size."""
    channels, *size = shape = tuple(image.shape)
    network = VarAutoEncoder(
        len(size), shape, channels, _LATENT, _WIDTHS, [2] * len(_WIDTHS), use_mean_at_inference=True
    )
    return network.to(device), 4 if len(size) == 3 else 64


def _files(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _costs(output: tuple[Tensor, ...], images: Tensor) -> Tensor:
    """−ELBO of each case."""
    decoded, mean, log_variance, _ = output
    misfit = torch.nn.functional.binary_cross_entropy(decoded, images, reduction="none").flatten(1).sum(1)
    return misfit + (mean.square() + log_variance.expm1() - log_variance).sum(1) / 2
