"""Using a loss in MONAI's `SupervisedTrainer`."""

from typing import Any

from monai.inferers import Inferer
from torch import Tensor

from monai_ood.losses.elbo import Loss


class LossInferer(Inferer):
    """Makes a loss's negatives and runs the network on them. Its prediction is the loss's terms.

    Give the trainer `inferer=objective, loss_function=objective.total`.
    """

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        return self.loss.terms(network, inputs)

    @staticmethod
    def total(terms: dict[str, Tensor], labels: Any = None) -> Tensor:
        return terms["loss"]
