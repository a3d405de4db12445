"""What the first lines of a text or CSV signal say: where its samples begin, and what each column holds."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from monai_ood.data.formats.common import UnreadableError
from monai_ood.data.formats.signals import microvolts_in

_ROWS_TO_SEE, _MOST_LINES = 100, 5000
_FEWEST_ROWS = 16  # that tell what a column holds
_MISSING = r"#[A-Z/0]+[!?]?|[-+]?(?i:nan?|n/a|null|none|inf)"
_COMMENT = re.compile(r"\s*\"?(%|//|#(?!(N/A|NV|[A-Z/0]+[!?])([\s,;|\"]|$)))")  # #N/A and #DIV/0! are cells
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+−]?\d+)?")
_CLOCK = re.compile(r"\d:\d\d")
_TIME = re.compile(r"t|(\w+[ _])?time\w*( .*)?|date.?time|zeit|s|secs?|seconds?|ms|milliseconds?", re.I)
_COUNTER = re.compile(r"index|idx|n|nr\.?|no\.?|#|id|row|counter|samples?([ _]?(index|number|no\.?))?|unnamed: 0", re.I)
_REMARK = re.compile(r"(label|class|subject|patient|trial|condition|stage|note|comment|annotation|date)s?", re.I)
_UNIT = re.compile(r"(.*?)\s*[(\[](.*)[)\]]|(.+)[ _]([uµμmn]V|ms|us|s|sec)")
_UNIT_ALONE = re.compile(r"\D{0,11}")
_ELECTRODE = re.compile(r"(?<![A-Za-z])(Fp|AF|F[CT]?|CP?|TP?|PO?|O)(z|\d\d?)\b", re.I)
_LABEL = re.compile(r"[^=:]*\d[^=:]*|[A-Z][^a-z=:]*z?|\w{1,2}z")
_RATE = re.compile(r"(sampl\w*[ _]?(rate|freq\w*)|\bfs\b|\bs(rate|freq)\b)\D{0,12}(\d+(?:[.,]\d+)?) ?(k?)", re.I)


@dataclass(frozen=True)
class Layout:
    first_line: int  # of the samples, from 1
    delimiter: str | None  # None for any white space
    decimal_comma: bool
    columns: int
    channels: list[int]  # their columns
    names: list[str] | None
    microvolts: list[float | None]
    time: int | None  # its column
    time_unit: str
    is_clock: bool  # times are like 10:00:00.010
    rate: float | None  # as a line above the samples states it


def first_lines(lines: Iterable[str]) -> list[str]:
    head: list[str] = []
    rows = 0
    for line in lines:
        head.append(line)
        rows += looks_like_samples(line)
        if rows == _ROWS_TO_SEE or len(head) == _MOST_LINES:
            break
    return head


def looks_like_samples(line: str) -> bool:
    start = line[:80]
    return sum(map(str.isdigit, start)) > sum(map(str.isalpha, start)) and not is_comment(line)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def cells_of(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        line, delimiter = " ".join(line.split()), " "
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def layout_of(head: list[str]) -> Layout:
    """`head` is what `first_lines` gives."""
    body = [line for line in head if looks_like_samples(line)] or [line for line in head if line.strip()][1:]
    if not body:
        raise UnreadableError("it holds no samples")
    body = body[-max(_FEWEST_ROWS, len(body) // 2) :]  # titles hold numbers too
    delimiter = _delimiter(body, head)
    rows = [cells_of(line, delimiter) for line in head]
    first = _first_row(head, rows, [cells_of(line, delimiter) for line in body])
    columns = len(rows[first])
    samples = [row for line, row in zip(head[first:], rows[first:], strict=True) if _has_values(line, row, columns)]
    if len(samples) > 1 and _numbers_its_columns(samples[0], samples[1]):
        first, samples = first + 1, samples[1:]
    cells = [[row[column] for row in samples] for column in range(columns)]
    titles, units = _header(head[:first], delimiter, cells)
    times, channels = _roles(cells, titles)
    if titles and any(titles[column].startswith("EXG Channel") for column in channels):  # OpenBCI adds other sensors
        channels = [column for column in channels if titles[column].startswith("EXG Channel")]
    if not channels:
        raise UnreadableError("none of its columns holds a signal")
    time = min(times, key=lambda column: bool(_CLOCK.search(cells[column][0])), default=None)
    stated = next(filter(None, map(_RATE.search, head[:first])), None)
    return Layout(
        first + 1,
        delimiter,
        _has_decimal_comma([cell for column in {*channels, *times} for cell in cells[column]]),
        columns,
        channels,
        [titles[column] for column in channels] if titles else None,
        [microvolts_in(units[column]) for column in channels],
        time,
        "" if time is None else units[time] or (titles[time] if titles else ""),
        time is not None and bool(_CLOCK.search(cells[time][0])),
        stated and float(stated[4].replace(",", ".")) * (1000 if stated[5] else 1),
    )


def _delimiter(body: list[str], head: list[str]) -> str | None:
    unquoted = [re.sub(r'"[^"]*"', "0", line).strip("\r\n ") for line in body]
    for mark in ";\t|":
        if 2 * sum(mark in line for line in unquoted) > len(body):
            # Tabs that only pad or end the lines part nothing.
            return None if mark == "\t" and len({line.count(mark) for line in unquoted}) > 1 else mark
    with_comma = [line for line in unquoted if "," in line]
    if not with_comma or all(re.fullmatch(r"([-+−]?\d+(,\d+)?([eE][-+]?\d+)?( +|$)){2,}", x) for x in with_comma):
        return None
    return "," if _commas_part_columns(with_comma, len(body), head) else None


def _commas_part_columns(lines: list[str], rows: int, head: list[str]) -> bool:
    """-14,71 is one number or two."""
    if not all(re.fullmatch(r"[-+−]?\d+,\d+([eE][-+]?\d+)?(,[-+−]?\d+,\d+)*", line) for line in lines):
        return True
    columns = lines[-1].count(",") + 1
    above = [line.strip("#% \r\n") for line in head if line.strip() and not looks_like_samples(line)]
    if above and above[-1].count(",") + 1 == columns:
        return True
    is_named = len(above) == 1 and len(above[0].split()) == 1 and "," not in above[0]
    is_fraction = len(lines) < rows or any(re.search(r",0\d|^-0,|e", line, re.I) for line in lines)
    if columns == 2 and (is_named or is_fraction):
        return False
    if not is_fraction and any(re.search(r"(^|,)\d{1,9},\d+,", line) for line in lines) and _never_signed(lines):
        return True
    raise UnreadableError(
        f"its commas are ambiguous: '{lines[-1][:40]}' may be {columns} whole numbers, or have decimal commas. "
        "Name the channels in a first line, or save it with decimal points"
    )


def _never_signed(lines: list[str]) -> bool:
    """Counts of a converter, all of one size: the whole and the fractional part of a number would differ."""
    means = np.mean([[abs(int(cell)) for cell in row] for row in _commonest([x.split(",") for x in lines])], 0)
    return not any("-" in line for line in lines) and bool(means.min() > 100)


def _commonest(rows: list[list[str]]) -> list[list[str]]:
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    return [row for row in rows if len(row) == usual]


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or re.fullmatch(_MISSING, cell))


def _has_values(line: str, row: list[str], columns: int) -> bool:
    return len(row) == columns and any(row) and not is_comment(line)


def _first_row(head: list[str], rows: list[list[str]], body: list[list[str]]) -> int:
    """The first with as many numbers as the later rows; or a faulty one just above it, which is not to be lost."""
    body = _commonest(body)
    counts = [0 if is_comment(line) else sum(map(_is_value, row)) for line, row in zip(head, rows, strict=True)]
    usual = max(sum(map(_is_value, row)) for row in body)
    if not usual:
        raise UnreadableError(f"not a table of numbers: it has lines like '{' '.join(body[0])[:40]}'")
    first = next(index for index, count in enumerate(counts) if count >= usual)
    while first and _is_value(rows[first - 1][0]) + counts[first - 1] > max(1, usual / 2):
        first -= 1
    return first


def _numbers_its_columns(row: list[str], following: list[str]) -> bool:
    """As pandas writes a table without names: 0,1,2, or ,0,1,2 with its index."""
    cells = row[not row[0] :]
    counted = cells in ([str(start + n) for n in range(len(cells))] for start in (0, 1))
    return counted and (not row[0] or len(row) > 2 or (len(row) == 2 and not "".join(following).isdigit()))


def _header(lines: list[str], delimiter: str | None, columns: list[list[str]]) -> tuple[list[str] | None, list[str]]:
    """Each column's name, if there are names, and its unit."""
    units = [""] * len(columns)
    for line in reversed(lines):
        cells = _one_for_each_column(line.lstrip("#%/ ") if is_comment(line) else line, delimiter, columns)
        if cells is None:
            continue
        bare = [cell.strip("()[]") for cell in cells]
        if any(map(microvolts_in, bare)) and all(_UNIT_ALONE.fullmatch(cell) for cell in bare):
            units = bare
        elif _are_names(cells, is_comment(line)):
            names, own_units = zip(*map(_name_and_unit, cells), strict=True)
            return list(names), [own or below for own, below in zip(own_units, units, strict=True)]
    return None, units


