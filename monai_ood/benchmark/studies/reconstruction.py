"""How well autoencoders and PCA rebuild pictures, and where they put them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from monai.metrics import MSEMetric, PSNRMetric, SSIMMetric
from torch import Tensor

from monai_ood.baselines.autoencoder import latent_means
from monai_ood.baselines.classical import PCAError
from monai_ood.baselines.pixels import Pixels
from monai_ood.benchmark.plots import figure, plain
from monai_ood.benchmark.studies.fitted import Fitted
from monai_ood.data.task import NORMAL
from monai_ood.errors import InputError
from monai_ood.grids import enlarge
from monai_ood.networks import VAE


def reconstruction(models: Sequence[Fitted], picture: Path, shown: int = 12) -> list[dict[str, Any]]:
    """MSE, PSNR and SSIM, each a mean over a set's pictures. The picture shows the first normal ones."""
    metrics = {"mse": MSEMetric(), "psnr": PSNRMetric(1.0), "ssim": SSIMMetric(2)}
    rows, strips = [], {"input": models[0].sets[NORMAL][:shown]}
    for model in models:
        for name, images in model.sets.items():
            rebuilt = _coded(model, images)[1].clamp(0, 1)
            figures = {key: torch.as_tensor(metric(rebuilt, images)).mean().item() for key, metric in metrics.items()}
            rows.append({"method": model.label, "set": name} | figures)
            strips.setdefault(model.label, rebuilt[:shown])
    with figure(picture, 9, 0.62 * len(strips)) as drawn:
        for axes, (label, strip) in zip(drawn.subplots(len(strips)), strips.items(), strict=True):
            side_by_side = torch.cat(list(strip), 2).clamp(0, 1)
            axes.imshow(
                side_by_side.movedim(0, 2) if len(side_by_side) == 3 else side_by_side[0], "gray", vmin=0, vmax=1
            )
            axes.set(xticks=[], yticks=[])
            axes.set_ylabel(plain(label), rotation=0, ha="right", va="center")
    return rows


def latents(models: Sequence[Fitted], picture: Path) -> list[dict[str, Any]]:
    """The first two latent coordinates of every test picture."""
    rows = []
    with figure(picture, 4.2 * len(models), 3.8) as drawn:
        for axes, model in zip(drawn.subplots(1, len(models), squeeze=False)[0], models, strict=True):
            for name, images in model.sets.items():
                points = _coded(model, images)[0][:, :2]
                axes.plot(*points.T, ".", markersize=3, alpha=0.5, label=plain(name))
                rows += [{"method": model.label, "set": name, "x": x, "y": y} for x, y in points.tolist()]
            axes.set_title(plain(model.label))
            axes.legend(markerscale=4)
    return rows


def _coded(model: Fitted, images: Tensor) -> tuple[Tensor, Tensor]:
    """The latents, and the pictures rebuilt from them."""
    network, scorer = model.network, model.detector.scorer
    if images.ndim == 4 and isinstance(network, Pixels) and isinstance(scorer, PCAError):
        coordinates, rows = scorer.project(network(images))
        return coordinates, enlarge(rows.reshape_as(network.shrunk(images)), images.shape[2:])
    if images.ndim != 4 or not isinstance(network, VAE):
        raise InputError(f"{model.label}: it takes an autoencoder, a VAE or PCA on the pixels, and 2D pictures")
    coded = model.measured(lambda batch: {"latent": latent_means(network, batch), "rebuilt": network(batch)}, images)
    return coded["latent"], coded["rebuilt"]
