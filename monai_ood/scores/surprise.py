"""A common scale for unlike statistics: −log of the share of normal cases that reach a value."""

import math

import torch
from torch import Tensor

_TAIL_SHARES = (1.0, 0.5, 0.25, 0.1, 0.03)
_FEWEST_IN_TAIL = 6
_TAIL_STEPS = (0.0, 2.0, 5.0, 12.0)  # in mean excesses
_FENCE = 7  # in distances from the median to a quartile: an exponential tail passes it once in 250 cases
_PAST_NORMAL = 3.5  # the surprise that one normal case in 33 reaches


def fence(values: Tensor) -> Tensor:
    """What lies beyond this, a tenth of the values at most, is probably not normal."""
    low, median, high, highest = values.quantile(values.new_tensor([0.25, 0.5, 0.75, 0.9]))
    return torch.maximum(highest, median + _FENCE * torch.maximum(high - median, median - low))


def fit_surprise(normal: Tensor, least_spread: float = 0.0) -> Tensor:
    """Knots and slopes, shaped (2, n): linear between quantiles, with an exponential tail beyond the last.

    The tail flattens where few cases show it, for its scale is then uncertain. A few abnormal cases cannot stretch it.
    """
    normal = normal.clamp(max=fence(normal))
    shares = [share for share in _TAIL_SHARES if share >= 0.5 or share * len(normal) >= _FEWEST_IN_TAIL]
    knots = torch.quantile(normal, 1 - normal.new_tensor(shares))
    floor = (0.02 * normal.std(correction=0) + 1e-6).clamp(min=least_spread)
    slopes = -normal.new_tensor([math.log(share) for share in shares]).diff() / knots.diff().clamp(min=floor)
    tail, steps = normal[normal >= knots[-1]] - knots[-1], normal.new_tensor(_TAIL_STEPS)
    excess = tail.mean().clamp(min=floor)
    # The slopes of k·log(1 + x / (k·excess)), the surprise that k cases allow.
    flattening = 1 / (excess * (1 + steps / len(tail)))
    return torch.stack([torch.cat([knots[:-1], knots[-1] + excess * steps]), torch.cat([slopes, flattening])])


def fit_robust_surprise(normal: Tensor, least_spread: float, steeper: float = 1.0) -> Tensor:
    """A line through the median and the ninth decile: what a tenth of the cases do beyond that plays no part.

    Past the normal cases it becomes `steeper`, which suits a value whose tail is known to be light.
    """
    median, high = normal.quantile(normal.new_tensor([0.5, 0.9]))
    slope = math.log(5) / (high - median).clamp(min=1.28 * least_spread)
    knots = median + (normal.new_tensor([0, _PAST_NORMAL]) - math.log(2)) / slope
    return torch.stack([knots, slope * normal.new_tensor([1, steeper])])


def surprise(values: Tensor, fitted: Tensor) -> Tensor:
    """Strictly increasing in `values`, also outside the range that was fitted."""
    knots, slopes = fitted
    bends = (values[:, None] - knots[1:]).clamp(min=0) * (slopes[1:] - slopes[:-1])
    return (values - knots[0]) * slopes[0] + bends.sum(1)