def _one_for_each_column(line: str, delimiter: str | None, columns: list[list[str]]) -> list[str] | None:
    """A header need not have the delimiter of the rows: NumPy writes whatever it is given."""
    readings = [cells_of(line, mark) for mark in (delimiter, ",", "\t", ";", None)]
    readings.append(re.findall(r"(?:EEG )?\S+(?: [(\[]\S+[)\]])?", line))
    if delimiter is None:
        readings.append(re.split(r"\s{2,}", line.strip()))
    if not any(columns[-1]):  # the rows end with a delimiter
        readings.insert(0, [*readings[0], ""])
    elif readings[0][-1:] == [""]:  # only the header does
        readings.insert(0, readings[0][:-1])
    if _is_ramp(columns[0]):  # R gives its row numbers no title
        readings.append(["", *readings[0]])
    cells = next((cells for cells in readings if len(cells) == len(columns)), None)
    if cells is None and len(_ELECTRODE.findall(line)) > 1:
        raise UnreadableError(f"it has {len(columns)} columns, which do not match the names in '{line.strip()[:60]}'")
    return cells


def _name_and_unit(title: str) -> tuple[str, str]:
    found = _UNIT.fullmatch(title)
    return (found[1] or found[3] or "", found[2] or found[4] or "") if found else (title, "")


