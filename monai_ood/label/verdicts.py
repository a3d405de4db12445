"""The studies that someone has marked as normal, or has outlined a finding in."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from monailabel.interfaces.datastore import DefaultLabelTag

from monai_ood.data.case import Case
from monai_ood.data.finding import find_cases
from monai_ood.data.reading import read_case
from monai_ood.label.studies import Studies
from monai_ood.label.uploads import require_self_contained

_FROM_INFO = {"subject": "subject", "group": "group", "class": "label"}


def has_normal_mark(info: dict[str, Any]) -> bool:
    return _mark(info) == "true"


def judged_cases(studies: Studies) -> tuple[list[Case], list[Case]]:
    """The normal ones, and the abnormal ones with their masks. Any sign of an anomaly outweighs a mark of normality."""
    normal: list[Case] = []
    abnormal: list[Case] = []
    for name in studies.list_images():
        info, label = studies.get_image_info(name), studies.get_label_uri(name, DefaultLabelTag.FINAL)
        known: dict[str, Any] = {field: str(info[key]) for key, field in _FROM_INFO.items() if info.get(key)}
        known |= {"subject_source": "the studies' info"} if "subject" in known else {}
        if label and any(read_case(case, 3).as_tensor().any() for case in _cases_in(label)):
            abnormal += [replace(case, **known, mask=Path(label)) for case in _cases_in(info["path"])]
        elif has_normal_mark(info) or (label and _mark(info) != "false"):  # a viewer can mark only by an empty label
            normal += [replace(case, **known) for case in _cases_in(info["path"])]
    return normal, abnormal


def _cases_in(file: str) -> list[Case]:
    require_self_contained(Path(file))
    return find_cases(file).cases


def _mark(info: dict[str, Any]) -> str:
    return str(info.get("normal")).lower()
