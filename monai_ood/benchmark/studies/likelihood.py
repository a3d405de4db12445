"""What a likelihood follows: the data set, the image's complexity, or its resolution."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from monai_ood.baselines.levels import compressed_bits
from monai_ood.baselines.likelihood import likelihoods
from monai_ood.benchmark.plots import figure, plain
from monai_ood.benchmark.studies.fitted import Fitted
from monai_ood.grids import coarser, shrink

_UNIT = "−log p(x), bits a value"


def likelihood(
    models: Sequence[Fitted], picture: Path, pooling: Sequence[int] = (2, 4, 8), cases: int = 500, draws: int = 4
) -> list[dict[str, Any]]:
    """For each set's first `cases`: a histogram of −log p(x), the same against the PNG's length, and after pooling."""
    rows, factors = [], [1, *pooling]
    with figure(picture, 11, 2.9 * len(models)) as drawn:
        grid = drawn.subplots(len(models), 3, squeeze=False)
        for (histogram, scatter, curve), model in zip(grid, models, strict=True):
            for name, everything in model.sets.items():
                images = everything[:cases]
                pooled = np.array([_bits(model, _pooled(images, factor), draws) for factor in factors])
                bits, complexity = pooled[0], compressed_bits(images).numpy() / images[0].numel()
                histogram.hist(bits, 30, density=True, histtype="step", linewidth=1.5, label=plain(name))
                scatter.plot(complexity, bits, ".", markersize=2, alpha=0.5)
                curve.plot(factors, pooled.mean(1), "o-")
                row = {"method": model.label, "set": name, "bits": bits.mean(), "png_bits": complexity.mean()}
                row["correlation"] = np.corrcoef(bits, complexity)[0, 1]
                rows.append(row | dict(zip((f"pooled_{n}" for n in pooling), pooled[1:].mean(1), strict=True)))
            histogram.set(title=plain(model.label), xlabel=_UNIT, ylabel="density")
            histogram.legend(fontsize=8)
            scatter.set(xlabel="length as PNG, bits a value", ylabel=_UNIT)
            curve.set(xlabel="side of the pooled blocks", ylabel=_UNIT, xticks=factors)
    return rows


def _bits(model: Fitted, images: Tensor, draws: int) -> np.ndarray:
    nats = model.measured(lambda batch: likelihoods(model.network, batch, draws), images)["log_likelihood"]
    return -nats.numpy() / math.log(2) / images[0].numel()


def _pooled(images: Tensor, factor: int) -> Tensor:
    return functional.interpolate(shrink(images, coarser(images.shape[2:], factor)), images.shape[2:])
