"""The slices of a picture or a volume, in as many bytes as the page can spare for it."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from PIL import Image

from monai_ood.report.pixels import Levels, data_url
from monai_ood.report.upright import Point, Upright

FAINT = "Faint signal"
_QUALITIES = (None, 92, 80)  # of JPEG; None is lossless
_FEWEST = 12  # slices of a volume; rather than show fewer, they are made smaller
_LONGEST = 4096  # pixels
_THUMBNAIL = 96
_HOUNSFIELD = {"Soft tissue": (-160, 240), "Lung": (-1350, 150), "Bone": (-500, 1300)}


class Slices:
    """`overlay` has the image's shape. Its lowest bit is the mask, and the others are the map."""

    def __init__(self, image: Upright, overlay: np.ndarray | None = None) -> None:
        self.image, self.overlay = image, overlay
        self.layers = [np.stack(image.channels, -1)] if image.in_colour else image.channels
        self.levels = [Levels.of(layer) for layer in self.layers]

    def packed(self, points: Sequence[Point], budget: int) -> tuple[dict[str, Any], list[str]]:
        """What the viewer needs, and what it lacks in words. The planes through `points` are the first to be kept."""
        image, main = self.image, self.image.axes[0]
        quality, shrink, whole = self._affordable(points[0], budget)
        wanted = ((main, index) for index in range(image.shape[main])) if whole else self._by_worth(points)
        kept: dict[int, dict[int, list[str]]] = {axis: {} for axis in image.axes}
        for number, (axis, index) in enumerate(wanted):
            if index not in kept[axis]:
                urls = self._encoded(axis, index, quality, shrink)
                if (budget := budget - sum(map(len, urls))) < 0 and not whole and number >= len(image.axes):
                    break
                kept[axis][index] = urls
        pixels = {
            "shape": image.shape,
            "spacing": image.turn.spacing.round(4).tolist(),
            "planes": [[axis, *image.plane(axis)] for axis in sorted(image.axes)],
            "whole": main if whole else None,
            "slices": kept,
            "colour": image.in_colour,
            "levels": [levels.listed() for levels in self.levels],
            "windows": [list(self._windows(*pair).items()) for pair in zip(self.layers, self.levels, strict=True)],
        }
        lacks = []
        if not whole and not image.is_flat:
            lacks.append(", ".join(f"{len(kept[a])} of {image.shape[a]} {image.plane(a)[0]}" for a in sorted(kept)))
            lacks[0] = f"only some slices are kept ({lacks[0]})"
        lacks += [f"it has {1 / shrink:.0%} of its width"] * (shrink > 1) + ["it is stored as JPEG"] * bool(quality)
        return pixels, [f"To keep the page small, {'; '.join(lacks)}."] * bool(lacks)

    def thumbnail(self, point: Point) -> str:
        axis = self.image.axes[0]
        low, high = self.image.usual_window(self.layers[0])
        shares = (_cut(self.layers[0], axis, point[axis]) - low) / (high - low)
        extent = np.delete(self.image.shape * self.image.turn.spacing, axis)[::-1]
        size = np.maximum(1, (_THUMBNAIL * extent / extent.max()).astype(int)).tolist()
        return data_url(np.asarray(Image.fromarray((255 * shares.clip(0, 1)).astype(np.uint8)).resize(size)), 75)

    def _affordable(self, point: Point, budget: int) -> tuple[int | None, float, bool]:
        """The quality, how many times smaller the slices must be, and whether a whole stack fits."""
        main, shape = self.image.axes[0], self.image.shape
        shrink = max(1.0, max(shape) / _LONGEST)
        probes = {point[main], *(shape[main] * quarter // 4 for quarter in (1, 2, 3))}

        def cost(quality: int | None) -> float:
            return sum(len(url) for index in probes for url in self._encoded(main, index, quality, shrink)) / len(
                probes
            )

        for quality in _QUALITIES:
            if (each := cost(quality)) * shape[main] <= budget and shrink == 1:
                return quality, shrink, True
        while (over := each * min(shape[main], _FEWEST) / budget) > 1 and max(shape) / shrink > _THUMBNAIL:
            shrink *= max(1.1, math.sqrt(over))
            each = cost(quality)
        return quality, shrink, False

    def _by_worth(self, points: Sequence[Point]) -> Iterator[tuple[int, int]]:
        """Through the points, beside the first, and then ever more finely throughout, most of all the main stack."""
        axes, shape = self.image.axes, self.image.shape
        beside = ((axes[0], points[0][axes[0]] + step) for step in (-1, 1, -2, 2))

        def fineness(place: tuple[int, int]) -> float:
            """How many slices there are at the coarsest even spacing that has this one."""
            axis, gap = place[0], abs(place[1] - points[0][place[0]])
            return (1 if axis == axes[0] else 3) * shape[axis] / (gap & -gap or shape[axis])

        spread = sorted(((axis, index) for axis in axes for index in range(shape[axis])), key=fineness)
        through = ((axis, point[axis]) for point in points for axis in axes)
        return ((axis, index) for axis, index in chain(through, beside, spread) if 0 <= index < shape[axis])

    def _encoded(self, axis: int, index: int, quality: int | None, shrink: float) -> list[str]:
        """One picture for each layer, and one for the overlay unless that is empty."""
        cuts = (levels.codes(_cut(layer, axis, index)) for layer, levels in zip(self.layers, self.levels, strict=True))
        urls = [data_url(_smaller(cut, shrink, Image.Resampling.BOX), quality) for cut in cuts]
        if self.overlay is not None and (marked := _cut(self.overlay, axis, index)).any():
            urls.append(data_url(_smaller(marked, shrink, Image.Resampling.NEAREST)))
        return urls

    def _windows(self, layer: np.ndarray, levels: Levels) -> dict[str, tuple[float, float]]:
        low, high = self.image.usual_window(layer)
        windows = {"Usual": (low, high), FAINT: (low, low + (high - low) / 4)}
        windows["Full range"] = (float(levels.values[0]), float(min(levels.values[-1], layer.max())))
        return windows | (_HOUNSFIELD if -3100 < low < -800 and high > 0 else {})


def _cut(values: np.ndarray, axis: int, index: int) -> np.ndarray:
    return values[(slice(None),) * axis + (index,)]


def _smaller(codes: np.ndarray, shrink: float, method: Image.Resampling) -> np.ndarray:
    if shrink == 1:
        return codes
    size = [max(1, round(length / shrink)) for length in codes.shape[1::-1]]
    return np.asarray(Image.fromarray(np.ascontiguousarray(codes)).resize(size, method))
