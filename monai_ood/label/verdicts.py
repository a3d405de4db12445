"""The studies that someone has marked as normal, or has outlined a finding in."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from monailabel.interfaces.datastore import DefaultLabelTag

from monai_ood.data.case import Case
from monai_ood.data.reading import read_case
from monai_ood.label.catalogue import Study
from monai_ood.label.geometry import ViewerGrid
from monai_ood.label.studies import Studies
from monai_ood.label.uploads import require_self_contained
from monai_ood.report.map_files import write_image

_FROM_INFO = {"subject": "subject", "group": "group", "class": "label"}


def has_normal_mark(info: dict[str, Any]) -> bool:
    return _mark(info) == "true"


def judged_cases(studies: Studies, scratch: Path) -> tuple[list[Case], list[Case]]:
    """The normal ones, and the abnormal ones with their masks, which are written to `scratch`.

    Any sign of an anomaly outweighs a mark of normality.
    """
    normal: list[Case] = []
    abnormal: list[Case] = []
    for number, name in enumerate(studies.list_images()):
        info, label = studies.get_image_info(name), studies.get_label_uri(name, DefaultLabelTag.FINAL)
        if not (label or has_normal_mark(info)):
            continue
        known: dict[str, Any] = {field: str(info[key]) for key, field in _FROM_INFO.items() if info.get(key)}
        known |= {"subject_source": "the studies' info"} if "subject" in known else {}
        case = studies.study(name).case()
        if label and (mask := _outline(studies.study(name), case, Path(label), scratch / str(number))):
            abnormal.append(replace(case, **known, mask=mask))
        elif _mark(info) != "false":  # a viewer can mark only by an empty label
            normal.append(replace(case, **known))
    return normal, abnormal


def _outline(study: Study, case: Case, label: Path, stem: Path) -> Path | None:
    """The label on the grid that the case is read on; None if it is empty."""
    require_self_contained(label)
    image = read_case(case, 3)
    mask = ViewerGrid(study.viewable(), image).from_viewer(label)
    return write_image(stem, mask.astype(np.uint8), image.affine.numpy()) if mask.any() else None


def _mark(info: dict[str, Any]) -> str:
    return str(info.get("normal")).lower()
