"""Which cases come from one subject, where no table or DICOM header has said so."""

import os
import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from statistics import median

from monai_ood.data.case import Case

BIDS_SUBJECT = re.compile(r"(?:^|[/\\])(sub-[A-Za-z0-9]+(?=_)|sub-[A-Za-z]*\d[A-Za-z0-9]*(?=[./\\]))")
_WORDS = "sub|subj|subject|pat|patient|participant|case|id|pid|pt|volunteer"
_NOT_PEOPLE = r"(?!site|centre|center|class|label|batch|fold|part|set|scanner|group|run|shard|chunk|(19|20)\d\d)"
# An ID has a word for a subject, or letters and then three digits or more.
SUBJECT_FOLDER = re.compile(rf"({_WORDS}|p)[-_ ]?\d+|{_NOT_PEOPLE}[a-z][a-z_-]*\d{{3,}}", re.IGNORECASE)
_WORDED_NAME = re.compile(rf"(?:^|[-_ ])((?:{_WORDS})[-_ ]?\d+)(?=[-_ .])|^(p\d+)(?=[-_ ])", re.IGNORECASE)
_SLICE_NAME = re.compile(r"(.*\d.*?)[-_ ]?(?:slice|frame)[-_ ]?\d+", re.IGNORECASE)
_NUMBERED_NAME = re.compile(rf"{_NOT_PEOPLE}(.*\d{{3}}[a-z]?)[-_ ](?:[sz]?\d{{1,3}}|left|right)", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(19|20)\d\d-?[01]\d-?[0-3]\d$")
_MOST_A_NAME = 300  # files; more are a collection with a number in its name
HANDFUL = 10
LARGE_FOLDER = 50
UNKNOWN = "one case a subject"


def with_subjects(cases: list[Case]) -> list[Case]:
    cases = list(cases)
    for source, rule in (
        ("BIDS names", _bids_subjects),
        ("one folder a subject", _folder_subjects),
        ("the IDs in file names", _named_subjects),
        ("one 4D image a subject", _4d_subjects),
        ("one recording a subject", _recording_subjects),
    ):
        unknown = [index for index, case in enumerate(cases) if case.subject is None]
        for index, subject in zip(unknown, rule([cases[index] for index in unknown]), strict=True):
            if subject:
                cases[index] = replace(cases[index], subject=subject, subject_source=source)
    return cases


def subject_source(cases: list[Case]) -> str:
    """The ways in which the usable cases' subjects are known, the commonest first."""
    sources = Counter(
        (case.subject_source or "the subjects given") if case.subject else UNKNOWN
        for case in cases
        if not case.skipped and not case.error
    )
    return ", then ".join(source for source, _ in sources.most_common()) or UNKNOWN


def _bids_subjects(cases: list[Case]) -> list[str | None]:
    names = (BIDS_SUBJECT.findall(str(case.files[0])) if case.files else [] for case in cases)
    return [found[-1] if found else None for found in names]


def _named_subjects(cases: list[Case]) -> list[str | None]:
    """As in patient01_slice03.png or TCGA_DU_5855_12.png."""
    names = [_id_in(case.files[0].name) if _has_own_name(case) else (None, False) for case in cases]
    counts = Counter(name for name, _ in names)
    return [name if sure or counts[name] <= _MOST_A_NAME else None for name, sure in names]


def _has_own_name(case: Case) -> bool:
    """A file, or a header with its data; not the slices of a series."""
    return len(case.files) == 1 or (len(case.files) == 2 and case.files[0].stem == case.files[1].stem)


def _id_in(file_name: str) -> tuple[str | None, bool]:
    """The ID, and whether a word says that it is one."""
    stem = re.sub(r"(\.[A-Za-z]\w*)+$", "", file_name)
    if worded := _WORDED_NAME.search(file_name):
        return worded[1] or worded[2], True
    if sliced := _SLICE_NAME.fullmatch(stem):
        return sliced[1], True
    numbered = _NUMBERED_NAME.fullmatch(stem)
    return numbered[2] if numbered and not _DATE.search(numbered[2]) else None, False


def _4d_subjects(cases: list[Case]) -> list[str | None]:
    return [case.name.rpartition("#volume=")[0] or None for case in cases]


def _recording_subjects(cases: list[Case]) -> list[str | None]:
    return [case.name.rpartition("#part=")[0] or None for case in cases]


def _folder_subjects(cases: list[Case]) -> list[str | None]:
    """The folders at the highest level that looks like subjects, and not like classes or sites."""
    parents = [str(case.files[0]).rpartition(os.sep)[0] if case.files else None for case in cases]
    counts = Counter(parent for parent in parents if parent is not None)
    parts = {parent: tuple(os.path.abspath(parent).split(os.sep)) for parent in counts}  # noqa: PTH100, PTH206
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*parts.values(), strict=False))))
    labels = {case.label for case in cases}
    for depth in range(shared + 1, max(map(len, parts.values()), default=0) + 1):
        sizes: Counter[tuple[str, ...]] = Counter()
        for parent, folder in parts.items():
            if len(folder) >= depth:
                sizes[folder[:depth]] += counts[parent]
        names = Counter(folder[-1] for folder in sizes)
        if not labels.issuperset(names) and _look_like_subjects(sizes):
            # The bare name is what a CSV would call the subject; sites that reuse names need the longer one.
            subjects = {f: f[-1] if names[f[-1]] == 1 else "/".join(f[shared:]) for f in sizes}
            return [None if parent is None else subjects.get(parts[parent][:depth]) for parent in parents]
    return [None] * len(cases)


def _look_like_subjects(sizes: Counter[tuple[str, ...]]) -> bool:
    names = [folder[-1] for folder in sizes]
    if all(SUBJECT_FOLDER.fullmatch(name) for name in names):
        return True
    large_and_named_in_words = median(sizes.values()) > LARGE_FOLDER and not re.search(r"\d", "".join(names))
    return len(set(names)) > HANDFUL and not large_and_named_in_words
