"""A picture that holds many cases, such as a microscope field with its cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monai_ood.model.result import Row
from monai_ood.report.drawn import Drawn
from monai_ood.report.slices import Slices
from monai_ood.report.upright import Turn, Upright


class Box(NamedTuple):
    """One case in it. The middle and the side are in the field's own pixels."""

    name: str
    x: int
    y: int
    side: int
    flagged: bool
    unusual_stain: bool


@dataclass
class FieldCard:
    """`row` is that of `fields.csv`. `read` gives (rows, columns, RGB) in 8 bits, and how much smaller that is."""

    row: Row
    explanation: str
    boxes: list[Box]
    read: Callable[[], tuple[np.ndarray, float]]

    def exhibit(self, budget: int) -> Drawn:
        picture, shrink = self.read()
        turn = Turn(picture.shape[:2])
        image = Upright([turn.array(channel) for channel in np.moveaxis(picture, 2, 0)], turn, 255)
        pixels, notes = Slices(image).packed([image.middle], budget)
        notes += [f"This overview is {shrink:.3g} times smaller than the file."] * (shrink > 1)
        return Drawn(pixels | {"start": image.middle, "shrink": shrink}, notes=notes)
