"""EDF, BDF and their + forms. edfio decodes the records of one span at a time."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Header, UnreadableError, check_bytes
from monai_ood.data.formats.signals import Signal, checked_rate, last_files_kept, long_enough, microvolts_in
from monai_ood.support.console import say

_BLOCK = 256  # bytes: the header has one for the file, and one for each channel
_KIND, _RECORDS, _DURATION, _CHANNELS = slice(192, 197), slice(236, 244), slice(244, 252), slice(252, 256)
# Each field is given for all channels in turn, so these are multiplied by their number.
_LABELS, _RANGES, _LENGTHS = (0, 16), (104, 136), (216, 224)
_ONSET = re.compile(rb"[+-][\d.]+")
_JITTER_S = 0.01


@dataclass(frozen=True)
class _File:
    path: Path
    header: bytes
    record_bytes: int
    missing: int  # records that the header promises in vain
    parts: list[range]  # of records without a break between them
    onsets: np.ndarray  # of the records, in seconds; only the first where there are no breaks

    def channels(self, first: int, stop: int) -> Any:
        with self.path.open("rb") as file:
            file.seek(len(self.header) + first * self.record_bytes)
            records = file.read((stop - first) * self.record_bytes)
        content = self.header[: _RECORDS.start] + b"%-8d" % (stop - first) + self.header[_RECORDS.stop :] + records
        return (edfio.read_bdf if _is_bdf(content) else edfio.read_edf)(content, header_encoding="latin-1").signals


def read_header(source: Source) -> Header:
    file = _open(source.files[0])
    if not file.parts:
        return Header((0, 0), volumes=0)
    if file.missing:
        say(f"Warning: {file.path}: its last record is missing, and the rest is read")
    return open_signal(source).header()


def open_signal(source: Source) -> Signal:
    file = _open(source.files[0])
    part, channels = file.parts[source.volume or 0], file.channels(0, 0)
    for channel in channels:
        try:  # edfio would return the stored numbers without a word
            _ = channel.physical_range, channel.digital_range
        except ValueError as error:
            raise UnreadableError(f"the range of its channel {channel.label} is not a number ({error})") from None
    a_record = max(channel.samples_per_data_record for channel in channels)
    return Signal(
        len(channels),
        a_record * len(part),
        partial(_span, file, part, a_record),
        checked_rate(a_record / float(file.header[_DURATION])),
        [channel.label for channel in channels],
        [microvolts_in(channel.physical_dimension) for channel in channels],
        float(file.onsets[part.start] - file.onsets[0]),
        len(file.parts),
    )


def _span(file: _File, part: range, a_record: int, start: int, stop: int) -> np.ndarray:
    """Slower channels are interpolated to the fastest one's rate, which takes one record more."""
    records = part[start // a_record : (stop - 1) // a_record + 2]
    first = start % a_record
    channels = file.channels(records.start, records.stop)
    values = np.empty((len(channels), stop - start), np.float32)
    for row, channel in zip(values, channels, strict=True):
        stored, own = channel.data, channel.samples_per_data_record
        if own == a_record:
            row[:] = stored[first : first + len(row)]
        else:
            row[:] = np.interp(np.arange(first, first + len(row)) * own / a_record, np.arange(len(stored)), stored)
    return values


@last_files_kept
def _open(path: Path) -> _File:
    size = path.stat().st_size
    with path.open("rb") as opened:
        header = bytearray(opened.read(_BLOCK).replace(b"\0", b" "))
        if len(header) < _BLOCK or not (header.startswith(b"0") or _is_bdf(header)):
            raise UnreadableError("truncated, or not an EDF or BDF file")
        count = int(header[_CHANNELS])
        check_bytes(_BLOCK * (1 + count), size)
        header += opened.read(_BLOCK * max(count, 0)).replace(b"\0", b" ")

    def field(start: int, stop: int) -> slice:
        return slice(_BLOCK + start * count, _BLOCK + stop * count)

    for numbers in (_DURATION, field(*_RANGES)):  # some exporters write them in the computer's language
        header[numbers] = header[numbers].replace(b",", b".")
    labels = np.frombuffer(bytes(header[field(*_LABELS)]), "S16")
    lengths = [(2 + _is_bdf(header)) * int(n) for n in np.frombuffer(bytes(header[field(*_LENGTHS)]), "S8")]
    notes = [index for index, label in enumerate(labels) if label[1:].strip() == b"DF Annotations"]
    onsets = np.zeros(1)
    if len(notes) == count:
        return _File(path, bytes(header), 0, 0, [], onsets)
    stated, records = int(header[_RECORDS]), (size - len(header)) // sum(lengths)
    # A recorder that is switched off loses one record, and a broken download loses more.
    check_bytes(len(header) + max(1, stated if records < stated - 1 else 0) * sum(lengths), size)
    if (duration := float(header[_DURATION])) <= 0:
        raise UnreadableError(f"it states that its records last {duration:g} s")
    parts = [range(records)]
    if header[_KIND].endswith(b"+D") and notes:
        stored = np.memmap(path, np.uint8, "r", len(header), (records, sum(lengths)))
        onsets = _onsets(stored[:, [0, *accumulate(lengths)][notes[0]] :])
        breaks = 1 + np.flatnonzero(np.abs(np.diff(onsets) - duration) > _JITTER_S)
        parts = long_enough([range(*ends) for ends in pairwise([0, *breaks, records])], 1 / duration)
    return _File(path, bytes(header), sum(lengths), max(0, stated - records), parts, onsets)


def _onsets(annotations: np.ndarray) -> np.ndarray:
    """Each record's annotations begin with its time."""
    times = [_ONSET.match(record.tobytes()) for record in np.array(annotations[:, :32])]
    if not all(times):
        raise UnreadableError(f"it may have gaps in time, and its record {times.index(None) + 1} states no time")
    return np.array([float(time[0]) for time in times if time])


def _is_bdf(header: bytes | bytearray) -> bool:
    return header.startswith(b"\xffBIOSEMI")
