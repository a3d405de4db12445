"""BrainVision, EEGLAB and FIF recordings, through MNE."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Header, UnreadableError, check_shape
from monai_ood.data.formats.signals import Signal, checked_rate, last_files_kept, long_enough

_BRAIN = ("eeg", "seeg", "ecog", "dbs")
_ELECTRIC = (*_BRAIN, "eog", "ecg", "emg")
_BREAK = re.compile(r"boundary|^New Segment|^BAD_ACQ_SKIP", re.IGNORECASE)  # a pause, a cut, or files that were joined


def read_header(source: Source) -> Header:
    path = source.files[0]
    signal = open_signal(source)
    signal.span(signal.samples - 1, signal.samples)  # which shows a truncated file
    files = [path.with_name(Path(file).name) for file in _open(path).filenames if file]
    return replace(signal.header(), data_files=tuple(file for file in files if file != path))


def open_signal(source: Source) -> Signal:
    raw = _open(source.files[0])
    kinds, rate = raw.get_channel_types(), checked_rate(raw.info["sfreq"])
    # Beside EEG, sensors of another physical quantity have no common scale.
    wanted = _ELECTRIC if set(kinds) & set(_BRAIN) else set(kinds) - {"stim"}
    rows = [row for row, kind in enumerate(kinds) if kind in wanted]
    parts = _parts(raw)
    part = parts[source.volume or 0]
    check_shape((len(rows), min(1, len(part))))
    electric = [kinds[row] in _ELECTRIC for row in rows]
    factors = np.where(electric, 1e6, 1.0)[:, None]  # MNE gives volts

    def span(start: int, stop: int) -> np.ndarray:
        return factors * raw.get_data(rows, part.start + start, part.start + stop, verbose="error")

    names, units = [raw.ch_names[row] for row in rows], [1.0 if is_electric else None for is_electric in electric]
    return Signal(len(rows), len(part), span, rate, names, units, part.start / rate, len(parts))


@last_files_kept
def _open(path: Path) -> Any:
    try:
        return mne.io.read_raw(path, verbose="error")
    except (TypeError, ValueError, RuntimeError) as error:
        if re.search("number of trials|No raw data", str(error)):
            raise UnreadableError("it holds epochs or other results, and no continuous recording") from error
        raise


def _parts(raw: Any) -> list[range]:
    rate, start, parts = raw.info["sfreq"], 0, []
    for note in raw.annotations:
        if _BREAK.search(note["description"]):
            onset = round((note["onset"] - raw.first_time) * rate)
            parts.append(range(start, onset))
            # Only a skip leaves samples, which are zeros. EEGLAB's duration is that of what was cut out.
            start = onset + round(note["duration"] * rate) * note["description"].upper().endswith("SKIP")
    return long_enough([*parts, range(start, raw.n_times)], rate)
