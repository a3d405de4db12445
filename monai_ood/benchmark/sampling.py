"""Drawing the cases that a run learns from. The same seed gives every method the same ones."""

import random
from pathlib import Path

from monai_ood.benchmark.plan import Run
from monai_ood.data.case import Case
from monai_ood.data.finding import find_cases
from monai_ood.data.task import NORMAL, kind_of
from monai_ood.errors import InputError


def training_cases(run: Run, source: Path) -> list[Case]:
    cases = find_cases(source).cases
    if run.subjects:
        everyone = sorted({case.subject or case.name for case in cases})
        chosen = set(random.Random(run.seed).sample(everyone, len(everyone))[slice(*run.subjects)])
        cases = [case for case in cases if (case.subject or case.name) in chosen]
    return random.Random(run.seed).sample(cases, min(run.cases or len(cases), len(cases)))


def examples_of(run: Run) -> list[Case] | None:
    if not run.examples:
        return None
    tune = [case for case in find_cases(Path(run.folder) / "test.csv").cases if case.columns.get("half") == "tune"]
    pool = [case for case in tune if kind_of(case) != NORMAL and (not run.shown or kind_of(case) in run.shown)]
    if len(pool) < run.examples:
        raise InputError(f"{run.folder}: its tune half has only {len(pool)} such abnormal cases")
    return random.Random(run.seed).sample(pool, run.examples)
