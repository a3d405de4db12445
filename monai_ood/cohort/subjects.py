"""One answer for each subject."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scipy import stats

from monai_ood.data.case import Case

SUBJECT_COLUMNS = ("subject", "cases", "failed", "flagged", "p_value", "is_ood", "worst_score", "worst_case")


def is_dicom_patient(case: Case) -> bool:
    """Such a subject is a plain hash of the patient ID, which guessing IDs would undo. It is never written."""
    return case.subject_source == "DICOM patients"


def subject_names(cases: Iterable[Case], pseudonymise: bool = False) -> dict[str, str]:
    """What each subject is called in outputs."""
    names: dict[str, str] = {}
    for case in cases:
        if case.subject and case.subject not in names:
            prefix = "subject" if pseudonymise else "dicom-patient" if is_dicom_patient(case) else None
            names[case.subject] = f"{prefix}-{len(names) + 1:05d}" if prefix else case.subject
    return names


def subject_p_value(p_values: Sequence[float]) -> float:
    """For "all these cases are normal", by Hommel's test (1983), which holds however the cases depend on each other.

    The smallest p-value would not do: at alpha 0.05 it flags nearly every normal subject with a hundred slices.
    """
    return float(stats.false_discovery_control(p_values, method="by").min())


def roll_up(rows: Iterable[Mapping[str, Any]], alpha: float) -> list[dict[str, Any]]:
    """From rows of `scores.csv` to one for each subject, the oddest first. A case without a subject is its own."""
    by_subject = defaultdict(list)
    for row in rows:
        by_subject[row["subject"] or row["path"]].append(row)
    subjects = [_subject_row(subject, own, alpha) for subject, own in by_subject.items()]
    return sorted(subjects, key=lambda row: (row["p_value"] or 2, -(row["worst_score"] or 0)))


def _subject_row(subject: str, rows: list[Mapping[str, Any]], alpha: float) -> dict[str, Any]:
    scored = [row for row in rows if row["score"] is not None]
    summary: dict[str, Any] = dict.fromkeys(SUBJECT_COLUMNS)
    summary.update(subject=subject, cases=len(rows), failed=len(rows) - len(scored))
    summary.update(flagged=sum(row["is_ood"] for row in scored))
    if scored:
        worst = min(scored, key=lambda row: (row["p_value"], -row["score"]))
        p_value = subject_p_value([row["p_value"] for row in scored])
        summary.update(p_value=p_value, is_ood=p_value <= alpha, worst_score=worst["score"], worst_case=worst["path"])
    return summary
