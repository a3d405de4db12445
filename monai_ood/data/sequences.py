"""Selecting series by pattern, and noticing a training set that mixes sequences."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from monai_ood.data import bids
from monai_ood.data.case import Case
from monai_ood.data.formats import IMAGE_SUFFIXES, SIGNAL_SUFFIXES, suffix_of, unread
from monai_ood.errors import InputError

# The last word of a file's name, as challenges and labs spell it. DICOM headers do not tell BOLD from SWI.
_WORDS = {
    "t1w": "t1 t1w t1n mprage",
    "t1w with contrast": "t1c t1ce t1gd",
    "t2w": "t2 t2w",
    "flair": "flair t2f",
    "pdw": "pd pdw",
    "t2starw": "t2star t2starw bold sbref swi",
    "dwi": "dwi dti",
    "angio": "angio mra tof",
    "fieldmap": "fieldmap phasediff magnitude magnitude1 magnitude2",
    "mask": "mask brainmask defacemask seg dseg segmentation label labels gt",
    **{word: word for word in ("adc", "asl", "ct", "epi", "pet", "t1map", "t2map")},
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_LAST_WORD = re.compile(r"((?:^|[-_ ])([A-Za-z][A-Za-z0-9]*))(\.[A-Za-z]\w*)+$")
SHOWN = 6


def select_series(cases: list[Case], pattern: str) -> list[Case]:
    """Mark the cases that do not match as skipped. `*` and `?` are wildcards, `|` parts alternatives, `^` excludes."""
    selected = [
        case if _is_unidentified(case) or _matches(_title(case), pattern) else replace(case, skipped=True, error=None)
        for case in cases
    ]
    if all(case.skipped for case in selected):
        titles = sorted({_title(case) for case in cases})
        shown = ", ".join(f"'{title}'" for title in titles[:SHOWN]) + (", ..." if len(titles) > SHOWN else "")
        raise InputError(f"--series '{pattern}' matches none of {shown}")
    return selected


def require_one_sequence(cases: Iterable[Case]) -> None:
    """Refuse an evident mix of sequences. Cases whose sequence is not evident count only against masks."""
    kinds = defaultdict(list)
    for case in cases:
        if not case.skipped:
            kind, mark = _sequence(case)
            kinds[kind].append((mark, _title(case)))
    if set(kinds) - {""} != {"mask"}:
        kinds.pop("", None)
    if len(kinds) < 2:
        return
    commonest = {kind: Counter(sorted(mark for mark, _ in own)).most_common(1)[0] for kind, own in kinds.items()}
    ranked = sorted(kinds, key=lambda kind: (kind == "mask", -commonest[kind][1], kind != "t1w"))
    marks = [commonest[kind][0] for kind in ranked]
    also = {mark for kind in ranked[1:] for mark, title in kinds[kind] if _matches(title, marks[0])}
    pattern = "|".join(filter(None, [marks[0], *(f"^{mark}" for mark in sorted(also))]))
    mix = ", ".join(
        f"{len(kinds[kind])} like '{mark or kinds[kind][0][1]}'"
        for kind, mark in zip(ranked[:SHOWN], marks, strict=False)
    )
    raise InputError(
        f"the cases mix {len(kinds)} sequences ({mix}); a model learns one: "
        f'select it with, for example, --series "{pattern}" (`monai-ood list` shows them all)'
    )


def _sequence(case: Case) -> tuple[str, str]:
    """Its kind, and a pattern that selects its like. Both are empty where the kind is not evident."""
    if sequence := case.details.get("sequence", "").lower():
        return {"pt": "pet"}.get(sequence, sequence), _title(case)
    name = case.files[0].name if case.files and "modality" not in case.details else ""
    if named := bids.suffix_and_entities(name):
        suffix, entities = named
        return " ".join([_KINDS.get(suffix.lower(), suffix.lower()), *entities]), "*".join([*entities, f"_{suffix}"])
    last = _LAST_WORD.search(name)
    return (_KINDS[last[2].lower()], last[1]) if last and last[2].lower() in _KINDS else ("", "")


def _matches(title: str, pattern: str) -> bool:
    parts = [part.strip().casefold().replace("[", "[[]") for part in pattern.split("|")]
    found = {part for part in parts if fnmatchcase(title.casefold(), f"*{part.removeprefix('^')}*")}
    wanted = {part for part in parts if not part.startswith("^")}
    return found <= wanted and bool(found or not wanted)


def _is_unidentified(case: Case) -> bool:
    """A DICOM file too damaged to name its series may be the last slice of the selected one."""
    suffix = suffix_of(case.name)
    is_other = suffix in unread.IMAGES or suffix in SIGNAL_SUFFIXES or IMAGE_SUFFIXES.get(suffix, "dicom") != "dicom"
    return bool(case.error) and not case.details and not is_other


def _title(case: Case) -> str:
    return case.details.get("description") or (case.files[0].name if case.files else case.name)