def _are_names(cells: list[str], in_comment: bool) -> bool:
    """A remark may have as many words as the table has columns, and a title may be padded with empty cells."""
    if all(_is_value(cell) or not cell.strip("-=") for cell in cells) or 2 * sum(map(bool, cells)) < len(cells):
        return False
    if _RATE.search(" ".join(cells)):
        return False
    return not in_comment or all(_LABEL.fullmatch(cell) or _TIME.fullmatch(cell.split("(")[0]) for cell in cells)


def _roles(cells: list[list[str]], titles: Sequence[str] | None) -> tuple[list[int], list[int]]:
    """The columns of times, and those of channels."""
    times, channels = [], []
    for column, values in enumerate(cells):
        title = titles[column] if titles else ""
        is_text = not any(_is_value(cell) or re.search(r"\d", cell) for cell in values)
        if is_text or _REMARK.fullmatch(title):
            continue
        if len(cells) == 1:
            channels.append(column)
        elif _TIME.fullmatch(title) or _CLOCK.search(values[0]) or (column < 2 and _is_ramp(values) and not channels):
            times += [] if _COUNTER.fullmatch(title) else [column]
        elif not _COUNTER.fullmatch(title) and (title or not titles):
            channels.append(column)
    return times, channels


def _is_ramp(cells: list[str]) -> bool:
    """No signal rises at one pace, and times and counters do."""
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:
        return False
    return len(cells) >= _FEWEST_ROWS and bool((np.abs(steps - steps.mean()) < 0.5 * steps.mean()).all())


def _has_decimal_comma(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    marked = [cell for cell in numbers if "," in cell or "." in cell]
    plain = [cell for cell in numbers if cell.lstrip("-").isdigit()]
    grouped = all(re.fullmatch(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in marked)
    if marked and grouped and plain and all(len(cell.lstrip("-")) < 4 for cell in plain):
        raise UnreadableError(
            f"'{marked[0]}' is ambiguous, as the other values are whole numbers; save it without thousands separators"
        )
    return 2 * sum("." not in cell for cell in marked) > len(marked)
