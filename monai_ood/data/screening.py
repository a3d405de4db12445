"""Reading cases once to learn which can be used, and whether a model has seen them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from monai_ood.data.ahead import each_read
from monai_ood.data.case import Case
from monai_ood.data.identity import SeenCases, content_digest
from monai_ood.errors import InputError
from monai_ood.support.console import count, progress, say
from monai_ood.transforms.preprocessing import Preprocessing

_PROBLEMS_SHOWN = 20


@dataclass
class Screened:
    digests: dict[Case, str]  # of the usable cases, in order
    problems: dict[Case, str]  # why each other case is not
    level: str


def screen(cases: list[Case], preprocessing: Preprocessing) -> Screened:
    """Skipped cases are left out. The level is that of most cases."""
    digests, levels, problems = {}, {}, {}
    cases = [case for case in cases if not case.skipped]
    read = each_read(cases, preprocessing, lambda _, image: (preprocessing.level(image), content_digest(image)))
    for case, outcome in zip(progress(cases, "Reading", "case"), read, strict=True):
        try:
            levels[case], digests[case] = outcome.result()
        except InputError as error:
            problems[case] = str(error)
    usual = Counter(levels.values()).most_common(1)[0][0] if levels else ""
    for case, level in levels.items():
        if level != usual:
            problems[case] = f"{case.name}: it is a {level}, and most cases are {usual}s"
            del digests[case]
    return Screened(digests, problems, usual)


def find_leaks(seen: SeenCases, digests: Mapping[Case, str | None], new_site: bool = False) -> dict[Case, str]:
    """The cases that the model has seen, and how. See `SeenCases.has_subject` for `new_site`."""
    if seen.lacks_names:
        say(
            "The model has come without the record of its subjects, MODEL.seen-subjects.json beside its folder, so "
            "only its own images are recognised"
        )
    leaks = {}
    for case, digest in digests.items():
        if seen.has_subject(case, new_site):
            leaks[case] = f"{case.name}: its subject was in the training set"
        elif digest and seen.has_image(digest):
            leaks[case] = seen_image(case)
    if namesakes := {case.subject for case in digests if case not in leaks and seen.has_name(case)}:
        say(f"Taken for other people, as they come from elsewhere: {count(len(namesakes), 'subject')} with known names")
    return leaks


def seen_image(case: Case) -> str:
    return f"{case.name}: this image was in the training set"


def refuse_leaks(seen: SeenCases, digests: Mapping[Case, str], new_site: bool = False) -> None:
    leaks = find_leaks(seen, digests, new_site)
    refuse([*leaks.values()], "went into fitting this model, and would make its p-values too small")


def refuse(problems: list[str], reason: str) -> None:
    if problems:
        raise InputError("\n".join([f"{count(len(problems), 'case')} {reason}:", *problems[:_PROBLEMS_SHOWN]]))
