"""A common scale for unlike statistics: −log of the share of normal cases that reach a value."""

import math

import torch
from torch import Tensor

_TAIL_SHARES = (1.0, 0.5, 0.25, 0.1, 0.03)
_FEWEST_IN_TAIL = 6
_PAST_NORMAL = 3.5  # the surprise that one normal case in 33 reaches


def fit_surprise(normal: Tensor) -> Tensor:
    """Knots and slopes, shaped (2, n): linear between quantiles, with an exponential tail beyond the last."""
    shares = [share for share in _TAIL_SHARES if share >= 0.5 or share * len(normal) >= _FEWEST_IN_TAIL]
    knots = torch.quantile(normal, 1 - normal.new_tensor(shares))
    floor = 0.02 * normal.std(correction=0) + 1e-6
    slopes = -normal.new_tensor([math.log(share) for share in shares]).diff() / knots.diff().clamp(min=floor)
    excess = (normal[normal >= knots[-1]] - knots[-1]).mean().clamp(min=floor)
    return torch.stack([knots, torch.cat([slopes, 1 / excess[None]])])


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
