"""Operations on batches shaped (batch, channels, *space) that work alike in 1, 2 and 3 dimensions."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

Batch = dict[str, Tensor]  # `image`, and what goes with it

_LINEAR = {3: "linear", 4: "bilinear"}
_AVERAGE: dict[int, Callable[..., Tensor]] = {
    3: functional.adaptive_avg_pool1d,
    4: functional.adaptive_avg_pool2d,
    5: functional.adaptive_avg_pool3d,
}
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def enlarge(batch: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(batch.shape[2:]) == tuple(size):
        return batch
    if batch.ndim < 5:
        return functional.interpolate(batch, tuple(size), mode=_LINEAR[batch.ndim])
    # The same as trilinear interpolation, and several times faster.
    deep, high, wide = (
        enlarge(torch.eye(old, device=batch.device)[None], [new])[0]
        for old, new in zip(batch.shape[2:], size, strict=True)
    )
    return (deep.T @ (high.T @ (batch @ wide)).flatten(3)).unflatten(3, list(size[1:]))


def shrink(batch: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(batch.shape[2:]) == tuple(size):
        return batch
    # On a card, the gradient of adaptive pooling does not repeat.
    return (averaged if batch.requires_grad and batch.is_cuda else _AVERAGE[batch.ndim])(batch, tuple(size))


def averaged(batch: Tensor, size: Sequence[int]) -> Tensor:
    """Adaptive average pooling as a product with a matrix along each axis, which ONNX has too."""
    for old, new in zip(batch.shape[2:], size, strict=True):
        sources, targets = torch.arange(old, device=batch.device)[:, None], torch.arange(new, device=batch.device)
        overlaps = (((sources + 1) * new > targets * old) & (sources * new < (targets + 1) * old)).to(batch.dtype)
        batch = batch.movedim(2, -1) @ (overlaps / overlaps.sum(0))
    return batch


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
