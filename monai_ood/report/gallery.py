"""Choosing the cases to draw while results stream past, and drawing them."""

import base64
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monai_ood.data.case import START, STOP, Case
from monai_ood.errors import InputError
from monai_ood.model.result import Result
from monai_ood.report.colours import common_scales
from monai_ood.report.drawing import draw_sheet, encoded
from monai_ood.report.views import View, cut_views, signal_view, stretch_of

SHOWN = 12
Restore = Callable[[Case], tuple[np.ndarray, np.ndarray]]


@dataclass
class Card:
    name: str
    result: Result
    rank: int | None  # None for the typical case
    picture: str = ""  # a data URL; empty where the file can no longer be read
    findings: int = 0


def oddest_first(row: Any) -> tuple[float, float]:
    """The key that ranks rows by p-value, and ties by score."""
    return row["p_value"] or 0, -row["score"]


def views_of(result: Result, restore: Restore) -> list[View]:
    if result.map is not None and result.map.ndim == 1:
        return [_signal_view(result, result.map, restore)]
    return cut_views(_layers(result, *restore(result.case)), result.affine)


def _signal_view(result: Result, anomaly: np.ndarray, restore: Restore) -> View:
    """Only the stretch that is drawn is read: a recording may not fit into memory."""
    place = result.case.place  # where the case is one block of a recording
    stretch = stretch_of(anomaly, place.get(START, 0), place.get(STOP, len(anomaly)))
    part = replace(result.case, place={START: stretch.start, STOP: stretch.stop})
    layers = _layers(result, *restore(part))
    whole = {name: values[:, stretch] for name, values in layers.items() if values.shape[1] == len(anomaly)}
    return signal_view(layers | whole, anomaly, stretch.start)


def _layers(result: Result, image: np.ndarray, restored: np.ndarray) -> dict[str, np.ndarray]:
    layers = {"image": image}
    if not np.array_equal(image, restored):  # some methods restore nothing
        layers["restored"] = restored
    for name, values in (("map", result.map), ("mask", result.mask)):
        if values is not None:
            layers[name] = values[None]
    return layers


class Gallery:
    """Keeps the oddest cases, and for comparison the most typical one."""

    def __init__(self, shown: int = SHOWN) -> None:
        self.shown = shown
        self._oddest: list[tuple[tuple[float, float], str, Result]] = []
        self._typical: tuple[float, str, Result] | None = None

    def consider(self, result: Result, name: str) -> None:
        if result.score is None or result.p_value is None:
            return
        # A copy, because the original may have cached a map of the input's full size.
        insort(self._oddest, (oddest_first(vars(result)), name, replace(result)), key=lambda entry: entry[0])
        if len(self._oddest) > self.shown > 0:
            _, name, result = self._oddest.pop()
            distance = abs((result.p_value or 0) - 0.5)
            if not result.is_ood and (self._typical is None or distance < self._typical[0]):
                self._typical = (distance, name, result)
        del self._oddest[self.shown :]

    def cards(self) -> list[Card]:
        cards = [Card(name, result, rank) for rank, (_, name, result) in enumerate(self._oddest, start=1)]
        return cards + ([Card(*self._typical[1:], None)] if self._typical else [])


def illustrated(cards: list[Card], restore: Restore, threshold: float | None) -> list[Card]:
    """The cards with their pictures, all on the scales of `threshold` and of one grey window."""
    drawn = []
    for card in cards:
        result = replace(card.result)  # so that one full-size map is in memory at a time
        try:
            drawn.append((card, views_of(result, restore)))
        except InputError:
            continue  # the file has changed since it was scored; its score stands
        card.findings = len(result.findings) if result.mask is not None and result.mask.any() else 0
    if drawn:
        scales = common_scales((views for _, views in drawn), threshold)
        for card, views in drawn:
            jpeg = encoded(draw_sheet(views, scales), "JPEG")
            card.picture = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return cards
