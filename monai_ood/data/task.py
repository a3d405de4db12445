"""A labelled test set: normal cases, kinds of abnormal ones, and their masks."""

from dataclasses import replace
from pathlib import Path

from monai_ood.data.case import Case
from monai_ood.data.inputs import Inputs
from monai_ood.errors import InputError
from monai_ood.support.console import count, say
from monai_ood.transforms.preprocessing import Preprocessing

NORMAL, UNSURE = "normal", "unsure"


class Task(Inputs):
    """Reads `test.csv` (image, kind; optionally subject, mask, half), or else `test/<kind>/` and `masks/<kind>/`.

    Args:
        folder: the task's folder, or the CSV itself.
        half: keep only the rows with this value in their `half` column.
    """

    def __init__(self, folder: str | Path | None, half: str | None = None, series: str | None = None) -> None:
        self.folder, self.half = Path(str(folder)).expanduser(), half
        table = self.folder if self.folder.is_file() else self.folder / "test.csv"
        super().__init__(folder and (table if table.is_file() else self.folder / "test"), series, "test")

    def cases(self, preprocessing: Preprocessing) -> list[Case]:
        if self.sources and not self.sources.exists():
            raise InputError(
                f"{self.folder}: a task needs test.csv, or test/{NORMAL}/ and a folder for each other kind"
            )
        cases = [self._labelled(case) for case in super().cases(preprocessing)]
        if unsure := sum(kind_of(case).lower() == UNSURE for case in cases):
            say(f"Left out {count(unsure, 'case')} of the kind {UNSURE}")
            cases = [case for case in cases if kind_of(case).lower() != UNSURE]
        if self.half:
            cases = [case for case in cases if case.columns.get("half") == self.half]
            if not cases:
                raise InputError(f"{self.sources}: no case has {self.half!r} in a `half` column")
        if not any(kind_of(case) == NORMAL for case in cases):
            raise InputError(f"{self.sources}: no case is of the kind {NORMAL!r}")
        return cases

    def _labelled(self, case: Case) -> Case:
        if case.columns.get("kind"):
            return case
        inside = Path(case.name.partition("#")[0] if len(case.files) != 1 else case.files[0])
        if not self.sources.is_dir() or len(inside.relative_to(self.sources).parts) < 1 + (len(case.files) == 1):
            raise InputError(f"{case.name}: it has no kind; give it a `kind` in the CSV, or put it in test/<kind>/")
        inside = inside.relative_to(self.sources)
        mask = self.folder / "masks" / inside
        return replace(case, columns={"kind": inside.parts[0]}, mask=mask if mask.is_file() else None)


def kind_of(case: Case) -> str:
    kind = case.columns.get("kind", "")
    return NORMAL if kind.lower() in (NORMAL, "") else kind


def only_normal(cases: list[Case]) -> list[Case]:
    """Without the rows whose `kind` is another."""
    normal, kinds = [case for case in cases if kind_of(case) == NORMAL], sorted(set(map(kind_of, cases)) - {NORMAL})
    if kinds and not normal:
        raise InputError(f"no case is normal: the column `kind` has {', '.join(kinds[:5])}, and never {NORMAL!r}")
    if kinds:
        say(f"Not taken as normal: {count(len(cases) - len(normal), 'case')} of the kind {', '.join(kinds[:5])}")
    return normal


def known_abnormal(cases: list[Case]) -> list[Case]:
    return [case for case in cases if kind_of(case).lower() not in (NORMAL, UNSURE)]
