"""From crops, fields and slides to one square picture a cell."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import median
from typing import NamedTuple

import torch
from monai.data import MetaTensor
from torch import Tensor
from torch.nn import functional

from monai_ood.cells.canvas import Canvas, Field, Slide, is_slide, lit_by_glass, require_colour
from monai_ood.cells.planes import PlanarSlide, is_planar
from monai_ood.cells.search import Position, find_cells, may_be_red_cells, measure_red_cells
from monai_ood.cells.smear import Piece, measure_ruler
from monai_ood.data.case import Case, with_suffix
from monai_ood.data.finding import describe
from monai_ood.data.formats import SLIDE_SUFFIXES
from monai_ood.data.formats.common import naming
from monai_ood.data.reading import read_case
from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.grids import resize
from monai_ood.support.console import count, progress, say
from monai_ood.support.settings import positive
from monai_ood.transforms.orientation import as_picture
from monai_ood.transforms.pictures import Pictures
from monai_ood.transforms.preprocessing import Prepared, Preprocessing

FIELD = "field"  # in a case's details: the name of the field or slide that it comes from
_KINDS = ("auto", "crops", "fields")
_SMALLEST_FIELD = 160  # pixels
_USUAL_SPAN, _WIDEST_CROP = 3.0, 8.5  # red cells
_APART = 1.5  # red cells; the lobes of one nucleus lie closer
_ALIKE = 1.3  # two measurements of one magnification differ by less than this factor
_SURVEYED = 25
_ONE_CELL = ("cell", "cell_x", "cell_y", "cell_red_pixels")  # columns with which a CSV names one cell of a field


class _Search(NamedTuple):
    width: int
    height: int
    is_slide: bool
    is_round: bool
    red_cell: float | None
    positions: list[Position]


@dataclass
class Cells(Preprocessing):
    """Finds the nucleated cells of fields and slides, and cuts each out at the magnification of the training cells.

    Args:
        size: the side of a cell's picture.
        inputs: "crops" takes every picture for one cell, "fields" searches every picture, "auto" decides for each.
        red_cell_pixels: the diameter of a red cell in fields and slides; by default it is measured in each.
        span: the red cells that fit across a cell's picture; learned from the training crops.
        crop_side: pictures of this size are crops; learned likewise.
        usual_red_cell: the diameter in the training fields. A measurement near it is taken to be it.
    """

    size: int = 64
    inputs: str = "auto"
    red_cell_pixels: float | None = None
    span: float | None = None
    crop_side: int | None = None
    usual_red_cell: float | None = None

    spatial_dims = 2
    levels = ("picture",)
    channels = 3

    def __post_init__(self) -> None:
        if self.inputs not in _KINDS:
            raise InputError(f"inputs must be one of {', '.join(_KINDS)}, not {self.inputs!r}")
        if self.red_cell_pixels is not None:
            self.red_cell_pixels = positive("red_cell_pixels", self.red_cell_pixels)
        self._open: tuple[object, Canvas] | None = None

    def divide(self, cases: list[Case], fitting: bool) -> list[Case]:
        if fitting and self.usual_red_cell is None and self.crop_side is None:
            self._survey(cases)
        divided = [cell for case in progress(cases, "Looking for cells", "file") for cell in self._cells(case)]
        if fitting and (empty := {case.name for case in divided if holds_no_cells(case)}):
            say(f"Left out {count(len(empty), 'field')} without nucleated cells")
            return [case for case in divided if case.name not in empty]
        return divided

    def read(self, case: Case) -> MetaTensor:
        if "side" not in case.place:
            return super().read(case)
        with naming(case.name, case.files):
            window = self.canvas(case).window(case.place["x"], case.place["y"], case.place["side"])
        values = torch.from_numpy(window).permute(2, 0, 1).float()
        return MetaTensor(values, meta={"white": 255, "has_geometry": False, "cut_out": True})

    def fit(self, images: Sequence[MetaTensor]) -> None:
        crops = [image for image in images if not image.meta.get("cut_out")]
        if crops and self.crop_side is None:
            self.crop_side = round(median(max(image.shape[1:]) for image in crops))
        if self.span is None and len(crops) == len(images):
            scaled = Pictures((96, 96), channels=3)
            pictures = (scaled(lit_by_glass(crop)).items[0].permute(1, 2, 0).numpy() for crop in crops)
            ruler = measure_ruler([*map(Piece.whole, pictures)])
            self.span = round(96 / ruler.diameter, 2) if ruler and 2 < 96 / ruler.diameter < _WIDEST_CROP else None
        self.span = self.span or _USUAL_SPAN

    def __call__(self, image: MetaTensor) -> Prepared:
        picture, undo = as_picture(image := lit_by_glass(image))
        require_colour(picture)
        rows, columns = picture.shape[1:]
        if rows == columns:
            return Pictures((self.size, self.size), channels=3)(image)
        # Stretching would change the cell's shape.
        side = max(rows, columns)
        left, top = (side - columns) // 2, (side - rows) // 2
        sides = (left, side - columns - left, top, side - rows - top)
        square = functional.pad(Pictures(channels=3)(image).items, sides, mode="replicate")

        def to_input(items: Tensor) -> Tensor:
            return undo(resize(items, (side, side))[0, :, top : top + rows, left : left + columns])

        return Prepared(resize(square, (self.size, self.size)), to_input)

    def _cells(self, case: Case) -> list[Case]:
        field = replace(case, error=None, details={**case.details, FIELD: case.name})
        try:
            if case.columns.get("cell_x") and FIELD not in case.details and not case.skipped:
                return [self._named_cell(field)]
            if self._is_settled(case):
                return [case]
            search = self._search(case)
        except BlankImageError:
            return [_without_cells(field, "it is blank")]
        except InputError as error:
            return [replace(field, error=str(error))]
        if self._is_crop(search):
            return [case]
        if search.red_cell is None:
            return [_without_cells(field, "it has no red cells to tell the magnification by; see red_cell_pixels")]
        if may_be_red_cells(search.positions):
            return [replace(field, error=f"{field.name}: in its stain, nuclei cannot be told from red cells")]
        cells = [self._cell(field, n, found[:3], search.red_cell) for n, found in enumerate(search.positions, 1)]
        return cells or [_without_cells(field, "no nucleus stands out from its red cells")]

    def _cell(self, field: Case, number: int, position: tuple[int, int, bool], red_cell: float) -> Case:
        (x, y, at_edge), side = position, round(red_cell * (self.span or _USUAL_SPAN))
        return replace(
            field,
            name=with_suffix(field.name, f"cell={number}"),
            subject=field.subject or field.details[FIELD],
            mask=None,
            columns={**field.columns, **dict(zip(_ONE_CELL, map(str, (number, x, y, red_cell)), strict=True))},
            place={"x": x, "y": y, "side": side, "at_edge": at_edge},
        )

    def _named_cell(self, field: Case) -> Case:
        """Each cell has a row, so its field has been listed as a repeat."""
        name = field.name.partition("#repeat=")[0]
        try:
            number, x, y = (int(field.columns[key]) for key in _ONE_CELL[:3])
            red_cell = positive("cell_red_pixels", field.columns["cell_red_pixels"])
        except KeyError, ValueError:
            raise InputError(f"{name}: a row for one cell needs numbers in {', '.join(_ONE_CELL)}") from None
        field = replace(field, name=name, details={**field.details, FIELD: name})
        return self._cell(field, number, (x, y, False), red_cell)

    def _is_settled(self, case: Case) -> bool:
        """Whether it stays one case, as far as its header tells."""
        if case.skipped or FIELD in case.details:
            return True
        if _is_slide(case):
            return False
        details = describe(case)
        if "error" in details or self.inputs == "crops":
            return True
        sides = sorted(int(side) for side in details.get("shape", "0").split("x"))[-2:]
        like_training = self.crop_side and all(abs(side / self.crop_side - 1) < 0.05 for side in sides)
        return self.inputs == "auto" and bool(like_training or 0 < sides[-1] < _SMALLEST_FIELD)

    def _search(self, case: Case) -> _Search:
        canvas, red_cell = self.canvas(case), self.red_cell_pixels
        with naming(case.name, case.files):
            if red_cell is None:
                measured, usual = measure_red_cells(canvas), self.usual_red_cell
                red_cell = usual if usual and (not measured or 1 / _ALIKE < measured / usual < _ALIKE) else measured
            positions = find_cells(canvas, red_cell) if red_cell else []
        is_slide, is_round = not isinstance(canvas, Field), canvas.eyepiece is not None
        return _Search(canvas.width, canvas.height, is_slide, is_round, red_cell, positions)

    def _is_crop(self, search: _Search) -> bool:
        if self.inputs != "auto" or search.is_slide:
            return False
        short, long = sorted((search.width, search.height))
        square = long < 1.1 * short
        if search.red_cell is None:
            return square and long < 3 * _SMALLEST_FIELD
        whole = [position[:2] for position in search.positions if not position.at_edge]
        if search.is_round or any(math.dist(*pair) > _APART * search.red_cell for pair in combinations(whole, 2)):
            return False
        if long < _ALIKE * (self.span or _USUAL_SPAN) * search.red_cell:
            return True
        centre = (search.width / 2, search.height / 2)
        centred = any(math.dist(position[:2], centre) < long / 8 for position in search.positions)
        return square and centred and long < _WIDEST_CROP * search.red_cell

    def _survey(self, cases: list[Case]) -> None:
        """Learn from a sample what one picture tells only roughly: the size of crops, the magnification of fields."""
        searches = []
        for case in cases[:: math.ceil(len(cases) / _SURVEYED)]:
            with suppress(InputError):  # dividing reports it
                if not (self._is_settled(case) or _is_slide(case)):
                    searches.append(self._search(case))
        crops = [search for search in searches if self._is_crop(search)]
        if len(crops) > len(searches) / 2:
            self.crop_side = round(median(max(crop.width, crop.height) for crop in crops))
        elif diameters := [search.red_cell for search in searches if search.red_cell]:
            self.usual_red_cell = round(median(diameters), 1)

    def canvas(self, case: Case) -> Canvas:
        """The last one stays open. The cells of a field share the very tuple of its sources, or of its files."""
        key = case.sources or case.files
        last = self._open  # another thread may replace it
        if last is None or last[0] is not key:
            if _is_slide(case):
                with naming(case.name, case.files):
                    last = key, (PlanarSlide if is_planar(case.files[0]) else Slide)(case.files[0])
            else:
                image = read_case(case, self.spatial_dims)
                with about(case.name):
                    self.level(image)
                    last = key, Field(image)
            self._open = last
        return last[1]


def holds_no_cells(case: Case) -> bool:
    return case.details.get("cells") == "0"


def _without_cells(field: Case, why: str) -> Case:
    return replace(field, error=f"{field.name}: no cells found: {why}", details={**field.details, "cells": "0"})


def _is_slide(case: Case) -> bool:
    if len(case.files) != 1 or not case.files[0].is_file():
        return False
    if case.error:  # which is what the search for images says of a scanner's own format
        return case.files[0].suffix.lower() in SLIDE_SUFFIXES
    with naming(case.name, case.files):
        return is_slide(case.files[0])
