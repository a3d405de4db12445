"""Signals as text: one sample a line, one column a channel, and perhaps a first line of channel names."""

from itertools import islice
from pathlib import Path

import numpy as np

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Decoded, Header, UnreadableError

PROSE_NAMES = ("readme", "licen", "notes", "changes", "changelog", "sha256sums", "md5sums")
LINES_TO_LOOK_AT = 20


def holds_signal(path: Path) -> bool:
    """Tell recordings from notes. An empty or unreadable file counts as a recording, so that it is reported."""
    if path.name.lower().startswith(PROSE_NAMES):
        return False
    try:
        lines = _lines(path, LINES_TO_LOOK_AT)
    except (OSError, UnreadableError):
        return True
    return 2 * sum(map(_is_numeric, lines)) >= len(lines)


def read_header(source: Source) -> Header:
    return Header(decode(source, 1).values.shape)


def decode(source: Source, spatial_dims: int) -> Decoded:
    lines = _lines(source.files[0])
    names = lines.pop(0) if lines and not _is_numeric(lines[0]) else None
    if not lines:
        raise UnreadableError("it holds no samples")
    delimiter = next((mark for mark in ";\t," if mark in lines[0]), None)
    try:
        values = np.loadtxt(lines, delimiter=delimiter, ndmin=2).T
    except ValueError as error:
        raise UnreadableError(f"not a table of numbers: {str(error).split(';')[0]}") from error
    channel_names = [name.strip(' "') for name in names.split(delimiter)] if names else []
    return Decoded(values, channel_names=channel_names if len(channel_names) == len(values) else None)


def _lines(path: Path, limit: int | None = None) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            stripped = (line.strip() for line in file)
            return list(islice((line for line in stripped if line and not line.startswith("#")), limit))
    except UnicodeDecodeError:
        raise UnreadableError("it is not UTF-8 text") from None


def _is_numeric(line: str) -> bool:
    try:
        return bool([float(cell) for cell in line.replace(",", " ").replace(";", " ").split()])
    except ValueError:
        return False
