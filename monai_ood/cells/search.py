"""Going over a field or slide in pieces, so that memory does not grow with its size."""

import heapq
import math
from itertools import product
from typing import NamedTuple

import numpy as np

from monai_ood.cells.canvas import Canvas
from monai_ood.cells.smear import RED_CELL, find_nuclei, measure_ruler
from monai_ood.support.console import progress

_TILE, _MARGIN = 32, 4  # red cells
_SAMPLE, _SAMPLES, _MOST_ACROSS = 384, 4, 6  # the side of a sample; how many are measured; out of how many a row
_CLEARLY = 1.4  # how much better a finer scale must fit: specks of dirt are round too
_SAME_CELL = 0.5  # red cells between two sightings


class Position(NamedTuple):
    x: int
    y: int
    at_edge: bool


def measure_red_cells(canvas: Canvas) -> float | None:
    """Their diameter in pixels, from the pieces with the most contrast: much of a slide is bare."""
    coarsest = min(8, max(1, round(min(canvas.width, canvas.height) / 240)))
    best = None
    for shrink in sorted({coarsest, math.ceil(coarsest / 3), 1}, reverse=True):
        side = _SAMPLE * shrink
        corners = product(_spread(canvas.width, side), _spread(canvas.height, side))
        samples = (canvas.region(canvas.clipped(left, top, side), shrink) for left, top in corners)
        ruler = measure_ruler(heapq.nlargest(_SAMPLES, samples, key=lambda piece: piece[..., 1].std()), shrink)
        if ruler and (not best or ruler.fit > _CLEARLY * best.fit):
            best = ruler
        if best and coarsest <= 2:
            break
    return best.diameter if best else None


def find_cells(canvas: Canvas, red_cell: float) -> list[Position]:
    """The centres of the nucleated cells, tile by tile. `red_cell` is a red cell's diameter in pixels."""
    step, margin = round(_TILE * red_cell), round(_MARGIN * red_cell)
    corners = list(product(range(0, canvas.height, step), range(0, canvas.width, step)))
    found: dict[tuple[int, int], list[Position]] = {}
    slack = _SAME_CELL * red_cell
    for top, left in progress(corners, "Finding cells", "tile", leave=False):
        box = canvas.clipped(left - margin, top - margin, step + 2 * margin)
        tile = canvas.region(box, red_cell / RED_CELL)
        # Two tiles place a cell on their seam slightly differently: both may claim it, and the first keeps it.
        earlier = [
            cell
            for down, across in ((0, -1), (-1, -1), (-1, 0), (-1, 1))
            for cell in found.get((top + down * step, left + across * step), [])
        ]
        found[top, left] = []
        for nucleus in find_nuclei(tile) if min(tile.shape[:2]) > 1 else []:
            x = box[0] + nucleus.column * (box[2] - box[0]) / tile.shape[1]
            y = box[1] + nucleus.row * (box[3] - box[1]) / tile.shape[0]
            mine = left - slack <= x < left + step + slack and top - slack <= y < top + step + slack
            if mine and all(math.dist((x, y), cell[:2]) > slack for cell in earlier):
                found[top, left].append(Position(int(x), int(y), nucleus.at_edge))
    return [cell for cells in found.values() for cell in cells]


def _spread(length: int, side: int) -> list[int]:
    """Where pieces start that lie evenly along `length`."""
    count = min(_MOST_ACROSS, max(1, length // side))
    return [max(0, round(centre - side / 2)) for centre in (np.arange(count) + 0.5) * length / count]
