"""A microscope field in memory and a slide on disk, read through one interface."""

from pathlib import Path

import numpy as np
import tifffile
from monai.data import MetaTensor, WSIReader
from monai.utils import optional_import
from PIL import Image
from torch import Tensor

from monai_ood.cells.eyepiece import evenly_lit
from monai_ood.cells.smear import Piece
from monai_ood.data.formats import SLIDE_SUFFIXES
from monai_ood.errors import InputError
from monai_ood.transforms.bit_depth import brightest, is_deep, white_above
from monai_ood.transforms.orientation import as_picture
from monai_ood.transforms.pictures import Pictures

_LARGEST_FIELD = 4096**2  # pixels; a tiled TIFF beyond this is streamed even if it has no pyramid

Box = tuple[int, int, int, int]  # left, top, right, bottom


class Canvas:
    """Positions are in pixels at full resolution."""

    width: int
    height: int
    eyepiece: Image.Image | None = None  # the mask of a round field

    def region(self, box: Box, shrink: float = 1.0) -> np.ndarray:
        """Rows, columns, RGB in 8 bits, `shrink` times smaller. `box` must lie within the canvas."""
        size = (max(1, round((box[2] - box[0]) / shrink)), max(1, round((box[3] - box[1]) / shrink)))
        return np.asarray(self._read(box, shrink).resize(size, Image.Resampling.BILINEAR))

    def piece(self, box: Box, shrink: float) -> Piece:
        picture = self.region(box, shrink)
        if self.eyepiece is None:
            return Piece.whole(picture)
        return Piece(picture, np.asarray(self.eyepiece.resize(picture.shape[1::-1], Image.Resampling.BOX, box)) == 255)

    def clipped(self, left: int, top: int, side: int) -> Box:
        return max(left, 0), max(top, 0), min(left + side, self.width), min(top + side, self.height)

    def window(self, x: int, y: int, side: int) -> np.ndarray:
        """A square about a point; bare glass stands in for whatever lies beyond the edge."""
        left, top = x - side // 2, y - side // 2
        box = self.clipped(left, top, side)
        inside = self.region(box)
        square = np.full((side, side, 3), _glass(inside))
        square[box[1] - top : box[3] - top, box[0] - left : box[2] - left] = inside
        return square

    def _read(self, box: Box, shrink: float) -> Image.Image:
        raise NotImplementedError


class Field(Canvas):
    def __init__(self, image: MetaTensor) -> None:
        self.height, self.width = as_picture(image)[0].shape[1:]
        shares = Pictures(channels=3)(lit_by_glass(image)).items[0]
        require_colour(shares)
        picture = Image.fromarray((255 * shares).round_().clamp_(0, 255).byte().permute(1, 2, 0).numpy())
        self._picture, self.eyepiece = evenly_lit(picture)

    def _read(self, box: Box, shrink: float) -> Image.Image:
        return self._picture.crop(box)


class Slide(Canvas):
    """MONAI's tifffile backend decodes a whole level for every patch, so this takes OpenSlide."""

    def __init__(self, path: Path) -> None:
        if not optional_import("openslide")[1]:
            raise InputError(f'{path}: reading slides needs an extra: pip install "monai-ood[slides]"')
        self._reader = WSIReader(backend="openslide", channel_dim=-1, mode="RGBA")
        self._slide = self._reader.read(str(path))
        self.height, self.width = self._reader.get_size(self._slide, 0)

    def _read(self, box: Box, shrink: float) -> Image.Image:
        level = self._slide.get_best_level_for_downsample(shrink)
        ratio = self._reader.get_downsample_ratio(self._slide, level)
        left, top, right, bottom = box
        size = (max(1, int((bottom - top) / ratio)), max(1, int((right - left) / ratio)))
        patch = np.array(self._reader.get_data(self._slide, (top, left), size, level, mode="RGBA")[0])
        colours, unscanned = patch[..., :3], patch[..., 3] < 255
        if unscanned.any() and not unscanned.all():  # black would pass for a nucleus
            colours[unscanned] = _glass(colours[~unscanned])
        return Image.fromarray(colours)


def is_slide(path: Path) -> bool:
    if path.suffix.lower() not in (".tif", ".tiff"):
        return path.suffix.lower() in SLIDE_SUFFIXES
    with tifffile.TiffFile(path) as file:
        first = file.series[0].keyframe if file.series else None
        if first is None or not first.is_tiled:
            return False
        return len(file.pages) > 1 or first.imagewidth * first.imagelength > _LARGEST_FIELD


def lit_by_glass(image: MetaTensor) -> MetaTensor:
    """Bare glass is nearly white, which tells the bit depth where the file does not."""
    if image.meta["white"] or not is_deep(image):
        return image
    return MetaTensor(image.as_tensor(), meta=image.meta | {"white": white_above(brightest(image))})


def require_colour(picture: Tensor) -> None:
    if (picture == picture[:1]).all():
        raise InputError("it is grey, and cells are told by their stain")


def _glass(pixels: np.ndarray) -> np.ndarray:
    return np.quantile(pixels.reshape(-1, 3), 0.9, axis=0).astype(np.uint8)
