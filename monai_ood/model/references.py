"""What one network's score is fitted on, measured once however often subjects are left out of it."""

from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from monai_ood.data.splitting import Fold
from monai_ood.data.store import Piece
from monai_ood.data.training_set import TrainingSet
from monai_ood.model.detector import Detector
from monai_ood.model.measuring import joined, measure_all, rows_of, with_measures
from monai_ood.scores import Reference, Statistics
from monai_ood.scores.reference import Change, Measure

_MOST_PIECES = 10_000  # of each part, that a score is fitted on
_MOST_MEASURED = 1000  # of each part, that set the normal range of a measure
_NEGATIVES_SHARE = 4  # where half of all cases are held out, one in this many is corrupted


class _Part(NamedTuple):
    """Hashable, so that what was measured on it can be looked up."""

    pieces: tuple[Piece, ...]

    def at_most(self, most: int) -> _Part:
        return _Part(self.pieces[:: -(-len(self.pieces) // most)])

    def kept(self, left_out: Collection[int]) -> Tensor:
        """Nothing is left out of a part that would be left with fewer than two."""
        kept = torch.tensor([piece.case not in left_out for piece in self.pieces])
        return kept if kept.sum() >= 2 else torch.ones_like(kept)


class References:
    def __init__(self, detector: Detector, data: TrainingSet, fold: Fold, corrupt: Change) -> None:
        self.detector, self.data, self.corrupt = detector, data, corrupt
        parts = (_Part(tuple(detector.aggregation.pieces(data.store, cases))) for cases in fold)
        self.training, self.held_out = (part.at_most(_MOST_PIECES) for part in parts)
        self.measure = partial(detector.statistics, network=detector.network)
        self._over, self._negatives = cache(self._measured), cache(self._of_negatives)

    def without(self, cases: Collection[int] = ()) -> Reference:
        def over(part: _Part, measure: Measure) -> Statistics:
            return rows_of(self._over(part, measure), part.kept(cases))

        def measures_of_all() -> Statistics:
            parts = (self.training, self.held_out) if self.data.preprocessing.measures else ()
            return joined([over(part.at_most(_MOST_MEASURED), _nothing) for part in parts] or [{}])

        labels = self.data.labels([piece.case for piece in self.training.pieces])[self.training.kept(cases)]
        parts = (partial(over, self.training), partial(over, self.held_out))
        return Reference(*parts, self.measure, self._negatives, labels, measures_of_all)

    def statistics_of(self, cases: Sequence[int]) -> Statistics | None:
        """Of whole cases, if all of them are among the held-out pieces."""
        rows = {piece: row for row, piece in enumerate(self.held_out.pieces)}
        wanted = [rows.get(self.data.store.whole(case)) for case in cases]
        return None if None in wanted else rows_of(self._over(self.held_out, self.measure), torch.tensor(wanted))

    def _of_negatives(self) -> Statistics:
        few = _Part(self.held_out.pieces[:: 1 if self.data.split.calibration else _NEGATIVES_SHARE])
        return self._measured(few, lambda images: self.measure(self.corrupt(images)))

    def _measured(self, part: _Part, measure: Measure) -> Statistics:
        of_items = partial(with_measures, self.data.preprocessing, measure)
        return measure_all(of_items, map(self.data.store.piece, part.pieces), self.detector.device)


def _nothing(images: Tensor) -> Statistics:
    return {}
