"""The Mahalanobis distance to the nearest of several Gaussians."""

import torch
from sklearn.covariance import ledoit_wolf
from torch import Tensor

_FOLDS = 5


def fit_gaussians(groups: list[Tensor], ridge: float | None = None, resolution: float = 0.0) -> dict[str, Tensor]:
    """One Gaussian for each (cases, n) tensor. Correlations are shrunk by `ridge`, or as Ledoit and Wolf advise.

    `resolution` is a spread that each value has on top of its own.
    """
    spread = torch.cat(groups).double().std(0, correction=0)
    spread = spread + 0.02 * spread.mean() + 1e-6  # a value that never varies must not get infinite weight
    means, whiteners = [], []
    for rows in groups:
        means.append(rows.double().mean(0))
        centred = (rows - means[-1]) / spread
        covariance = centred.T @ centred / len(rows) if ridge else torch.from_numpy(ledoit_wolf(centred.numpy())[0])
        covariance = covariance + torch.diag((resolution / spread) ** 2)
        variances, directions = torch.linalg.eigh(covariance)
        whiteners.append(directions / (variances.clamp(min=0) + (ridge or 1e-4)).sqrt() / spread[:, None])
    return {"means": torch.stack(means).float(), "whiteners": torch.stack(whiteners).float()}


def held_out_distances(groups: list[Tensor], ridge: float | None = None, resolution: float = 0.0) -> Tensor:
    """For each row of the first group, the distance to the nearest of the Gaussians fitted without its fold."""
    # Cases lie in order of subject, so that contiguous folds keep most subjects whole.
    rows, values = groups[0], []
    folds = torch.arange(len(rows)) * _FOLDS // len(rows)
    for fold in folds.unique():
        kept = [group[folds[: len(group)] != fold] for group in groups]
        values.append(distances(rows[folds == fold], fit_gaussians(kept, ridge, resolution)).amin(1))
    return torch.cat(values)


def distances(rows: Tensor, gaussians: dict[str, Tensor]) -> Tensor:
    """Shaped (cases, Gaussians)."""
    whitened = (rows[None] - gaussians["means"][:, None]) @ gaussians["whiteners"]
    return whitened.square().sum(2).sqrt().T
