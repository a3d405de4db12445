"""The drawn cases and fields of a page, within its size."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from monai_ood.errors import InputError
from monai_ood.model.result import Row
from monai_ood.report.drawn import Drawn
from monai_ood.report.exhibits import Exhibit
from monai_ood.report.fields import FieldCard
from monai_ood.report.gallery import Card
from monai_ood.support.console import progress

MOST_FIELDS = 300
_ALL_BYTES, _MOST_BYTES, _FEWEST_BYTES = 42_000_000, 4_000_000, 20_000  # of the page's pixels, and of one case's
_FURTHER_SHARE = 0.5  # of a flagged case's bytes, for one that is not
_MEASURES = {
    "snr": "Signal-to-noise ratio",
    "ghost_to_signal": "Strength of a ghost",
    "coverage": "Share of the anatomy covered",
    "sharpness_lr": "Sharpness, left to right",
    "sharpness_ap": "Sharpness, front to back",
    "sharpness_si": "Sharpness, top to bottom",
}


class Review:
    """`cases`, `typical` and `fields` say what each entry is, and give its place in `pixels`."""

    def __init__(
        self, ranking: Sequence[Row], cards: Sequence[Card], typical: Sequence[Card], fields: Sequence[FieldCard]
    ) -> None:
        self._ranks = {row["path"]: rank for rank, row in enumerate(ranking, start=1)}
        flagged = {row["path"] for row in ranking if is_flagged(row)}
        cards = sorted((card for card in cards if card.name in self._ranks), key=lambda card: self._ranks[card.name])
        suiting, fields = {card.likeness for card in cards}, fields[:MOST_FIELDS]
        typical = [own for place, own in enumerate(typical) if own.likeness in suiting or not place]
        typical = typical if cards and len(ranking) > 1 else []
        once = list({card.name: card for card in (*cards, *typical)}.values())  # a typical case may be a further rank
        shares = [1 if card.name in flagged else _FURTHER_SHARE for card in once] + [1] * len(fields)
        drawn = _within_budget([card.exhibit for card in once] + [field.exhibit for field in fields], shares)
        self.pixels = [own.pixels for own in drawn]
        entries = [vars(own) | {"pixels": own.pixels and place} for place, own in enumerate(drawn)]
        named = {card.name: entry for card, entry in zip(once, entries, strict=False)}
        places = {own.likeness: place for place, own in enumerate(typical)}
        self.cases: list[dict[str, Any]] = [
            named[own.name] | self._about(own) | {"typical": places.get(own.likeness, 0)} for own in cards
        ]
        self.typical: list[dict[str, Any]] = [
            {"pixels": named[card.name]["pixels"], "name": card.name} for card in typical
        ]
        self.fields = [own | self._about_field(field) for own, field in zip(entries[len(once) :], fields, strict=True)]

    def _about(self, card: Card) -> dict[str, Any]:
        quality = [[_MEASURES.get(name, name.replace("_", " ")), *measure] for name, measure in card.quality.items()]
        return {"rank": self._ranks[card.name], "explanation": card.explanation, "quality": quality}

    def _about_field(self, field: FieldCard) -> dict[str, Any]:
        boxes = [[self._ranks.get(box.name), *box[1:]] for box in field.boxes]
        return {"explanation": field.explanation, "boxes": boxes}


def is_flagged(row: Mapping[str, Any]) -> bool:
    return bool(row.get("is_ood") or row.get("suspect"))


def _within_budget(exhibits: Sequence[Exhibit], shares: Sequence[float]) -> list[Drawn]:
    """What one leaves unused goes to those after it."""
    drawn, left = [], _ALL_BYTES
    for place, exhibit in enumerate(progress(exhibits, "Drawing", "case")):
        budget = round(left * shares[place] / sum(shares[place:]))
        try:
            drawn.append(exhibit(max(_FEWEST_BYTES, min(round(_MOST_BYTES * shares[place]), budget))))
        except InputError:  # its score stands. The cause could name the file
            drawn.append(Drawn(notes=["Its file could not be read again for its picture."]))
        left -= len(json.dumps(vars(drawn[-1])))
    return drawn
