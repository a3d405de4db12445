import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import torch
from monai.data import MetaTensor
from monai.transforms import LoadImage
from PIL import Image

from monai_ood.data.finding import find_cases
from monai_ood.errors import InputError
from tests.data.helpers import assert_same_head, failure, read_all, read_one
from tests.data.writers import (
    AXIAL,
    FLIP_TO_LPS,
    itk_image,
    noise,
    slice_geometry,
    write_dicom,
    write_nifti,
    write_picture,
)

RGB = noise(6, 8, 3, dtype=np.uint8, top=256)
HEAD = noise(6, 5, 7)


@pytest.mark.parametrize(
    ("shape", "spatial_dims", "read"),
    [
        ((6, 8), 2, (1, 6, 8)),
        ((6, 8, 3), 2, (3, 6, 8)),
        ((6, 8, 4), 2, (3, 6, 8)),
        ((3, 6, 8), 2, (3, 6, 8)),
        ((1, 3, 6, 8), 2, (3, 6, 8)),
        ((6, 8, 5), 2, (1, 6, 8, 5)),
        ((6, 8, 3), 3, (1, 6, 8, 3)),
        ((2, 6, 8, 3), 3, (2, 6, 8, 3)),
        ((50,), 1, (1, 50)),
        ((50, 4), 1, (4, 50)),
        ((4, 50), 1, (4, 50)),
    ],
)
def test_the_models_dimensions_settle_what_an_array_is(tmp_path, shape, spatial_dims, read):
    values = noise(*shape, dtype=np.float32, top=200)
    np.save(tmp_path / "a.npy", values)
    tensor = torch.tensor(values, dtype=torch.bfloat16, requires_grad=True)
    first, *others = read_all([values, tensor, MetaTensor(values), tmp_path / "a.npy"], spatial_dims)
    assert first.shape == read and not first.meta.get("has_geometry")
    assert all(np.array_equal(first, other) for other in others)


def test_an_array_is_copied_and_named_by_its_place():
    values = noise(6, 8, dtype=np.float32)
    assert not np.shares_memory(read_one(values, 2).numpy(), values)
    assert [(case.name, case.files) for case in find_cases([values, values]).cases] == [
        ("array 0", ()),
        ("array 1", ()),
    ]


@pytest.mark.parametrize(
    "image",
    [
        nibabel.Nifti1Image(HEAD, AXIAL),
        itk_image(HEAD),
        MetaTensor(HEAD * 1.0, affine=torch.tensor(FLIP_TO_LPS @ AXIAL), meta={"space": "LPS"}),
        MetaTensor(HEAD[None] * 1.0, affine=torch.tensor(AXIAL)),
    ],
    ids=type,
)
def test_images_in_memory_keep_their_geometry(image):
    assert_same_head(read_one(image), HEAD, AXIAL)


def palette(path):
    Image.fromarray(RGB).convert("P").save(path)
    return path


FILES = {
    "grey.png": lambda path: write_picture(path, RGB[..., 0]),
    "rgb.png": lambda path: write_picture(path, RGB),
    "deep.png": lambda path: write_picture(path, HEAD[0]),
    "palette.png": palette,
    "slice.dcm": lambda path: write_dicom(path, HEAD[0], **slice_geometry(AXIAL, 0)),
    "head.nii": lambda path: write_nifti(path, HEAD),
    "flat.nii": lambda path: write_nifti(path, HEAD[0]),
    "series.nii": lambda path: write_nifti(path, noise(6, 5, 7, 2)),
}


@pytest.mark.parametrize("channel_first", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_load_image_gives_what_the_file_gives(tmp_path, name, channel_first):
    path = FILES[name](tmp_path / name)
    loaded = LoadImage(ensure_channel_first=channel_first)(path)
    for image, right in zip(read_all(loaded, 2), read_all(path, 2), strict=True):
        assert np.array_equal(image, right) and image.meta["white"] == right.meta["white"]
        assert np.allclose(image.affine, right.affine)


def test_changes_to_a_loaded_picture_are_kept(tmp_path):
    loaded = LoadImage(ensure_channel_first=True)(write_picture(tmp_path / "a.png", RGB))
    inverted, scaled = read_all([255 - loaded, loaded / 255], 2)
    assert np.array_equal(inverted, 255 - RGB.transpose(2, 0, 1))
    assert (inverted.meta["white"], scaled.meta["white"]) == (255, None)


def test_a_loaded_picture_may_be_cropped_before_it_has_a_first_channel(tmp_path):
    loaded = LoadImage()(write_picture(tmp_path / "a.png", RGB))
    assert np.array_equal(read_one(loaded[:7], 2), RGB[:, :7].transpose(2, 0, 1))


@pytest.mark.parametrize("name", ["rgb.png", "head.nii"])
def test_what_was_read_reads_again_unchanged(tmp_path, name):
    first = read_one(FILES[name](tmp_path / name), 2)
    again = read_one(first, 3)
    assert np.array_equal(first, again) and np.array_equal(first.affine, again.affine)
    assert first.meta["white"] == again.meta["white"]


def test_a_simpleitk_picture_is_upright(tmp_path):
    assert np.array_equal(read_one(sitk.ReadImage(write_picture(tmp_path / "a.png", RGB)), 2), RGB.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.zeros(5), "neither a picture nor"), (np.zeros((0, 5)), "empty"), (np.zeros((5, 5), complex), "not real")],
)
def test_arrays_that_are_no_images_are_refused(values, cause):
    assert cause in failure(values, 2)


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="cannot read a float"):
        find_cases(3.5)
    with pytest.raises(InputError, match="needs the key 'image'"):
        find_cases({"img": "a.png"})
