"""Operations on batches shaped (batch, channels, *space) that work alike in 1, 2 and 3 dimensions."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

Batch = dict[str, Tensor]  # `image`, and what goes with it

_LINEAR = {3: "linear", 4: "bilinear"}
_AVERAGE: dict[int, Callable[..., Tensor]] = {3: functional.adaptive_avg_pool1d, 4: functional.adaptive_avg_pool2d}
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def is_recorded() -> bool:
    """Whether operations are being traced or compiled, and so must serve other inputs too."""
    return torch.jit.is_tracing() or torch.compiler.is_compiling()


def remembered(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For a small constant that is made from a device and some numbers. On a CPU, that takes longer than using it."""
    kept = lru_cache(256)(torch.inference_mode(False)(make))
    return lambda device, *numbers: (kept if device.type == "cpu" and not is_recorded() else make)(device, *numbers)


def along_axes(batch: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    """The product with a matrix along each axis of space. Each is shaped (1 or batch, 1, new, old)."""
    cases, channels, *size = batch.shape
    after = 1
    for axis, matrix in reversed(list(enumerate(matrices))):
        matrix = matrix if matrix.dtype == batch.dtype else matrix.to(batch.dtype)
        if axis == len(size) - 1:
            batch = batch.reshape(cases, 1, -1, size[axis]) @ matrix.mT
        else:
            batch = matrix @ batch.reshape(cases, -1, size[axis], after)
        after = after * matrix.shape[2]
    return batch.reshape(cases, channels, *(matrix.shape[2] for matrix in matrices))


def enlarge(batch: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(batch.shape[2:]) == tuple(size):
        return batch
    if batch.ndim < 5:
        return functional.interpolate(batch, tuple(size), mode=_LINEAR[batch.ndim])
    # The same as trilinear interpolation, and several times faster.
    return along_axes(batch, [_enlarging(batch.device, *pair) for pair in zip(batch.shape[2:], size, strict=True)])


@remembered
def _enlarging(device: torch.device, old: int, new: int) -> Tensor:
    return enlarge(torch.eye(old, device=device)[None], [new]).mT[None].contiguous()


def shrink(batch: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(batch.shape[2:]) == tuple(size):
        return batch
    # Adaptive pooling is slow in 3D, and on a card its gradient does not repeat.
    by_matrices = batch.ndim == 5 or (batch.requires_grad and batch.is_cuda)
    return (averaged if by_matrices else _AVERAGE[batch.ndim])(batch, tuple(size))


def averaged(batch: Tensor, size: Sequence[int]) -> Tensor:
    """Adaptive average pooling as a product with a matrix along each axis, which ONNX has too."""
    return along_axes(batch, [_averaging(batch.device, *pair) for pair in zip(batch.shape[2:], size, strict=True)])


@remembered
def _averaging(device: torch.device, old: int, new: int) -> Tensor:
    sources, targets = torch.arange(old, device=device), torch.arange(new, device=device)[None, None, :, None]
    overlaps = (((sources + 1) * new > targets * old) & (sources * new < (targets + 1) * old)).float()
    return overlaps / overlaps.sum(3, keepdim=True)


def resize(batch: Tensor, size: Sequence[int]) -> Tensor:
    """Average along the axes that get shorter, so that nothing aliases, and interpolate along the others."""
    return enlarge(shrink(batch, [min(old, new) for old, new in zip(batch.shape[2:], size, strict=True)]), size)


def coarser(size: Sequence[int], factor: float) -> list[int]:
    return [max(1, round(int(length) / factor)) for length in size]


def reduced(batch: Tensor, side: int) -> Tensor:
    """Averaged by a whole factor, so that its longest side is about `side` at most."""
    return shrink(batch, coarser(batch.shape[2:], max(1, round(max(batch.shape[2:]) / side))))


def per_case(values: Tensor, like: Tensor) -> Tensor:
    """Give leading axes, (batch,) or (batch, channels), the trailing ones that broadcast against `like`."""
    return values.reshape(*values.shape, *[1] * (like.ndim - values.ndim))


def space_axes(batch: Tensor) -> tuple[int, ...]:
    return tuple(range(2, batch.ndim))


def channels_last(ndim: int) -> torch.memory_format:
    return _CHANNELS_LAST.get(ndim, torch.contiguous_format)
