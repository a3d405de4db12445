"""Selecting series by pattern, and noticing a training set that mixes sequences."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from monai_ood.data.case import Case
from monai_ood.data.formats import IMAGE_SUFFIXES, suffix_of
from monai_ood.errors import InputError

BIDS_SUFFIX = re.compile(
    r"_(T1w|T2w|FLAIR|PDw|T2starw|T1map|T2map|angio|bold|sbref|dwi|asl|epi|swi|pet|mask|dseg)\.nii(\.gz)?$", re.I
)
# DICOM headers do not tell these apart, and DICOM and NIfTI files of one kind may be mixed.
SAME_CONTRAST = {"bold": "t2starw", "sbref": "t2starw", "swi": "t2starw"}
SHOWN = 6


def select_series(cases: list[Case], pattern: str) -> list[Case]:
    """Mark the cases that do not match as skipped. `*` and `?` are wildcards and `|` parts alternatives."""
    wanted = [f"*{part.strip().casefold().replace('[', '[[]')}*" for part in pattern.split("|")]
    selected = [
        case
        if _is_unidentified(case) or any(fnmatchcase(_title(case).casefold(), alternative) for alternative in wanted)
        else replace(case, skipped=True, error=None)
        for case in cases
    ]
    if all(case.skipped for case in selected):
        titles = sorted({_title(case) for case in cases})
        shown = ", ".join(f"'{title}'" for title in titles[:SHOWN]) + (", ..." if len(titles) > SHOWN else "")
        raise InputError(f"--series '{pattern}' matches none of {shown}")
    return selected


def require_one_sequence(cases: Iterable[Case]) -> None:
    """Refuse an evident mix of sequences. Cases whose sequence is not evident never count against the others."""
    kinds = defaultdict(list)
    for case in cases:
        if case.skipped:
            continue
        if sequence := case.details.get("sequence"):
            kinds[sequence.lower()].append(_title(case))
        elif case.files and (suffix := BIDS_SUFFIX.search(case.files[0].name)):
            kinds[SAME_CONTRAST.get(suffix[1].lower(), suffix[1].lower())].append(f"_{suffix[1]}")
    if len(kinds) > 1:
        ranked = [(len(names), max(sorted(set(names)), key=names.count)) for names in kinds.values()]
        ranked.sort(key=lambda kind: -kind[0])
        mix = ", ".join(f"{count} like '{title}'" for count, title in ranked[:SHOWN])
        raise InputError(
            f"the cases mix {len(kinds)} sequences ({mix}); a model learns one: "
            f'select it with, for example, --series "{ranked[0][1]}" (`monai-ood list` shows them all)'
        )


def _is_unidentified(case: Case) -> bool:
    """A DICOM file too damaged to name its series may be the last slice of the selected one."""
    return bool(case.error) and not case.details and IMAGE_SUFFIXES.get(suffix_of(case.name), "dicom") == "dicom"


def _title(case: Case) -> str:
    return case.details.get("description") or (case.files[0].name if case.files else case.name)
