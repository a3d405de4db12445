"""Telling the nuclear dye from the red cells' colour, which is taken from the picture: stains and cameras differ."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

_FAINTEST, _DENSEST = 0.06, 1.0  # optical densities: anything paler is glass, and anything denser no red cell
_FEWEST = 0.02  # share of a picture that red cells must cover to show their colour
_HEAPED = 2.0  # red cells that may lie on each other
_SPREADS = 8.0


class Density(NamedTuple):
    """Optical densities above the glass."""

    warm: np.ndarray  # of red and green light
    blue: np.ndarray


class RedCells(NamedTuple):
    warm: float = 0.2
    ratio: float = 1.0  # of warm to blue
    spread: float = 0.0  # of what that ratio leaves unexplained


def density_of(picture: np.ndarray, window: int) -> Density:
    """`picture` is rows, columns, RGB, and `window` a distance in pixels within which bare glass shows."""
    light = np.log(np.maximum(picture, 0.02 * picture.max() + 1e-6, dtype=np.float32))
    sizes = (window, window, 1)
    glass = ndimage.uniform_filter(ndimage.maximum_filter(ndimage.uniform_filter(light, (5, 5, 1)), sizes), sizes)
    density = glass - light
    return Density(density[..., :2].mean(2), density[..., 2])


def red_cells_in(density: Density) -> RedCells | None:
    """Of all that is stained, they absorb the most blue. None where they are too few."""
    warm, blue = (ndimage.uniform_filter(values, 3) for values in density)
    stained = (warm > _FAINTEST) & (warm < _DENSEST) & (blue > 0)
    if stained.mean() < _FEWEST:
        return None
    warm, blue = warm[stained], blue[stained]
    own = blue / warm >= 0.5 * np.quantile(blue / warm, 0.75)
    warm, blue = warm[own], blue[own]
    ratio = float(np.median(warm / blue))
    spread = 1.48 * float(np.median(np.abs(warm - ratio * blue)))
    return RedCells(max(float(np.quantile(warm, 0.6)), 2 * _FAINTEST), ratio, spread)


def nuclear_dye(density: Density, red_cells: RedCells) -> np.ndarray:
    """What red cells cannot explain, in units of their density: a bluer colour, or their own colour but far deeper.

    Dirt is grey, so that its blue explains any depth.
    """
    warm, blue = density
    heap = _HEAPED * red_cells.warm
    explained = np.minimum(red_cells.ratio * np.minimum(blue, heap), heap) + np.maximum(blue - heap, 0)
    return (warm - explained) / max(red_cells.warm, _SPREADS * red_cells.spread)
