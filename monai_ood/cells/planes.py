"""Bio-Formats saves a slide's red, green and blue as three grey pages, of which OpenSlide shows only the first."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from monai_ood.cells.canvas import Box, Canvas
from monai_ood.data.formats.common import UnreadableError


class PlanarSlide(Canvas):
    def __init__(self, path: Path) -> None:
        self._path = path
        with tifffile.TiffFile(path) as file:
            series: Any = file.series[0]
            if series.shape[:-2] != (3,) or series.dtype != np.uint8:
                raise UnreadableError("its pages are not red, green and blue in 8 bits; export it as an RGB slide")
            self.height, self.width = series.shape[1:]
            # A JPEG page's decoder can only be made while the file is open.
            self._levels = {
                self.width / level.shape[2]: [(page, page.decode) for page in level] for level in series.levels
            }

    def _read(self, box: Box, shrink: float) -> Image.Image:
        ratio = max(ratio for ratio in self._levels if ratio <= max(1, shrink))
        left, top, right, bottom = (int(side / ratio) for side in box)
        box = (left, top, max(right, left + 1), max(bottom, top + 1))
        return Image.merge("RGB", [self._plane(*plane, box) for plane in self._levels[ratio]])

    def _plane(self, page: Any, decode: Any, box: Box) -> Image.Image:
        left, top, right, bottom = box
        (height, width), (rows, columns) = page.keyframe.chunks, page.keyframe.chunked
        plane = Image.new("L", (right - left, bottom - top), "white")  # tiles that were not scanned are left out
        down = range(top // height, min(rows, math.ceil(bottom / height)))
        across = range(left // width, min(columns, math.ceil(right / width)))
        with self._path.open("rb") as file:
            for row, column in product(down, across):
                index = row * columns + column
                if length := page.databytecounts[index]:
                    file.seek(page.dataoffsets[index])
                    tile = decode(file.read(length), index, jpegtables=page.jpegtables)[0]
                    plane.paste(Image.fromarray(tile[0, ..., 0]), (column * width - left, row * height - top))
        return plane


def is_planar(path: Path) -> bool:
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    with tifffile.TiffFile(path) as file:
        return file.series[0].keyframe.samplesperpixel == 1 and file.series[0].ndim > 2
