"""Maps and masks as files that viewers open."""

from pathlib import Path

import nibabel as nib
import numpy as np
import tifffile


def write_image(stem: Path, values: np.ndarray, affine: np.ndarray | None) -> Path:
    """NIfTI for a volume, TIFF for a picture, NumPy's format for a signal. Returns the path with its suffix."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    path = stem.with_name(stem.name + {1: ".npy", 2: ".tif", 3: ".nii.gz"}[values.ndim])
    if values.ndim == 1:
        np.save(path, values)
    elif values.ndim == 2:
        tifffile.imwrite(path, values, photometric="minisblack", metadata=None)
    else:
        image = nib.Nifti1Image(values, np.eye(4) if affine is None else affine)
        image.set_qform(image.affine, code=1)  # ITK reads this one
        image.header.set_xyzt_units("mm")
        nib.save(image, path)
    return path
