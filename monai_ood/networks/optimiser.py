"""The optimiser: orthogonalised momentum for convolution kernels, AdamW for the rest."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024), scaled to AdamW's step so that one learning rate serves both.

    On short fits it reaches a given accuracy in far fewer steps than AdamW alone. `torch.optim.Muon` takes no
    kernels, and always computes in bfloat16, which is slow on processors that lack it.
    """

    def __init__(self, network: nn.Module, learning_rate: float, dtype: torch.dtype = torch.float32) -> None:
        self.parameters = parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.kernels = [parameter for parameter in parameters if _is_kernel(parameter)]
        self.momenta, self.dtype = [torch.zeros_like(kernel) for kernel in self.kernels], dtype
        others = [parameter for parameter in parameters if not _is_kernel(parameter)]
        rate = parameters[0].new_tensor(learning_rate)  # a tensor, so that a recorded step sees it change
        super().__init__(others, rate, (0.9, 0.98), weight_decay=0.01, fused=True, capturable=rate.is_cuda)

    @property
    def rate(self) -> Tensor:
        return self.param_groups[0]["lr"]

    def update(self) -> None:
        """Change the weights at the current `rate`, and clear their gradients."""
        self.step()
        self.zero_grad()
        with torch.no_grad():
            decay = 1 - 0.1 * self.rate
            for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
                if kernel.grad is not None:
                    update = kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.1), 0.9).movedim(1, -1)
                    matrix = _orthogonalised(update.reshape(len(kernel), -1).to(self.dtype))
                    change, size = matrix.reshape(update.shape).movedim(-1, 1), 0.2 * math.sqrt(max(matrix.shape))
                    kernel.mul_(decay).addcmul_(change, self.rate, value=-size)
                    kernel.grad = None

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"momenta": self.momenta}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({"state": state_dict["state"], "param_groups": self.state_dict()["param_groups"]})
        for momentum, saved in zip(self.momenta, state_dict["momenta"], strict=True):
            momentum.copy_(saved)


def _is_kernel(parameter: Tensor) -> bool:
    return parameter.ndim > 2 and parameter.shape[-1] > 1


def _orthogonalised(matrix: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
