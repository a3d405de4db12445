"""Turning a network that was trained on windows into a detector that is calibrated on blocks."""

from dataclasses import replace

import torch

from monai_ood.data.identity import content_digest
from monai_ood.data.store import ItemStore
from monai_ood.eeg.blocks import STOP
from monai_ood.eeg.streaming import RecordingStreamer
from monai_ood.engines import OODTrainer
from monai_ood.handlers import Calibrator
from monai_ood.scores import Score, StatisticsInferer

_MOST_WINDOWS = 10_000  # that a score is fitted on


class BlockCalibrator(Calibrator):
    """Fits the score on single windows, then its p-values on whole blocks."""

    def __init__(self, inferer: StatisticsInferer, score: Score, streamer: RecordingStreamer | None = None) -> None:
        super().__init__(inferer, score)
        self.streamer = streamer or RecordingStreamer()

    def __call__(self, engine: OODTrainer) -> None:
        data, blocks = engine.dataset, engine.dataset.stores
        data.stores = blocks | {part: _single_windows(blocks[part], engine.seed) for part in ("network", "combination")}
        super().__call__(engine)
        data.stores, detector = blocks, engine.detector

        self.streamer.fit(detector, blocks["combination"].cases())
        groups = [data.cases[index].group for index in data.split.calibration]
        self.streamer.calibrate(detector, blocks["calibration"].cases(), groups)
        engine.require_finite(detector.calibration.normal())
        detector.streamer = self.streamer
        _remember_recordings(engine)


def _single_windows(blocks: ItemStore, seed: int) -> ItemStore:
    chosen = torch.randperm(len(blocks), generator=torch.Generator().manual_seed(seed))[:_MOST_WINDOWS]
    windows = ItemStore()
    for item in blocks[chosen.sort().values].split(1):
        windows.add(item)
    return windows


def _remember_recordings(engine: OODTrainer) -> None:
    """A test set holds whole recordings, so the digests of their blocks would not reveal a leak."""
    data, most_values = engine.dataset, 2**26
    ends = {(case.files or id(case.sources)): case for case in sorted(data.cases, key=lambda case: case.place[STOP])}
    wholes = [
        replace(case, place={})
        for case in ends.values()
        if case.place[STOP] * (data.preprocessing.channels or 1) <= most_values
    ]
    engine.detector.seen.add((content_digest(data.preprocessing.read(case)) for case in wholes), [])
