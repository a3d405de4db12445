"""Going over a field or slide in pieces, so that memory does not grow with its size."""

import heapq
import math
from itertools import product
from typing import NamedTuple

import numpy as np

from monai_ood.cells.canvas import Canvas
from monai_ood.cells.dyes import RedCells, density_of, red_cells_in
from monai_ood.cells.smear import GLASS_WITHIN, RED_CELL, Piece, find_nuclei, measure_ruler
from monai_ood.support.console import progress

_TILE, _MARGIN = 32, 4  # red cells
_SAMPLE, _SAMPLES, _MOST_ACROSS = 384, 4, 6  # the side of a sample; how many are measured; out of how many a row
_CLEARLY = 1.4  # how much better a finer scale must fit: specks of dirt are round too
_CLUMP = 64  # pixels; a smaller match may be a clump of cells that are too small for that scale
_SAME_CELL = 0.5  # red cells between two sightings
_MANY_FAINT = 4


class Position(NamedTuple):
    x: int
    y: int
    at_edge: bool
    is_faint: bool


def measure_red_cells(canvas: Canvas) -> float | None:
    """Their diameter in pixels."""
    coarsest = min(8, max(1, round(min(canvas.width, canvas.height) / 240)))
    best = None
    for shrink in sorted({coarsest, math.ceil(coarsest / 3), 1}, reverse=True):
        ruler = measure_ruler(_samples(canvas, shrink), shrink)
        if ruler and (not best or ruler.fit > _CLEARLY * best.fit):
            best = ruler
        if best and coarsest <= 2 and best.diameter > _CLUMP:
            break
    return best.diameter if best else None


def find_cells(canvas: Canvas, red_cell: float) -> list[Position]:
    """The centres of the nucleated cells, tile by tile. `red_cell` is a red cell's diameter in pixels."""
    step, margin = round(_TILE * red_cell), round(_MARGIN * red_cell)
    corners = list(product(range(0, canvas.height, step), range(0, canvas.width, step)))
    found: dict[tuple[int, int], list[Position]] = {}
    slack, shrink = _SAME_CELL * red_cell, red_cell / RED_CELL
    usual = red_cells_in(density_of(_samples(canvas, shrink)[0].picture, GLASS_WITHIN)) or RedCells()
    for top, left in progress(corners, "Finding cells", "tile", leave=False):
        box = canvas.clipped(left - margin, top - margin, step + 2 * margin)
        tile = canvas.piece(box, shrink)
        rows, columns = tile.lit.shape
        # Two tiles place a cell on their seam slightly differently: both may claim it, and the first keeps it.
        earlier = [
            cell
            for down, across in ((0, -1), (-1, -1), (-1, 0), (-1, 1))
            for cell in found.get((top + down * step, left + across * step), [])
        ]
        found[top, left] = []
        for nucleus in find_nuclei(tile, usual) if min(rows, columns) > 1 else []:
            x = box[0] + nucleus.column * (box[2] - box[0]) / columns
            y = box[1] + nucleus.row * (box[3] - box[1]) / rows
            mine = left - slack <= x < left + step + slack and top - slack <= y < top + step + slack
            if mine and all(math.dist((x, y), cell[:2]) > slack for cell in earlier):
                found[top, left].append(Position(int(x), int(y), nucleus.at_edge, nucleus.is_faint))
    return [cell for cells in found.values() for cell in cells]


def may_be_red_cells(cells: list[Position]) -> bool:
    """Where the red cells differ in colour, clumps of the bluer ones pass for pale nuclei."""
    faint = sum(cell.is_faint for cell in cells)
    return faint >= _MANY_FAINT and 2 * faint > len(cells)


def _samples(canvas: Canvas, shrink: float) -> list[Piece]:
    """The pieces with the most contrast: much of a slide is bare."""
    side = round(_SAMPLE * shrink)
    corners = product(_spread(canvas.width, side), _spread(canvas.height, side))
    pieces = (canvas.piece(canvas.clipped(left, top, side), shrink) for left, top in corners)
    return heapq.nlargest(_SAMPLES, pieces, key=lambda piece: piece.picture[..., 1].std())


def _spread(length: int, side: int) -> list[int]:
    """Where pieces start that lie evenly along `length`."""
    count = min(_MOST_ACROSS, max(1, length // side))
    return [max(0, round(centre - side / 2)) for centre in (np.arange(count) + 0.5) * length / count]
