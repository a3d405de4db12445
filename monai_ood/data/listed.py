"""The cases that the rows of a table stand for."""

from dataclasses import replace
from pathlib import Path

from monai_ood.data.case import Case, Found, failed_case, with_suffix
from monai_ood.data.files import cases_at
from monai_ood.data.keys import behind_pseudonyms
from monai_ood.data.tables import Row, read_rows

NOT_GIVEN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
# A column that picks one of the cases at a path by the end of its name, such as `volume=2`, and its value for no end.
CASE_IN_FILE, THE_FOLDERS_OWN = "case_in_file", "."


def cases_in_table(table: Path, signals: bool, section: str) -> Found:
    found, folder = Found(), table.parent
    subject_source = "the data list's subjects" if table.suffix.lower() == ".json" else "the CSV's subject column"
    spellings: dict[tuple[str, ...], str] = {}

    def as_first_spelled(column: str, cell: str | None) -> str | None:
        """`GE` and `ge` are one scanner, and `S01` and `s01` one subject. A space may be of any kind."""
        return spellings.setdefault((column, *cell.casefold().split()), cell) if cell else None

    for row in behind_pseudonyms(read_rows(table, section), table):
        subject, mask = as_first_spelled("subject", _given(row, "subject")), _given(row, "mask")
        in_row = _cases_in_row(row, table, folder, signals)
        found.add(replace(in_row, cases=[]))
        found.cases += [
            replace(
                case,
                subject=subject or case.subject,
                subject_source=subject_source if subject else case.subject_source,
                label=as_first_spelled("class", row.columns.get("class")),
                group=as_first_spelled("group", row.columns.get("group")),
                columns=row.columns,
                mask=_resolve(mask, folder) if mask else None,
            )
            for case in in_row.cases
        ]
    return found


def _given(row: Row, column: str) -> str | None:
    cell = row.columns.get(column, "")
    return None if cell.lower() in NOT_GIVEN else cell


def _resolve(cell: str, folder: Path) -> Path:
    return folder / cell.replace("\\", "/")


def _cases_in_row(row: Row, table: Path, folder: Path, signals: bool) -> Found:
    if row.fault or not all(row.images):
        return Found([failed_case(with_suffix(str(table), row.place), row.fault or "an image cell is empty")])
    paths = [_resolve(cell, folder) for cell in row.images]
    channels = [cases_at(path, signals) for path in paths]
    for path, channel in zip(paths, channels, strict=True):
        if not channel.cases:
            cause = channel.notes.pop(0).removeprefix(f"{path}: ") if channel.notes else "the folder holds no cases"
            channel.cases.append(failed_case(str(path), cause))
    if len(channels) > 1:
        case = stacked(paths, [channel.cases for channel in channels])
        return Found([case], sum(channel.passed_over for channel in channels))
    first = channels[0].cases[0]
    if row.modalities > 1 and first.sources and first.sources[0].volume is not None and paths[0].is_file():
        return Found([_volumes_as_channels(paths[0], channels[0].cases, row.modalities)])
    if wanted := row.columns.get(CASE_IN_FILE):
        channels[0].cases = _picked(paths[0], channels[0].cases, wanted)
    return channels[0]


def _picked(path: Path, cases: list[Case], wanted: str) -> list[Case]:
    name = str(path) if wanted == THE_FOLDERS_OWN else with_suffix(str(path), wanted)
    if len(cases) == 1:  # a series that was one of several may have its folder to itself
        return cases
    return [case for case in cases if case.name == name] or [failed_case(name, f"{path} holds no such case")]


def stacked(paths: list[Path], channels: list[list[Case]]) -> Case:
    """One case with a channel from each path."""
    name = str(paths[0])
    files = tuple(file for cases in channels for case in cases[:1] for file in case.files)
    for path, cases in zip(paths, channels, strict=True):
        if len(cases) != 1:
            return failed_case(name, f"the channel {path} holds {len(cases)} cases, and must hold one", files)
        if cases[0].error:
            return Case(name, files, error=cases[0].error)
    return replace(channels[0][0], files=files, sources=tuple(cases[0].sources[0] for cases in channels))


def _volumes_as_channels(path: Path, volumes: list[Case], modalities: int) -> Case:
    first = volumes[0]
    if len(volumes) != modalities:
        cause = f"it has {len(volumes)} volumes, and the data list names {modalities} modalities"
        return failed_case(str(path), cause, first.files)
    return replace(first, name=str(path), sources=(replace(first.sources[0], volume=None),))
