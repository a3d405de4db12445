"""The INCP loss, with terms that make the encoder's features describe a cell's morphology."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.cells.negatives import Malformation
from monai_ood.cells.network import CellVAE
from monai_ood.cells.stain import coloured, dye
from monai_ood.cells.views import CellViews, among_other_cells
from monai_ood.losses import Batch, INCPLoss, Loss
from monai_ood.networks import Posterior
from monai_ood.networks.vae import Encoding


@dataclass
class CellLoss(Loss):
    """INCP + contrastive + class, on two views of each cell and on malformed cells.

    The contrastive term is SimCLR's: a view must pick out the other view of its cell, against the other cells and the
    negatives. Where cells have classes, a cross-entropy is added, with no class preferred for a negative.

    Args:
        incp: its own negatives are not used, only its weights.
        malform: makes the negatives.
        negative_share: negatives for each cell of a batch.
        contrastive: the weight of that term.
        classes: the weight of the class term; 0 ignores labels in training.
    """

    incp: INCPLoss = field(default_factory=lambda: INCPLoss(whole_weight=0.03))
    views: Callable[[Tensor], Tensor] = field(default_factory=CellViews)
    malform: Callable[[Tensor], Tensor] = field(default_factory=Malformation)
    negative_share: float = 0.67
    contrastive: float = 0.5
    temperature: float = 0.2
    classes: float = 1.0

    replayable = True

    def negatives(self, images: Tensor) -> Tensor:
        return self.malform(images)

    def prepare(self, batch: Batch) -> Batch:
        """Negatives, first views, second views."""
        cells = coloured(among_other_cells(dye(batch["image"]).repeat(2, 1, 1, 1)))
        negatives = self.malform(cells[: max(2, round(self.negative_share * len(batch["image"])))])
        if "abnormal" in batch:
            negatives = torch.cat([negatives, coloured(among_other_cells(dye(batch["abnormal"])))])
        return batch | {"image": self.views(torch.cat([negatives, cells]))}

    def __call__(self, network: CellVAE, batch: Batch) -> dict[str, Tensor]:
        images, labels = batch["image"], batch["label"]
        negatives = len(images) - 2 * len(labels)
        encoding = network.encode(images)
        terms = self._incp_terms(network, encoding, images[: -len(labels)], negatives)

        embeddings = network.embed(encoding.features)
        similarity = (embeddings[negatives:] @ embeddings.T).float() / self.temperature
        own = torch.arange(negatives, len(images), device=images.device)
        similarity = similarity.scatter(1, own[:, None], -torch.inf)
        terms["contrastive"] = functional.cross_entropy(similarity, own.roll(len(labels)))
        terms["loss"] = terms["loss"] + self.contrastive * terms["contrastive"]

        if network.classes > 1 and self.classes:
            chances, known = network.classify(encoding.features), labels.repeat(2)
            errors = functional.cross_entropy(
                chances[negatives:], known, ignore_index=-1, reduction="sum", label_smoothing=0.05
            )
            terms["classes"] = errors / (known >= 0).sum().clamp(min=1) - 0.3 * chances[:negatives].mean()
            terms["loss"] = terms["loss"] + self.classes * terms["classes"]
        return terms

    def _incp_terms(self, network: CellVAE, encoding: Encoding, images: Tensor, negatives: int) -> dict[str, Tensor]:
        """On the negatives and the first views: decoding the second would add time and little else."""
        count = len(images)
        posteriors = {name: Posterior(*(part[:count] for part in q)) for name, q in encoding.posteriors.items()}
        whole = (torch.arange(count, device=images.device) < negatives).float()[:, None]
        batch = {"image": images, "target": images, "whole": whole, "region": torch.zeros_like(images[:, :1])}
        encoded: Any = _AlreadyEncoded(network, Encoding(posteriors, encoding.features[:count]))
        return self.incp(encoded, batch)


class _AlreadyEncoded:
    """Stands in for the network, so that all terms share one pass of the encoder."""

    def __init__(self, network: CellVAE, encoding: Encoding) -> None:
        self.decode, self.log_likelihood, self._encoding = network.decode, network.log_likelihood, encoding

    def encode(self, images: Tensor) -> Encoding:
        return self._encoding
