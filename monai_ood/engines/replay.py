"""A training step as one CUDA graph. These networks are so small that a card would mostly wait for Python."""

from collections.abc import Callable

import torch
from torch import Tensor

from monai_ood.grids import Batch

_BEFORE_RECORDING = 2  # steps, in which libraries and the optimiser set themselves up


class Replayed:
    """`update` must do the same for every batch, on the card alone. Each call is one real step, recorded or not."""

    def __init__(self, update: Callable[[Batch], dict[str, Tensor]], device: torch.device) -> None:
        self.update, self.device, self._calls = update, device, 0
        self._stream, self._graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        self._calls += 1
        with torch.cuda.device(self.device):
            if self._calls <= _BEFORE_RECORDING:
                return self._aside(batch)
            if self._calls == _BEFORE_RECORDING + 1:
                self._inputs = {name: values.clone() for name, values in batch.items()}
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._outputs = self.update(self._inputs)
            if any(values.shape != self._inputs[name].shape for name, values in batch.items()):
                return self._aside(batch)
            for name, values in batch.items():
                self._inputs[name].copy_(values)
            self._graph.replay()
            return {name: value.clone() for name, value in self._outputs.items()}

    def _aside(self, batch: Batch) -> dict[str, Tensor]:
        """On the stream of the recording, as PyTorch asks."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            terms = self.update(batch)
        torch.cuda.current_stream().wait_stream(self._stream)
        return terms
