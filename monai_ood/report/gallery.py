"""Choosing the cases to draw while results stream past."""

from bisect import insort
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from monai_ood.data.task import NORMAL, kind_of
from monai_ood.model.result import Quality, Result
from monai_ood.report.exhibits import Exhibit, exhibit
from monai_ood.transforms import Preprocessing

MOST_DRAWN, FURTHER = 1000, 12  # flagged cases, and ranks after them
_MOST_TYPICAL = 8


@dataclass
class Card:
    """A drawn case. `likeness` says which typical case suits it: its class of cell, or its site."""

    name: str
    exhibit: Exhibit
    explanation: str | None
    quality: dict[str, Quality]
    likeness: str

    @classmethod
    def of(cls, name: str, result: Result, preprocessing: Preprocessing, later: bool = False) -> Card:
        """With `later` its map is not made until it is drawn, and the result stays in memory meanwhile."""
        if later:
            shown: Exhibit = partial(_drawn_late, preprocessing, replace(result))  # without a map that it has cached
        else:
            shown = exhibit(preprocessing, result)
        return cls(name, shown, result.explanation, result.quality, _likeness(result))


def oddest_first(row: Any) -> tuple[float, float]:
    """The key that ranks rows by p-value, and ties by score."""
    return row["p_value"] or 0, -row["score"]


class Gallery:
    """Keeps the flagged cases and a few more, or else the `shown` oddest, and typical ones to compare them with."""

    def __init__(self, preprocessing: Preprocessing, shown: int | None = None) -> None:
        self.preprocessing, self.shown = preprocessing, shown
        self._oddest: dict[bool, list[tuple[tuple[float, float], Card]]] = {True: [], False: []}
        self._typical: dict[str, tuple[tuple[bool, float], Card]] = {}

    def consider(self, result: Result, name: str) -> None:
        if result.score is None or result.p_value is None:
            return
        # A recording with events that are too few to flag it must be looked at all the same.
        urgent = bool(result.is_ood or result.parts.get("events")) or self.shown is not None
        kept, key = self._oddest[urgent], oddest_first(vars(result))
        room = FURTHER if not urgent else MOST_DRAWN if self.shown is None else self.shown
        if len(kept) < room or (kept and key < kept[-1][0]):
            insort(kept, (key, Card.of(name, result, self.preprocessing, not urgent)), key=lambda entry: entry[0])
            del kept[room:]
        distance, likeness = (kind_of(result.case) != NORMAL, abs(result.p_value - 0.5)), _likeness(result)
        best = self._typical.get(likeness)
        if not result.is_ood and (distance < best[0] if best else len(self._typical) < _MOST_TYPICAL):
            self._typical[likeness] = distance, Card.of(name, result, self.preprocessing, later=True)

    def cards(self) -> list[Card]:
        urgent, further = self._oddest[True], self._oddest[False]
        return [card for _, card in (urgent if len(urgent) == MOST_DRAWN else urgent + further)]

    def typical(self) -> list[Card]:
        """The most typical first."""
        return [card for _, card in sorted(self._typical.values(), key=lambda entry: entry[0])]


def _likeness(result: Result) -> str:
    return result.parts.get("nearest_class") or result.case.group or ""


def _drawn_late(preprocessing: Preprocessing, result: Result, budget: int) -> Any:
    return exhibit(preprocessing, replace(result))(budget)  # a copy, so that one full-size map is in memory at a time
