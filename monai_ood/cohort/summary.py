"""What can be said about a batch of results as a whole."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from monai_ood.cohort.discoveries import Discoveries, find_discoveries
from monai_ood.cohort.drift import Drift, measure_drift
from monai_ood.cohort.subjects import subject_names
from monai_ood.data.case import Case
from monai_ood.data.task import NORMAL
from monai_ood.model.detector import Detector
from monai_ood.model.result import SKIPPED, Result, Row
from monai_ood.support.alpha import UNDECIDED
from monai_ood.support.console import count
from monai_ood.support.settings import positive

if TYPE_CHECKING:
    import pandas as pd

FDR = 0.1


@dataclass(repr=False)
class Cohort:
    """Get one from `monai_ood.summarise`. Printed, it gives its statements.

    Attributes:
        rows: those of `scores.csv`, with `subject`, `q_value` and `is_discovery`.
        subjects: those of `subjects.csv`; none where no case has a known subject.
        discoveries: None where no case was scored.
        drift: one test for each calibration group in the batch; none for recordings.
    """

    rows: list[Row]
    subjects: list[Row]
    discoveries: Discoveries | None
    drift: list[Drift]

    def __repr__(self) -> str:
        return "\n".join(self.statements())

    @property
    def drifted(self) -> bool:
        return any(test.drifted for test in self.drift)

    def statements(self) -> list[str]:
        if self.discoveries is None:
            return []
        lines = [self.discoveries.statement(), *(test.statement() for test in self.drift)]
        lines[:0] = dict.fromkeys(row["explanation"] for row in self.rows if row["is_ood"] is UNDECIDED)
        return [self.on_subjects(), *lines] if self.subjects else lines

    def on_subjects(self) -> str:
        unusual = sum(bool(row["is_ood"]) for row in self.subjects)
        line = f"With each one's cases taken together, {unusual:,} of {count(len(self.subjects), 'subject')} unusual."
        if needed := [row["normals_needed"] for row in self.subjects if row["normals_needed"]]:
            line += f" {len(needed):,} undecided: that would take about {max(needed):,} normal subjects."
        return line

    def to_pandas(self, by_subject: bool = False) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.subjects if by_subject else self.rows).drop(columns="map", errors="ignore")

    def to_json(self) -> dict[str, Any]:
        found = self.discoveries
        return {
            "statements": self.statements(),
            "false_discovery": found
            and {
                "rate": found.rate,
                "discoveries": sum(found.flags),
                "fewest_possible": found.fewest,
                "calibration_too_small": found.calibration_too_small,
            },
            "drifted": self.drifted,
            "drift": [asdict(test) | {"drifted": test.drifted} for test in self.drift],
        }


def summarise(
    detector: Detector,
    results: Iterable[Result],
    *,
    fdr: float = FDR,
    alpha: float | None = None,
    group: str | None = None,
) -> Cohort:
    """Roll results up by subject, control false discoveries among them, and test them for drift.

    Args:
        fdr: the false-discovery rate.
        alpha: the false-alarm rate for subjects; by default the model's.
        group: as given when scoring.
    """
    listed = list(results)
    cases = [result.case for result in listed]
    rate = positive("fdr", fdr, below=1)
    alpha = detector.calibration.alpha if alpha is None else positive("alpha", alpha, below=1)
    return summarise_rows(
        detector, cases, [result.row() for result in listed], subject_names(cases), rate, alpha, group
    )


def summarise_rows(
    detector: Detector,
    cases: Sequence[Case],
    rows: list[Row],
    names: Mapping[str, str],
    fdr: float,
    alpha: float,
    group: str | None,
) -> Cohort:
    """Adds the cohort's columns to `rows`. `names` says what to call each subject."""
    by_group: dict[str | None, list[tuple[Case, Row]]] = defaultdict(list)
    for case, row in zip(cases, rows, strict=True):
        row.update(subject=names.get(case.subject or ""), q_value=None, is_discovery=None)
        if row["score"] is not None:
            own = case.group or group
            by_group[own if own in detector.calibration.groups else None].append((case, row))
    subjects = _subject_rows(detector, zip(cases, rows, strict=True), alpha, group) if names else []
    if not by_group:
        return Cohort(rows, subjects, None, [])

    scored = [row for row in rows if row["score"] is not None]
    comparable = detector.aggregation.whole_cases
    largest = max(detector.calibration.normals(group=own).subjects for own in by_group) if comparable else None
    discoveries = find_discoveries([row["p_value"] for row in scored], fdr, largest)
    for row, q_value, flag in zip(scored, discoveries.q_values, discoveries.flags, strict=True):
        row.update(q_value=q_value, is_discovery=UNDECIDED if discoveries.calibration_too_small else flag)
    presumed_normal = {own: _not_known_abnormal(pairs) for own, pairs in by_group.items() if comparable}
    drift = [_drift(detector, own, pairs, len(presumed_normal)) for own, pairs in presumed_normal.items()]
    return Cohort(rows, subjects, discoveries, drift)


def _subject_rows(detector: Detector, pairs: Iterable[tuple[Case, Row]], alpha: float, group: str | None) -> list[Row]:
    """The oddest first."""
    by_subject, aggregation = defaultdict(list), detector.aggregation
    for case, row in pairs:
        if row["status"] != SKIPPED and aggregation.subject_of(case):
            by_subject[row["subject"] or row["path"]].append((case, row))
    subjects = [
        {"subject": subject} | aggregation.subject(own, detector.calibration, alpha, group)
        for subject, own in by_subject.items()
    ]
    return sorted(subjects, key=lambda row: (row["p_value"] or 2, -(row.get("worst_score") or 0)))


def _not_known_abnormal(pairs: list[tuple[Case, Row]]) -> list[tuple[Case, Row]]:
    """In a labelled task, the abnormal cases are meant to differ."""
    return [(case, row) for case, row in pairs if case.columns.get("kind", "").lower() == NORMAL] or pairs


def _drift(detector: Detector, group: str | None, pairs: list[tuple[Case, Row]], tests: int) -> Drift:
    calibration = detector.calibration
    parts: list[str] = [part for part in ("score", "whole") if part in pairs[0][1]]
    normals = {part: calibration.normal(part, group).numpy() for part in parts}
    batch = {part: np.array([row[part] for _, row in pairs]) for part in normals}
    sizes = calibration.normals(group=group).sizes
    # As many subjects of equal size would carry the same information (Kish). Formats 1 and 2 kept only their number.
    subjects = min(sizes.sum() ** 2 / (sizes**2).sum(), detector.about["calibration_subjects"])
    owners = [case.subject or case.name for case, _ in pairs]
    return replace(measure_drift(batch, owners, normals, subjects, tests), group=group)
