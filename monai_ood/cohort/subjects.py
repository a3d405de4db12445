"""What subjects are called in outputs."""

from collections.abc import Iterable

from monai_ood.data.case import Case


def is_dicom_patient(case: Case) -> bool:
    """Such a subject is a plain hash of the patient ID, which guessing IDs would undo. It is never written."""
    return case.subject_source == "DICOM patients"


def subject_names(cases: Iterable[Case]) -> dict[str, str]:
    """What each subject is called in outputs."""
    names: dict[str, str] = {}
    for case in cases:
        if case.subject and case.subject not in names:
            names[case.subject] = f"dicom-patient-{len(names) + 1:05d}" if is_dicom_patient(case) else case.subject
    return names
