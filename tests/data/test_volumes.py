import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.eulerangles import euler2mat

from monai_ood.data.finding import describe, find_cases
from monai_ood.data.reading import read_mask
from monai_ood.errors import InputError
from tests.data.helpers import assert_same_head, names, read_all, read_one
from tests.data.writers import (
    AXIAL,
    noise,
    write_dicom_series,
    write_enhanced_dicom,
    write_itk,
    write_nifti,
    write_picture,
)

HEAD = noise(6, 5, 4, dtype=np.int16)
WRITERS = {
    **dict.fromkeys(("a.nii", "a.nii.gz", "a.hdr", "a.mgz"), write_nifti),
    **dict.fromkeys(("a.nrrd", "a.nhdr", "a.mha", "a.mhd"), write_itk),
    "series": write_dicom_series,
    "a.dcm": write_enhanced_dicom,
}
shapes = st.tuples(*[st.integers(2, 6)] * 3)
orientations = st.tuples(st.permutations(range(3)), st.tuples(*[st.sampled_from((1, -1))] * 3)).map(np.transpose)


@st.composite
def affines(draw):
    order, signs = draw(orientations).T
    tilt = euler2mat(*draw(st.tuples(*[st.floats(-0.3, 0.3)] * 3)))
    spacing = draw(st.tuples(*[st.floats(0.2, 8)] * 3))
    origin = draw(st.tuples(*[st.floats(-200, 200)] * 3))
    return nibabel.affines.from_matvec(tilt @ np.eye(3)[:, order] * signs * spacing, origin)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(shape=shapes, affine=affines(), dtype=st.sampled_from((np.uint8, np.int16, np.uint16)))
def test_any_orientation_spacing_and_shape_in_any_container(name, shape, affine, dtype):
    head = noise(*shape, dtype=dtype, top=256)
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](Path(folder) / name, head, affine)
        assert find_cases(folder).passed_over == 0
        assert_same_head(read_one(folder), head, affine)


@given(shape=shapes, affine=affines(), dtype=st.sampled_from(("i1", "<i2", ">i2", "<u4", "<f4", ">f4", "<f8")))
def test_nifti_stays_on_its_own_grid_in_any_type(shape, affine, dtype):
    head = noise(*shape, dtype=dtype, top=128)
    header = nibabel.Nifti1Header(endianness=">" if dtype.startswith(">") else "<")
    with tempfile.TemporaryDirectory() as folder:
        nibabel.Nifti1Image(head, affine, header, dtype=dtype).to_filename(f"{folder}/a.nii")
        image = read_one(folder)
    assert image.dtype == torch.float32 and np.array_equal(image[0], head)
    np.testing.assert_allclose(image.affine, affine, atol=1e-4)


@given(shape=shapes, affine=affines(), turn=orientations)
def test_a_mask_in_another_orientation_is_brought_to_its_image(shape, affine, turn):
    lesion = noise(*shape, top=3, dtype=np.float32) / 4
    with tempfile.TemporaryDirectory() as folder:
        image = read_one(write_nifti(f"{folder}/a.nii", noise(*shape), affine))
        nibabel.Nifti1Image(lesion, affine).as_reoriented(turn).to_filename(f"{folder}/mask.nii")
        mask = read_mask(f"{folder}/mask.nii", image)
    assert mask.dtype == torch.bool and np.array_equal(mask, lesion > 0)


def test_a_mask_that_does_not_fit_is_refused(tmp_path):
    image = read_one(write_nifti(tmp_path / "a.nii", HEAD))
    moved = AXIAL.copy()
    moved[0, 3] += 10
    for path, cause in (
        (write_nifti(tmp_path / "short.nii", HEAD[:-1]), "it is 5x5x4, not 6x5x4"),
        (write_nifti(tmp_path / "moved.nii", HEAD, moved), "elsewhere"),
        (write_picture(tmp_path / "flat.png"), "it is 6x8"),
        (tmp_path / "absent.nii", "no such file"),
    ):
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            read_mask(path, image)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.hdr", "a.mgz", "a.nrrd", "a.mha"])
def test_upper_case_suffixes_spaces_and_accents(tmp_path, name):
    WRITERS[name](tmp_path / name, HEAD)
    for path in list(tmp_path.iterdir()):
        path.rename(tmp_path / f"tête 1{path.name[1:].upper()}")
    assert_same_head(read_one(tmp_path), HEAD, AXIAL)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_a_4d_file_gives_one_case_a_time_point_of_one_subject(tmp_path, name):
    series = noise(6, 5, 4, 3, dtype=np.int16)
    write_nifti(tmp_path / "source.nii", series)
    sitk.WriteImage(sitk.ReadImage(tmp_path / "source.nii"), tmp_path / name)
    listing = find_cases(tmp_path / name)
    assert names(listing, tmp_path) == [f"{name}#volume={n}" for n in (1, 2, 3)]
    assert {case.subject for case in listing.cases} == {str(tmp_path / name)}
    for time, image in enumerate(read_all(listing.cases)):
        assert_same_head(image, series[..., time], AXIAL)


@pytest.mark.parametrize(
    ("stored", "read"), [((6, 5), (1, 6, 5, 1)), ((6, 5, 4, 1), (1, 6, 5, 4)), ((6, 5, 4, 1, 2), (2, 6, 5, 4))]
)
def test_nifti_with_fewer_or_more_axes(tmp_path, stored, read):
    assert read_one(write_nifti(tmp_path / "a.nii", noise(*stored)), 2).shape == read


def test_nifti_2_in_metres_with_a_slope(tmp_path):
    file = nibabel.Nifti2Image(HEAD / 7, np.diag([1e-3] * 3 + [1]) @ AXIAL, dtype=np.int16)
    file.header.set_xyzt_units("meter")
    file.to_filename(tmp_path / "a.nii")
    assert_same_head(read_one(tmp_path), HEAD / 7, AXIAL)
    assert describe(find_cases(tmp_path).cases[0]) == {"shape": "6x5x4", "spacing": "2x3x5"}


def test_a_pair_is_one_case_by_either_name_or_both(tmp_path):
    header = write_nifti(tmp_path / "a.hdr", HEAD)
    voxels = header.with_suffix(".img")
    for inputs in (header, voxels, [header, voxels]):
        assert [case.files for case in find_cases(inputs).cases] == [(header, voxels)]
