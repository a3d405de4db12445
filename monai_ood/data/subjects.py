"""Which cases come from one subject, where no table or DICOM header has said so."""

import os
import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from statistics import median

from monai_ood.data.case import Case

BIDS_SUBJECT = re.compile(r"(?:^|[/\\])(sub-[A-Za-z0-9]+(?=_)|sub-[A-Za-z]*\d[A-Za-z0-9]*(?=[./\\]))")
SUBJECT_FOLDER = re.compile(r"(sub|subj|subject|pat|patient|participant|case|p)[-_ ]?\d+", re.IGNORECASE)
HANDFUL = 10
LARGE_FOLDER = 50
UNKNOWN = "one case a subject"


def with_subjects(cases: list[Case]) -> list[Case]:
    cases = list(cases)
    for source, rule in (
        ("BIDS names", _bids_subjects),
        ("one folder a subject", _folder_subjects),
        ("one 4D image a subject", _4d_subjects),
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


def _4d_subjects(cases: list[Case]) -> list[str | None]:
    return [case.name.rpartition("#volume=")[0] or None for case in cases]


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
