"""The studies that someone has marked as normal."""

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


def normal_cases(studies: Studies) -> list[Case]:
    cases = []
    for name in studies.list_images():
        info = studies.get_image_info(name)
        if _is_normal(info, studies.get_label_uri(name, DefaultLabelTag.FINAL)):
            known: dict[str, Any] = {field: str(info[key]) for key, field in _FROM_INFO.items() if info.get(key)}
            known |= {"subject_source": "the studies' info"} if "subject" in known else {}
            cases += [replace(case, **known) for case in _cases_in(info["path"])]
    return cases


def _is_normal(info: dict[str, Any], label: str) -> bool:
    """An empty label is the only mark that a viewer can make. Any sign of an anomaly outweighs a mark of normality."""
    if not label or _mark(info) == "false":
        return has_normal_mark(info)
    return not any(read_case(case, 3).as_tensor().any() for case in _cases_in(label))


def _cases_in(file: str) -> list[Case]:
    require_self_contained(Path(file))
    return find_cases(file).cases


def _mark(info: dict[str, Any]) -> str:
    return str(info.get("normal")).lower()
