"""Colour scales that are the same for every case of a model, so that a normal case looks quiet."""

from typing import NamedTuple

import numpy as np

from monai_ood.report.views import View

HEAT = ((40, 10, 90), (140, 30, 120), (225, 70, 60), (255, 160, 20), (255, 245, 130))
OUTLINE = (60, 230, 255)
_MOST_OPAQUE = 0.8


class Scales(NamedTuple):
    black: float
    white: float
    hottest: float  # of the map

    def grey(self, values: np.ndarray) -> np.ndarray:
        """From (1 or 3, rows, columns) to (rows, columns, RGB), 0 to 255."""
        shares = ((values - self.black) / (self.white - self.black)).clip(0, 1)
        return 255 * np.broadcast_to(np.moveaxis(shares, 0, -1), (*values.shape[1:], 3))

    def heated(self, background: np.ndarray, anomaly: np.ndarray) -> np.ndarray:
        """The map laid over an RGB background; it is clear where the map is low."""
        heat = (anomaly / self.hottest).clip(0, 1)
        stops = np.linspace(0, 1, len(HEAT))
        colours = np.stack([np.interp(heat, stops, channel) for channel in np.transpose(HEAT)], -1)
        opacity = _MOST_OPAQUE * np.minimum(1, 1.5 * heat)[..., None]
        return background * (1 - opacity) + colours * opacity


def hottest(threshold: float | None) -> float:
    """It follows from the model alone: twice the mask's threshold, but no more than a probability can reach."""
    if not threshold or threshold < 0:
        return 1.0
    return min(2 * threshold, 1.0) if threshold < 1 else 2 * threshold


def scales_of(view: View, threshold: float | None) -> Scales:
    black, white = np.quantile(view.layers["image"], [0.001, 0.999]).tolist()
    if black >= -0.05 and 0.5 < white < 1.05:  # nearly the network's own range, in which colours are true
        black, white = 0.0, 1.0
    return Scales(black, white if white > black else black + 1, hottest(threshold))
