"""The Mahalanobis distance to the nearest of several Gaussians."""

import torch
from sklearn.covariance import ledoit_wolf
from torch import Tensor


def fit_gaussians(groups: list[Tensor], ridge: float | None = None) -> dict[str, Tensor]:
    """One Gaussian for each (cases, n) tensor. Correlations are shrunk by `ridge`, or as Ledoit and Wolf advise."""
    spread = torch.cat(groups).double().std(0, correction=0)
    spread = spread + 0.02 * spread.mean() + 1e-6  # a value that never varies must not get infinite weight
    means, whiteners = [], []
    for rows in groups:
        means.append(rows.double().mean(0))
        centred = (rows - means[-1]) / spread
        covariance = centred.T @ centred / len(rows) if ridge else torch.from_numpy(ledoit_wolf(centred.numpy())[0])
        variances, directions = torch.linalg.eigh(covariance)
        whiteners.append(directions / (variances.clamp(min=0) + (ridge or 1e-4)).sqrt() / spread[:, None])
    return {"means": torch.stack(means).float(), "whiteners": torch.stack(whiteners).float()}


def distances(rows: Tensor, gaussians: dict[str, Tensor]) -> Tensor:
    """Shaped (cases, Gaussians)."""
    whitened = (rows[None] - gaussians["means"][:, None]) @ gaussians["whiteners"]
    return whitened.square().sum(2).sqrt().T
