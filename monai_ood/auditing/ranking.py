"""Ranking the odd cases among unlabelled ones, most of which are normal."""

import os
import shlex
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monai_ood.api import build_trainer
from monai_ood.auditing.crossfitting import Judgement, Pool, cross_fit
from monai_ood.auditing.review_list import COLUMNS, review_rows
from monai_ood.auditing.showing import write_audit_page
from monai_ood.auditing.standing import FEWEST_IN_GROUP, Standing, too_small
from monai_ood.cohort.case_rows import location_of
from monai_ood.cohort.subjects import subject_names
from monai_ood.data.case import Case
from monai_ood.errors import InputError
from monai_ood.model.result import OK, SKIPPED
from monai_ood.report.folder import results_folder
from monai_ood.report.page import REPORT
from monai_ood.support.console import count, say
from monai_ood.support.settings import positive
from monai_ood.support.tables import write_table

if TYPE_CHECKING:
    import pandas as pd

REVIEW, WITHOUT_SUSPECTS = "audit.csv", "without_suspects.csv"
_PROBLEMS_SHOWN = 20


@dataclass(repr=False)
class Audit:
    """Get one from `monai_ood.audit`.

    Attributes:
        rows: those of `scores.csv`: every case, the oddest first, then those that could not be judged.
        review: those of `audit.csv`: one for each file or series.
        kept: the cases that are no suspects, as `fit` takes them.
    """

    rows: list[dict[str, Any]]
    review: list[dict[str, Any]]
    kept: list[Case]

    def __repr__(self) -> str:
        suspects = sum(bool(row["suspect"]) for row in self.rows)
        return f"Audit of {count(len(self.rows), 'case')}: {count(suspects, 'suspect')}, {self.failed:,} failed"

    @property
    def failed(self) -> int:
        return sum(row["status"] not in (OK, SKIPPED) for row in self.rows)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows)


def audit(
    inputs: Any,
    bundle: str | Path = "natural_image",
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    suspects: float = 0.1,
    method: str | Path = "incp",
    series: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Audit:
    """Rank the cases of each group by how odd they look to a model fitted on others. See `fit` for most arguments.

    Args:
        out: write the tables and the report here. `overwrite` lets them replace those of an earlier audit.
        suspects: the share of cases that you expect to be abnormal, at most. The final models are fitted without twice
            as many, and the report draws that share of each group. Suspects are the cases that stand out.
        steps: those of one ordinary fit, of which the audit's short fits take a fixed share.
    """
    suspects = positive("suspects", suspects, below=0.5)
    if out is not None and not overwrite and (Path(out).expanduser() / REVIEW).exists():
        raise InputError(f"{Path(out) / REVIEW}: it may hold your review; choose another --out, or pass --overwrite")
    values = {"dataset_dir": inputs, "series": series, "steps": steps, "seed": seed, "device": device}
    # No model is saved, so a method may keep what it likes.
    new_trainer = partial(build_trainer, bundle, method, None, values, overrides, keep_training_data=True)
    pool = Pool(new_trainer().dataset)
    for problem in list(pool.problems.values())[:_PROBLEMS_SHOWN]:
        say(problem)
    with ExitStack() as resources:
        if out is not None:  # a folder that cannot be used is refused before any training
            files = (file for case in pool.listed for file in case.files)
            folder = resources.enter_context(results_folder(Path(out).expanduser(), files, overwrite))
        pairs = zip(pool.cases, cross_fit(pool, new_trainer, suspects), strict=True)
        ranked = dict(sorted(pairs, key=lambda pair: -pair[1][1].deviation))
        found, statements = _tabulated(pool, ranked), _statements(pool)
        say("\n".join([repr(found), *statements]))
        if out is not None:
            write_table(folder / "scores.csv", found.rows)
            write_table(folder / REVIEW, found.review, COLUMNS)
            write_table(folder / WITHOUT_SUSPECTS, (row for row in found.review if not row["suspect"]), COLUMNS)
            options = ["--bundle", str(bundle), *(["--series", series] if series else [])]
            command = shlex.join(["monai-ood", "fit", "marks.csv", *options, "--out", "MODEL"])
            judgements = {case: judgement for case, (judgement, _) in ranked.items()}
            write_audit_page(folder, found.rows, judgements, suspects, statements, command)
            say(f"Mark the cases in {Path(out) / REPORT}, save the marks, and run: {command}")
    return found


def _tabulated(pool: Pool, ranked: dict[Case, tuple[Judgement, Standing]]) -> Audit:
    names, grouped = subject_names(pool.listed), any(pool.groups)
    unjudged = {case: pool.problems.get(case, SKIPPED) for case in pool.listed if case not in ranked}
    rows = []
    for rank, case in enumerate([*ranked, *unjudged], start=1):
        row: dict[str, Any] = {"path": case.name, "status": unjudged.get(case, OK)}
        row |= dict.fromkeys(("rank", "score", "deviation", "suspect"))
        if case in ranked:
            judgement, standing = ranked[case]
            row |= {"rank": rank, **standing._asdict(), **judgement.parts}
            if not grouped:
                del row["rank_in_group"]
        rows.append(row | {"subject": names.get(case.subject or ""), "group": case.group, **case.place})
    review = review_rows(pool.undivided, dict(zip(ranked, rows, strict=False)), pool.problems)
    unsuspected = {row["path"] for row in rows if row["suspect"] is False}
    unsuspected_files = {location for location, row in review.items() if not row["suspect"]}
    divided = pool.undivided != pool.listed  # `fit` takes the whole, and divides it again
    kept = [
        case
        for case in pool.undivided
        if not case.skipped and (location_of(case) in unsuspected_files if divided else case.name in unsuspected)
    ]
    return Audit(rows, list(review.values()), kept)


def _statements(pool: Pool) -> list[str]:
    groups, small = set(pool.groups), too_small(pool.groups, pool.subjects)
    others = f"the others of its group (there are {len(groups):,})" if len(groups) > 1 else "the others"
    lines = [
        f"A suspect is a case that scores far above {others}. That is no diagnosis, and a mild fault may rank lower."
    ]
    if small and len(groups) > 1:
        names = ", ".join(sorted(group or "(none)" for group in small)[:_PROBLEMS_SHOWN])
        lines.append(f"Measured against all cases, as they have fewer than {FEWEST_IN_GROUP} subjects: {names}.")
    return lines
