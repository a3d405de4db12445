"""Ranking the odd cases among unlabelled ones, most of which are normal."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monai_ood.api import build_trainer
from monai_ood.auditing.crossfitting import Judgement, Pool, cross_fit
from monai_ood.auditing.review_list import COLUMNS, location_of, review_rows
from monai_ood.cohort.subjects import subject_names
from monai_ood.data.case import Case
from monai_ood.errors import InputError
from monai_ood.model.result import OK, SKIPPED
from monai_ood.report.folder import results_folder
from monai_ood.report.gallery import Card
from monai_ood.report.page import REPORT, write_page
from monai_ood.support.console import count, say
from monai_ood.support.settings import positive
from monai_ood.support.tables import write_table

if TYPE_CHECKING:
    import pandas as pd

REVIEW, WITHOUT_SUSPECTS = "audit.csv", "without_suspects.csv"
_MOST_DRAWN = 36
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

    def to_pandas(self) -> "pd.DataFrame":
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
    """Rank cases by how odd each looks to a model that was fitted on the others. See `fit` for most arguments.

    Args:
        out: write the tables and the report here. `overwrite` lets them replace those of an earlier audit.
        suspects: the share of cases to mark. Set it to at least the share that you expect to be abnormal.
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
        judgements = zip(pool.cases, cross_fit(pool, new_trainer, suspects), strict=True)
        ranked = dict(sorted(judgements, key=lambda pair: -pair[1].parts["score"]))
        found = _tabulated(pool, ranked, suspects)
        say(repr(found))
        if out is not None:
            _write(folder, found, ranked, _advice(Path(out), found, bundle, series))
    return found


def _tabulated(pool: Pool, ranked: dict[Case, Judgement], suspects: float) -> Audit:
    scores = {case: judgement.parts["score"] for case, judgement in ranked.items()}
    listed, names = pool.source.data.listing.cases, subject_names(pool.listed)
    unjudged = {case: pool.problems.get(case, SKIPPED) for case in pool.listed if case not in ranked}
    rows = []
    for rank, case in enumerate([*ranked, *unjudged], start=1):
        row: dict[str, Any] = {"path": case.name, "status": unjudged.get(case, OK)}
        row |= dict.fromkeys(("rank", "score", "suspect"))
        if case in ranked:
            row |= {"rank": rank, "suspect": rank <= round(suspects * len(ranked)), **ranked[case].parts}
        rows.append(row | {"subject": names.get(case.subject or ""), **case.place})
    review = review_rows(listed, scores, pool.problems, suspects)
    unsuspected = {row["path"] for row in rows if row["suspect"] is False}
    unsuspected_files = {location for location, row in review.items() if not row["suspect"]}
    divided = listed != pool.listed  # `fit` takes the whole, and divides it again
    kept = [
        case
        for case in listed
        if not case.skipped and (location_of(case) in unsuspected_files if divided else case.name in unsuspected)
    ]
    return Audit(rows, list(review.values()), kept)


def _advice(out: Path, found: Audit, bundle: str | Path, series: str | None) -> list[str]:
    options = f"--bundle {bundle}" + (f" --series '{series}'" if series else "")
    advice = [
        "This is a ranking, not a test: the suspects are its top, and are marked even if every case is normal.",
        f"Look at them in {REPORT}, delete from {REVIEW} the rows that are abnormal, and run: "
        f"monai-ood fit {out / REVIEW} {options} --out MODEL",
        f"A fit reads every row, whatever its suspect column says. {WITHOUT_SUSPECTS} has all suspects deleted "
        "already, but a model that lacks the normal ones among them raises more false alarms than alpha.",
    ]
    if (judged := sum(row["status"] == OK for row in found.rows)) > len(found.review):
        advice.append(
            f"A row of {REVIEW} names a whole file or folder, ranked by its oddest case and absent if one failed: "
            f"the {count(judged, 'case')} make {count(len(found.review), 'row')}."
        )
    return advice


def _write(folder: Path, found: Audit, ranked: dict[Case, Judgement], advice: list[str]) -> None:
    write_table(folder / "scores.csv", found.rows)
    write_table(folder / REVIEW, found.review, COLUMNS)
    write_table(folder / WITHOUT_SUSPECTS, (row for row in found.review if not row["suspect"]), COLUMNS)
    cases, suspects = list(ranked), sum(bool(row["suspect"]) for row in found.rows)
    places = [*enumerate(cases[: min(suspects, _MOST_DRAWN)], start=1), (None, cases[len(cases) // 2])]
    cards = [_card(case, rank, ranked[case]) for rank, case in places]
    judges = {case.name: judgement.detector for case, judgement in ranked.items()}
    calibrations = [detector.calibration for detector in set(judges.values())]
    thresholds = [calibration.map_threshold() for calibration in calibrations if "peak" in calibration.state]
    write_page(
        folder / REPORT,
        [row | {"p_value": None, "is_ood": None} for row in found.rows],
        cards,
        lambda case: judges[case.name].restore(case),
        max(thresholds, default=None),
        title="Audit",
        about=ranked[cases[0]].detector.about,
        level=calibrations[0].level,
        statements=advice,
    )
    say("\n".join(advice))


def _card(case: Case, rank: int | None, judgement: Judgement) -> Card:
    """With its map, and without p-values or a mask: no case here is known to be normal."""
    result = next(judgement.detector.batches([case]))[0]
    score, parts = judgement.parts["score"], judgement.parts
    undecided = replace(result, p_value=None, is_ood=None, reason=None, explanation=None, map_threshold=None)
    return Card(case.name, replace(undecided, score=score, parts=parts), rank)
