import nibabel
import numpy as np
import pytest

from monai_ood.data.finding import find_cases
from monai_ood.data.reading import read_case
from monai_ood.errors import InputError


def read_all(inputs, spatial_dims=3):
    return [read_case(case, spatial_dims) for case in find_cases(inputs, signals=spatial_dims == 1).cases]


def read_one(inputs, spatial_dims=3):
    (image,) = read_all(inputs, spatial_dims)
    return image


def failure(inputs, spatial_dims=3):
    """The message for an input that is listed as one case and cannot be read."""
    (case,) = find_cases(inputs, signals=spatial_dims == 1).cases
    with pytest.raises(InputError) as raised:
        read_case(case, spatial_dims)
    message = str(raised.value)
    assert message.startswith(case.name) and "\n" not in message
    return message


def names(listing, root):
    return [case.name.removeprefix(f"{root}/") for case in listing.cases]


def assert_same_head(image, values, affine):
    """The same voxels once both are in RAS, corners within 0.1 mm and values within 0.1% of the maximum."""
    assert image.shape[0] == 1 and image.meta["has_geometry"]
    read = nibabel.as_closest_canonical(nibabel.Nifti1Image(image.numpy()[0], image.affine.numpy()))
    right = nibabel.as_closest_canonical(nibabel.Nifti1Image(np.asarray(values, np.float64), affine))
    assert read.shape == right.shape
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(read.shape) - 1)
    place = nibabel.affines.apply_affine
    np.testing.assert_allclose(place(read.affine, corners), place(right.affine, corners), atol=0.1, rtol=0)
    np.testing.assert_allclose(read.get_fdata(), right.get_fdata(), atol=1e-3 * np.abs(values).max(), rtol=0)
