"""Resampling along an image's own axes, without aliasing and with little loss of sharpness."""

from collections.abc import Sequence

import torch
from torch import Tensor

_LOBES = 3


def resample_axis(values: Tensor, axis: int, positions: Tensor, cutoff: float = 1.0) -> Tensor:
    """Lanczos interpolation at `positions` (in pixels), keeping nothing finer than `cutoff` pixels. Outside is 0."""
    length = values.shape[axis]
    distance = (positions[:, None] - torch.arange(length)).float() / max(cutoff, 1.0)
    weights = torch.sinc(distance) * torch.sinc(distance / _LOBES) * (distance.abs() < _LOBES)
    inside = (positions >= -0.5) & (positions <= length - 0.5)
    weights = torch.where(inside[:, None], weights / weights.sum(1, keepdim=True), 0)
    return (values.movedim(axis, -1) @ weights.T).movedim(-1, axis)


def interpolate_axis(values: Tensor, axis: int, positions: Tensor) -> Tensor:
    """Linear interpolation, which never overshoots: for maps. It fades to 0 within a pixel of the ends."""
    weights = (1 - (positions[:, None] - torch.arange(values.shape[axis])).abs()).clamp_(min=0).float()
    return (values.movedim(axis, -1) @ weights.T).movedim(-1, axis)


def centred_positions(count: int, step: float, centre: float) -> Tensor:
    return centre + step * (torch.arange(count, dtype=torch.float64) - (count - 1) / 2)


class Window:
    """A grid of `size` pixels, `steps` source pixels apart, about `centre` in a source of `shape`."""

    def __init__(
        self, shape: Sequence[int], size: Sequence[int], steps: Sequence[float], centre: Sequence[float] | None = None
    ) -> None:
        centre = [(length - 1) / 2 for length in shape] if centre is None else centre
        self.axes = list(enumerate(zip(shape, size, steps, centre, strict=True), start=-len(shape)))

    def take(self, values: Tensor, oversampling: float = 1.0) -> Tensor:
        """`oversampling` says that the grid is that many times finer than the detail to keep."""
        for axis, (length, count, step, centre) in self.axes:
            if not (count == length and step == oversampling == 1 and centre == (length - 1) / 2):
                values = resample_axis(values, axis, centred_positions(count, step, centre), step * oversampling)
        return values

    def covering(self, limits: Sequence[tuple[float, float]]) -> Tensor:
        """The share of each pixel that lies within `limits`: a lowest and a highest source position for each axis."""
        box = torch.ones(())
        for (_, (_, count, step, centre)), (low, high) in zip(self.axes, limits, strict=True):
            positions = centred_positions(count, step, centre).float()
            box = box[..., None] * (torch.minimum(positions - low, high - positions) / step + 0.5).clamp(0, 1)
        return box

    def offsets(self, positions: Tensor) -> Tensor:
        """From source positions, shaped (axes, ...), to pixels from this grid's centre."""
        return torch.stack([(own - axis[3]) / axis[2] for own, (_, axis) in zip(positions, self.axes, strict=True)])

    def put_back(self, values: Tensor) -> Tensor:
        for axis, (length, count, step, centre) in self.axes:
            positions = (torch.arange(length) - centre) / step + (count - 1) / 2
            covered = (positions >= -0.5) & (positions <= count - 0.5)
            values = interpolate_axis(values, axis, torch.where(covered, positions.clamp(0, count - 1), -2))
        return values
