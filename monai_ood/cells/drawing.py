"""Drawn smears, for trying the bundle where there are no data. Lengths within a cell are in red-cell diameters."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

GLASS, RED, CYTOPLASM, NUCLEUS, PALE = (240, 228, 215), (215, 170, 170), (205, 180, 205), (80, 35, 130), (180, 160, 210)
LOBES = [(0.3, 0, 0.24, NUCLEUS), (-0.15, 0.27, 0.24, NUCLEUS), (-0.15, -0.27, 0.24, NUCLEUS), (0, 0, 0.12, NUCLEUS)]
CELLS: dict[str, list[Any]] = {  # discs: x, y, radius, colour
    "round": [(0, 0, 0.6, CYTOPLASM), (0, 0, 0.48, NUCLEUS)],
    "lobed": [(0, 0, 0.85, CYTOPLASM), *LOBES],
    "giant": [(0, 0, 2.0, CYTOPLASM), (0, 0, 1.8, NUCLEUS)],
    "pale": [(0, 0, 0.8, PALE)],
    "elongated": [(x, 0.3 * x * x, 0.25, NUCLEUS) for x in np.linspace(-1.2, 1.2, 20)],
    "platelet": [(0, 0, 0.14, NUCLEUS)],
}


def draw_smear(
    cells: Iterable[tuple[str, float, float]], width: int, height: int, red_cell: float = 22, seed: int = 0
) -> np.ndarray:
    """`cells` holds (kind, x, y)."""
    rng = np.random.default_rng(seed)
    picture = Image.new("RGB", (2 * width, 2 * height), GLASS)
    pen = ImageDraw.Draw(picture)
    for row in np.arange(0, height + red_cell, 1.4 * red_cell):
        for column in np.arange(0, width + red_cell, 1.4 * red_cell):
            centre = np.array([column, row]) + rng.uniform(-0.3, 0.3, 2) * red_cell
            pen.circle(tuple(2 * centre), red_cell, RED)
    for kind, x, y in cells:
        turn, size = np.exp(2j * np.pi * rng.random()), rng.uniform(0.93, 1.07) * red_cell
        for across, down, radius, colour in CELLS[kind]:
            centre = complex(x, y) + complex(across, down) * turn * size
            pen.circle((2 * centre.real, 2 * centre.imag), 2 * radius * size, colour)
    values = np.asarray(picture.reduce(2)) + rng.normal(0, 1.5, (height, width, 3))
    return values.clip(0, 255).astype(np.uint8)


def draw_crop(kind: str, seed: int) -> np.ndarray:
    x, y, larger = np.random.default_rng(seed).uniform(-2, 2, 3)
    return draw_smear([(kind, 32 + x, 32 + y)], 64, 64, 22 + larger, seed)
