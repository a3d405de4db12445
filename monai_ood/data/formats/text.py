"""Signals as text or CSV: one sample a line and one column a channel."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Decoded, Header, UnreadableError
from monai_ood.data.formats.signals import Signal, checked_rate, last_files_kept, signal_of
from monai_ood.data.formats.text_layout import Layout, cells_of, first_lines, is_comment, layout_of, looks_like_samples
from monai_ood.data.formats.text_times import rate_of, seconds_on_clock

CHUNK = 2**22  # characters that are parsed at once
_PLAINLY_A_RECORDING = 32  # rows of numbers
_MOST_CHANNELS = 512
_PROSE_NAMES = ("readme", "licen", "notes", "change")
_OF_ANOTHER_TABLE = re.compile(
    r"(^|[,;\t|])\W*(image|file\w*|path|onset\w*|start\w*|duration\w*|age)\W*([,;\t|]|$)", re.I
)
_DAY = 86_400


def holds_signal(path: Path, named: bool = False) -> bool:
    """Tell recordings from notes and lists. An empty or unreadable text file counts, so that it is reported."""
    is_table = path.suffix.lower() != ".txt"
    try:
        with _text(path) as file:
            lines = [line for line in first_lines(file) if line.strip()]
    except OSError, UnreadableError:
        return not named and not path.name.lower().startswith(_PROSE_NAMES)
    rows = [line for line in lines if looks_like_samples(line) and not re.search(r"[0-9a-f]{32}", line)]
    if is_table and any(_OF_ANOTHER_TABLE.search(line) for line in lines if not is_comment(line)):
        return False
    if len(rows) >= _PLAINLY_A_RECORDING or any(len(row) > 2 * _MOST_CHANNELS for row in rows):
        return True
    if is_table:
        return named and bool(rows)
    return 2 * len(rows) >= sum(not is_comment(x) for x in lines) and not path.name.lower().startswith(_PROSE_NAMES)


def read_header(source: Source) -> Header:
    return open_signal(source).header()


def open_signal(source: Source) -> Signal:
    return _open(source.files[0])


@last_files_kept
def _open(path: Path) -> Signal:
    """Text allows no seeking, so a long file is parsed a chunk at a time into a nameless temporary file."""
    times, line_numbers = [], []
    with _text(path) as file, tempfile.SpooledTemporaryFile(CHUNK) as binary:
        layout = layout_of(first_lines(file))
        for lines, numbers in _chunks(file, layout):
            values, at = _parsed(lines, numbers, layout)
            binary.write(values.tobytes())
            if at is not None:
                times.append(at)
                line_numbers.append(np.array(numbers, np.int32))
        is_long = binary.tell() > CHUNK
        binary.seek(0)
        stored = np.memmap(binary, np.float32, "r") if is_long else np.frombuffer(binary.read(), np.float32)
    values, rate = stored.reshape(-1, len(layout.channels)).T, layout.rate
    if times:
        all_times = np.unwrap(np.concatenate(times), period=_DAY) if layout.is_clock else np.concatenate(times)
        rate = rate_of(all_times, np.concatenate(line_numbers), "s" if layout.is_clock else layout.time_unit, rate)
    if not layout.names and len(values) > max(_MOST_CHANNELS, values.shape[1]):  # a line for each channel
        return signal_of(Decoded(values.T, sampling_rate=rate and checked_rate(rate)))
    rate = None if rate is None else checked_rate(rate)
    return signal_of(Decoded(values, sampling_rate=rate, channel_names=layout.names, microvolts=layout.microvolts))


@contextmanager
def _text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise UnreadableError('it is not UTF-8 text; save it as UTF-8, or as "CSV UTF-8"') from None


def _chunks(file: TextIO, layout: Layout) -> Iterator[tuple[list[str], list[int]]]:
    """The lines with samples, and their numbers. A row of empty cells is a lost sample, unless it is at the end."""
    file.seek(0)
    number = sum(1 for _ in islice(file, layout.first_line - 1))
    empty: tuple[str, int] | None = None
    while read := file.readlines(CHUNK):
        lines, numbers = [], []
        for line in read:
            number += 1
            if not line[0].isdigit() and not line[1:2].isdigit():  # which spares most lines the rest
                if not line.strip() or is_comment(line):
                    continue
                if not line.strip(',;|" \t\n'):
                    empty = empty or (line, number)
                    continue
            if empty:
                raise UnreadableError(f"line {empty[1]:,} has no values")
            lines.append(line)
            numbers.append(number)
        if lines:
            yield lines, numbers


def _parsed(lines: list[str], numbers: list[int], layout: Layout) -> tuple[np.ndarray, np.ndarray | None]:
    """(samples, channels), and their times."""
    read = layout.channels + ([] if layout.time is None or layout.is_clock else [layout.time])
    text = "".join(lines).replace("−", "-")
    if layout.decimal_comma:
        text = text.replace(".", "'")  # beside decimal commas a point is no number's
        text = re.sub(r'"([^",]*),([^",]*)"', r"\1.\2", text) if layout.delimiter == "," else text.replace(",", ".")
    text = re.sub(r' +"', '"', text) if layout.delimiter and '"' in text else text
    kinds = np.dtype([(f"f{column}", float if column in read else "U1") for column in range(layout.columns)])
    try:
        table = np.loadtxt(text.split("\n"), kinds, None, layout.delimiter, quotechar='"', ndmin=1)
    except ValueError:
        raise UnreadableError(_fault(lines, numbers, layout, read)) from None
    with np.errstate(over="ignore"):
        values = np.stack([table[f"f{column}"] for column in layout.channels], 1).astype(np.float32)
    if not (finite := np.isfinite(values).all(1)).all():
        raise UnreadableError(f"line {numbers[finite.argmin()]:,} has NaN or an infinite value")
    if layout.time is None:
        return values, None
    if layout.is_clock:
        return values, seconds_on_clock([cells_of(line, layout.delimiter)[layout.time] for line in lines])
    return values, table[f"f{layout.time}"].copy()


def _fault(lines: list[str], numbers: list[int], layout: Layout, read: list[int]) -> str:
    """NumPy counts only the lines that it is given, and says less."""
    mark, other = (",", ".") if layout.decimal_comma else (".", ",")
    for line, number in zip(lines, numbers, strict=True):
        cells = cells_of(line, layout.delimiter)
        if len(cells) != layout.columns:
            return (
                f"the number of columns changes from {layout.columns} to {len(cells)} "
                f"in line {number:,}: '{line.strip()[:40]}'"
            )
        for cell in (cells[column] for column in read):
            if other in cell:
                return f"line {number:,} has '{cell[:40]}'; write numbers with '{mark}' alone, as in the other lines"
            try:
                float(cell.replace(mark, ".").replace("−", "-"))
            except ValueError:
                return f"line {number:,} has " + (f"'{cell[:40]}', which is not a number" if cell else "an empty cell")
    return "not a table of numbers"
