"""A task with further kinds of test case, simulated on its normal heads."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from monai_ood.benchmark.changes import CHANGES, Head
from monai_ood.data.case import Case
from monai_ood.data.finding import find_cases
from monai_ood.data.reading import read_case
from monai_ood.errors import InputError
from monai_ood.support.console import progress
from monai_ood.support.tables import write_table
from monai_ood.transforms.orientation import orient


def changed_cases(normal: Sequence[Case], changes: Sequence[str], folder: Path) -> list[Case]:
    """Each change of each case, written to `folder`. What a head gets depends on its values alone."""
    if unknown := [name for name in changes if name not in CHANGES]:
        raise InputError(f"there is no change {unknown[0]!r}: choose {', '.join(CHANGES)}")
    rows = []
    for case in progress(normal, "Simulating", "case"):
        image = read_case(case, 3)
        if image.ndim != 4 or len(image) != 1:
            raise InputError(f"{case.name}: changes are simulated on volumes with one channel")
        head = orient(image.as_tensor(), image.affine.numpy())
        values, affine = head.values[0].double().numpy(), np.diag([*head.spacing, 1])
        # Skull stripping comes after the scan, and leaves nothing of an artefact in the air.
        kept = ndimage.binary_fill_holes(values != 0) if _is_stripped(values) else None
        seed = zlib.crc32(values.tobytes())
        for name in changes:
            random = np.random.default_rng([seed, zlib.crc32(name.encode())])
            changed, mask = CHANGES[name](Head(values, head.spacing, random))
            row = {"image": f"{name}/{seed}.nii", "kind": name, "subject": case.subject or case.name, "mask": ""}
            (folder / name).mkdir(parents=True, exist_ok=True)
            if kept is not None and kept.shape == changed.shape:
                changed = changed * kept
            nib.save(nib.Nifti1Image(changed.clip(0).astype(np.float32), affine), folder / row["image"])
            if mask is not None:
                row["mask"] = f"{name}/{seed}_mask.nii.gz"
                nib.save(nib.Nifti1Image(mask.astype(np.uint8), affine), folder / row["mask"])
            rows.append(row)
    write_table(folder / "test.csv", rows)
    return find_cases(folder / "test.csv").cases


def _is_stripped(values: np.ndarray) -> bool:
    """The air around a whole head has some noise or ghosts; around a stripped brain there is nothing."""
    tissue = ndimage.binary_dilation(values > values.mean(), iterations=5)
    return bool(np.mean(values[~tissue] != 0) < 1e-3)
