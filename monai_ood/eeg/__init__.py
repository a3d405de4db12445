"""EEG and other signals: recordings of any length, scored window by window."""

from monai_ood.eeg import exhibits  # noqa: F401 - it tells the report how to draw recordings
from monai_ood.eeg.aggregation import StrongestBlock
from monai_ood.eeg.events import Event, RecordingResult
from monai_ood.eeg.handlers import EventWriter, GivenRate
from monai_ood.eeg.mixture import Mixture
from monai_ood.eeg.negatives import LocalSignalCorruption, SignalAugmentation, SignalCorruption
from monai_ood.eeg.statistics import SignalStatistics
from monai_ood.eeg.windows import SignalWindows

__all__ = [
    "Event",
    "EventWriter",
    "GivenRate",
    "LocalSignalCorruption",
    "Mixture",
    "RecordingResult",
    "SignalAugmentation",
    "SignalCorruption",
    "SignalStatistics",
    "SignalWindows",
    "StrongestBlock",
]
