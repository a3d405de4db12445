"""A whole field or slide as one picture for the report."""

from itertools import product

import numpy as np

from monai_ood.cells.canvas import Canvas

_LONGEST, _TILE = 2048, 256  # pixels of the overview


def overview(canvas: Canvas) -> tuple[np.ndarray, float]:
    """With how many times smaller it is. It is read in tiles, as a slide may have no coarse level."""
    shrink = -(-max(canvas.width, canvas.height) // _LONGEST)
    picture = np.empty((max(1, canvas.height // shrink), max(1, canvas.width // shrink), 3), np.uint8)
    for top, left in product(*(range(0, length, _TILE) for length in picture.shape[:2])):
        tile = picture[top : top + _TILE, left : left + _TILE]
        right, bottom = (
            min(canvas.width, shrink * (left + tile.shape[1])),
            min(canvas.height, shrink * (top + len(tile))),
        )
        tile[:] = canvas.region((shrink * left, shrink * top, right, bottom), shrink)
    return picture, shrink
