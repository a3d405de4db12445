"""Classical detectors on any row of features. scikit-learn fits them; only their tensors are kept."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn import decomposition, ensemble, svm
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from monai_ood.scores import Reference, Score, Statistics
from monai_ood.scores.gaussians import distances, fit_gaussians


@dataclass
class FeatureScore(Score):
    """Learns from one statistic of the training cases, taken as rows."""

    name: str = "features"

    def learn(self, rows: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def unusualness(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def fit(self, reference: Reference) -> None:
        self.state.update(self.learn(self._rows(reference.training)))

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        return {"score": self.unusualness(self._rows(statistics)).float()}

    def _rows(self, statistics: Statistics) -> Tensor:
        return torch.column_stack([statistics[self.name]])


@dataclass
class GaussianDistance(FeatureScore):
    """The Mahalanobis distance under one Gaussian. For a single number: how far it lies from its mean, either way."""

    def learn(self, rows: Tensor) -> dict[str, Tensor]:
        return fit_gaussians([rows])

    def unusualness(self, rows: Tensor) -> Tensor:
        return distances(rows, self.state)[:, 0]


@dataclass
class PCAError(FeatureScore):
    """The distance from the span of the first `components` principal components."""

    components: int = 32

    def learn(self, rows: Tensor) -> dict[str, Tensor]:
        # With nearly as many components as values no error would be left, and with as many as cases it would keep them.
        count = max(1, min(self.components, min(rows.shape) // 2))
        fitted = decomposition.PCA(count, random_state=_seed()).fit(rows.numpy())
        return {"mean": torch.tensor(fitted.mean_), "axes": torch.tensor(fitted.components_)}

    def project(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The coordinates, and the rows rebuilt from them."""
        coordinates = (rows - self.state["mean"]) @ self.state["axes"].T
        return coordinates, coordinates @ self.state["axes"] + self.state["mean"]

    def unusualness(self, rows: Tensor) -> Tensor:
        return (rows - self.project(rows)[1]).norm(dim=1)


@dataclass
class NearestNeighbours(FeatureScore):
    """The mean Euclidean distance to the `neighbours` nearest training cases."""

    neighbours: int = 5
    keeps_training_data = True

    def learn(self, rows: Tensor) -> dict[str, Tensor]:
        return {"rows": rows}

    def unusualness(self, rows: Tensor) -> Tensor:
        count = min(self.neighbours, len(self.state["rows"]))
        return _between(rows, self.state["rows"]).topk(count, largest=False).values.mean(1)


@dataclass
class OneClassSVM(FeatureScore):
    """−log Σ αᵢ exp(−γ ‖x − xᵢ‖²) over the support vectors, which are training cases (Schölkopf et al., 2001).

    It ranks as the decision function does; the logarithm keeps distant cases apart.
    """

    nu: float = 0.1
    keeps_training_data = True

    def learn(self, rows: Tensor) -> dict[str, Tensor]:
        gamma = 1 / (rows.shape[1] * rows.var(correction=0).clamp(min=1e-12))
        fitted = svm.OneClassSVM(nu=self.nu, gamma=gamma.item()).fit(rows.numpy())
        return {
            "vectors": rows[fitted.support_.tolist()],
            "weights": torch.tensor(fitted.dual_coef_[0]),
            "gamma": gamma,
        }

    def unusualness(self, rows: Tensor) -> Tensor:
        exponents = -self.state["gamma"] * _between(rows, self.state["vectors"]).square()
        return -torch.logsumexp(exponents + self.state["weights"].log(), 1)


@dataclass
class IsolationForest(FeatureScore):
    """2^(−mean path length / the length expected by chance) in random trees (Liu et al., 2008)."""

    trees: int = 100

    def learn(self, rows: Tensor) -> dict[str, Tensor]:
        forest = ensemble.IsolationForest(n_estimators=self.trees, random_state=_seed()).fit(rows.numpy())
        trees, chance = [member.tree_ for member in forest.estimators_], _expected_depth(np.array(forest.max_samples_))
        arrays = {
            "left": [tree.children_left for tree in trees],
            "right": [tree.children_right for tree in trees],
            "feature": [tree.feature.clip(min=0) for tree in trees],
            "threshold": [tree.threshold for tree in trees],
            "length": [(t.compute_node_depths() - 1 + _expected_depth(t.n_node_samples)) / chance for t in trees],
        }
        return {name: pad_sequence([torch.tensor(item) for item in items]) for name, items in arrays.items()}

    def unusualness(self, rows: Tensor) -> Tensor:
        nodes = torch.zeros(rows.shape[0], self.trees, dtype=torch.long)

        def at(name: str) -> Tensor:
            return self.state[name].gather(0, nodes)

        for _ in self.state["left"]:  # bounded, for the trees come from a file
            inner = at("left") > 0
            if not inner.any():
                break
            children = torch.where(rows.gather(1, at("feature")) <= at("threshold"), at("left"), at("right"))
            nodes = torch.where(inner, children, nodes)
        return 2 ** -at("length").mean(1)


def _expected_depth(cases: np.ndarray) -> np.ndarray:
    """Of an unsuccessful search in a binary tree of so many cases."""
    many = 2 * (np.log(np.maximum(cases - 1, 1)) + np.euler_gamma) - 2 * (cases - 1) / cases
    return np.where(cases > 2, many, cases - 1)


def _between(rows: Tensor, others: Tensor) -> Tensor:
    """In float32 the rounding error of small distances would depend on the batch."""
    return torch.cdist(rows.double(), others.double())


def _seed() -> int:
    """Drawn from torch, which the fit has seeded."""
    return int(torch.randint(2**31 - 1, ()))
