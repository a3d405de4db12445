"""A score for a cell's morphology, with its stain reported beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional

from monai_ood.scores import Atypical, CombinedScore, Evidence, Reference, Statistics
from monai_ood.scores.gaussians import distances, fit_gaussians
from monai_ood.scores.reasons import SHAPE, Reason, reason

_FEWEST_IN_CLUSTER = 20  # on average


@dataclass
class UnlikeAnyType(Evidence):
    """The Mahalanobis distance of the encoder's features to the nearest type of cell.

    Each class is a type. Cells without a class are clustered into types.

    Args:
        clusters: the most types among cells without a class.
        ridge: shrinkage of each type's correlations.
    """

    clusters: int = 6
    ridge: float = 0.3
    weight: float = 1.0

    def normal_values(self, reference: Reference) -> Tensor:
        rows, labels = _directions(reference.training), reference.labels
        self.state["classes"] = classes = labels[labels >= 0].unique()
        types = [rows[labels == label] for label in classes]
        unlabelled = rows[labels < 0]
        if not types or len(unlabelled) >= _FEWEST_IN_CLUSTER:
            count = min(self.clusters, max(1, len(unlabelled) // _FEWEST_IN_CLUSTER))
            found = torch.from_numpy(KMeans(count, n_init=3, random_state=0).fit_predict(unlabelled.numpy()))
            types += [unlabelled[found == cluster] for cluster in found.unique()]
        self.state.update(fit_gaussians(types, self.ridge))
        return super().normal_values(reference)

    def value(self, statistics: Statistics) -> Tensor:
        return distances(_directions(statistics), self.state).amin(1)

    def nearest_class(self, statistics: Statistics) -> Tensor | None:
        classes = self.state["classes"]
        if not len(classes):
            return None
        return classes[distances(_directions(statistics), self.state)[:, : len(classes)].argmin(1)]


@dataclass
class CellScore(CombinedScore):
    """Only `local`, the cell's morphology, decides: a new batch of stain must not flag a whole smear.

    `whole` is the stain, and has a p-value of its own.
    """

    local: Sequence[Evidence] = field(default_factory=lambda: [UnlikeAnyType()])
    whole: Sequence[Evidence] = field(default_factory=lambda: [Atypical(["stain"], ridge=0.01)])

    def __call__(self, statistics: Statistics) -> dict[str, Tensor]:
        parts = super().__call__(statistics)
        for evidence in self.local:
            if isinstance(evidence, UnlikeAnyType) and (nearest := evidence.nearest_class(statistics)) is not None:
                parts["nearest_class"] = nearest
        return parts | {"score": parts["local"]}

    def reasons(self, statistics: Statistics) -> list[Reason]:
        return [reason(SHAPE, "Its form is unlike that of every type of normal cell.")] * len(statistics["features"])


def _directions(statistics: Statistics) -> Tensor:
    return functional.normalize(statistics["features"])
