import gzip
import tracemalloc

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

from monai_ood.data.finding import describe, find_cases
from tests.data.helpers import failure, read_one
from tests.data.writers import noise, truncate, write_dicom, write_itk, write_nifti, write_picture

HEAD = noise(20, 20, 20, dtype=np.int16)
PICTURE = noise(64, 64, dtype=np.uint8, top=256)
WRITERS = {
    **dict.fromkeys(("a.png", "a.jpg", "a.bmp", "a.tif"), lambda path: write_picture(path, PICTURE)),
    "deep.png": lambda path: write_picture(path, noise(64, 64)),
    "pages.tif": lambda path: write_picture(path, PICTURE, save_all=True, append_images=[Image.fromarray(PICTURE)] * 5),
    "stack.tif": lambda path: tifffile.imwrite(path, HEAD),
    "imagej.tif": lambda path: tifffile.imwrite(path, HEAD, imagej=True),
    **dict.fromkeys(("a.nii", "a.nii.gz", "a.mgz"), lambda path: write_nifti(path, HEAD)),
    **dict.fromkeys(("a.nrrd", "a.mha"), lambda path: write_itk(path, HEAD)),
    **dict.fromkeys(("packed.nrrd", "packed.mha"), lambda path: write_itk(path, HEAD, compress=True)),
    "a.npy": lambda path: np.save(path, HEAD),
    "a.dcm": lambda path: write_dicom(path, PICTURE),
}


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_and_empty_files_are_failed_cases(tmp_path, name):
    WRITERS[name](tmp_path / name)
    for keep, cause in ((0.75, "truncated"), (0.55, "truncated"), (30, "truncated"), (0, "the file is empty")):
        truncate(tmp_path / name, keep)
        assert f"{name}: {cause}" in failure(tmp_path)
    assert "empty" in describe(find_cases(tmp_path).cases[0])["error"]


@pytest.mark.parametrize(("name", "write", "voxels"), [("a.hdr", write_nifti, "a.img"), ("a.mhd", write_itk, "a.raw")])
def test_a_header_without_its_voxels(tmp_path, name, write, voxels):
    write(tmp_path / name, HEAD)
    (tmp_path / voxels).unlink()
    assert f"{voxels} is missing" in failure(tmp_path)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_values_that_are_not_finite_as_float32(tmp_path, value):
    head = HEAD.astype(float)
    head[1, 2, 3:5] = value
    assert "2 of its values are NaN or infinite" in failure(write_nifti(tmp_path / "a.nii", head))


def test_a_constant_image_is_read(tmp_path):
    assert np.array_equal(read_one(write_picture(tmp_path / "a.png", PICTURE * 0), 2), np.zeros((1, 64, 64)))


def test_an_affine_that_flattens_the_volume(tmp_path):
    file = nibabel.Nifti1Image(HEAD, None)
    file.header.set_sform(np.diag([1, 1, 0, 1]), code=1)
    file.to_filename(tmp_path / "a.nii")
    assert "spacing or orientation" in failure(tmp_path)


def claiming(path, side):
    """A tiny file whose header promises a cube of this side."""
    if ".nii" in path.name:
        header = nibabel.Nifti1Header()
        header.set_data_shape((side,) * 3)
        header["vox_offset"] = 352
        content = header.binaryblock + bytes(100)
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    elif path.suffix == ".dcm":
        dataset = pydicom.dcmread(write_dicom(path, PICTURE))
        dataset.Rows = dataset.Columns = dataset.NumberOfFrames = side
        dataset.save_as(path)
    else:
        content = write_itk(path, HEAD, compress="packed" in path.name).read_bytes()
        path.write_bytes(content.replace(b"20 20 20", b"%d %d %d" % ((side,) * 3)))
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "packed.nrrd", "packed.mha", "a.dcm"])
@pytest.mark.parametrize(("side", "cause"), [(30000, "limit of 2,147,483,648 voxels"), (1024, "header calls for")])
def test_an_inflated_header_is_refused_without_allocating(tmp_path, name, side, cause):
    path = claiming(tmp_path / name, side)
    tracemalloc.start()
    try:
        assert cause in failure(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}, {}]]))
    assert "Python objects" in failure(tmp_path, 2)
