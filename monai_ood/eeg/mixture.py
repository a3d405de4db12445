"""Evidence from a mixture of Gaussians: normal EEG has several states, and what lies between them is not normal."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor

from monai_ood.scores import Evidence, Reference, Statistics
from monai_ood.scores.gaussians import distances
from monai_ood.scores.surprise import fit_robust_surprise

_ROWS_A_STATISTIC = 10  # that each component needs


@dataclass
class Mixture(Evidence):
    """The log of a distance that grows with the negative log-density; for one component, the Mahalanobis distance.

    Args:
        components: at most this many; fewer where there are few training windows.
        ridge: added to each variance, as a share of the statistic's overall variance.
    """

    names: Sequence[str]
    weight: float = 1.0
    components: int = 6
    ridge: float = 0.01

    def normal_values(self, reference: Reference) -> Tensor:
        rows = self._rows(reference.training).double()
        centre, scale = rows.mean(0), rows.std(0).clamp(min=1e-3)
        components = max(1, min(self.components, len(rows) // (_ROWS_A_STATISTIC * rows.shape[1])))
        ridge = self.ridge + 0.1 * rows.shape[1] / len(rows)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = GaussianMixture(components, reg_covar=ridge, random_state=0).fit(((rows - centre) / scale).numpy())
        whiteners = torch.from_numpy(fitted.precisions_cholesky_)
        peaks = torch.from_numpy(fitted.weights_).log() + whiteners.diagonal(dim1=1, dim2=2).log().sum(1)
        self.state["means"] = (centre + scale * torch.from_numpy(fitted.means_)).float()
        self.state["whiteners"] = (whiteners / scale[:, None]).float()
        self.state["log_shares"] = peaks.log_softmax(0).float()
        return self.value(reference.held_out)

    def rescale(self, values: Tensor) -> None:
        """A log has a light tail, which must not flatten: the oddest blocks would then all look alike."""
        self.state["surprise"] = fit_robust_surprise(values, 0.01)

    def value(self, statistics: Statistics) -> Tensor:
        squares = distances(self._rows(statistics), self.state).square()
        return 0.5 * torch.log1p(-2 * torch.logsumexp(self.state["log_shares"] - squares / 2, 1))

    def _rows(self, statistics: Statistics) -> Tensor:
        return torch.column_stack([statistics[name] for name in self.names])
