"""A mask lies on the study as ITK reads it, and a label that is drawn there comes back on our grid."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from monai_ood import InputError
from monai_ood.data.finding import find_cases
from monai_ood.label.geometry import ViewerGrid
from tests.data.writers import AXIAL, noise, slice_geometry, write_dicom, write_enhanced_dicom, write_nifti

PICTURE, VOLUME = noise(6, 6, dtype=np.uint8, top=256), noise(5, 5, 5, dtype=np.uint8, top=256)


def flat_nrrd(path):
    image = sitk.GetImageFromArray(PICTURE)
    image.SetSpacing((0.5, 2)), image.SetOrigin((7, -9))
    sitk.WriteImage(image, path)


def turned_photo(path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(PICTURE).save(path, exif=exif)


def nifti(qform_code, sform_code):
    def write(path):
        image = nib.Nifti1Image(VOLUME, None)
        image.set_qform(AXIAL, qform_code)
        image.set_sform(AXIAL + np.outer([30, 0, 0, 0], [0, 0, 0, 1]), sform_code)
        nib.save(image, path)

    return write


WRITERS = {
    "slice.dcm": lambda path: write_dicom(path, PICTURE, **slice_geometry(AXIAL, 3)),
    "frames.dcm": lambda path: write_enhanced_dicom(path, VOLUME),
    "flat.nrrd": flat_nrrd,
    "spaced.tif": lambda path: tifffile.imwrite(path, PICTURE, resolution=(20, 40), resolutionunit="centimeter"),
    "turned.png": turned_photo,
    "two_forms.nii": nifti(1, 2),
    "no_form.nii": nifti(0, 0),
}


def read(path):
    return find_cases(path).cases[0].read(3)


@pytest.mark.parametrize("name", WRITERS)
def test_a_mask_covers_the_same_voxels_for_itk_and_comes_back(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    image, study = read(path), sitk.ReadImage(path)
    bright, grid = image.numpy()[0] > 128, ViewerGrid(path, image)
    sitk.WriteImage(grid.for_viewer(bright.astype(np.uint8)), tmp_path / "mask.nrrd")
    mask = sitk.ReadImage(tmp_path / "mask.nrrd")
    assert mask.IsSameImageGeometryAs(study)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(mask), sitk.GetArrayFromImage(study) > 128)
    sitk.WriteImage(mask if mask.GetDimension() == 3 else sitk.JoinSeries([mask]), tmp_path / "from_slicer.nii.gz")
    np.testing.assert_array_equal(grid.from_viewer(tmp_path / "from_slicer.nii.gz"), bright)


def test_a_cropped_label_is_put_in_its_place_and_a_stray_one_is_refused(tmp_path):
    image = read(path := write_nifti(tmp_path / "scan.nii", VOLUME))
    grid, outline = ViewerGrid(path, image), np.zeros(VOLUME.shape, np.uint8)
    outline[1:3, 2, 3] = 1
    cropped = grid.for_viewer(outline)[1:4, 2:, 2:]
    sitk.WriteImage(cropped, tmp_path / "a.seg.nrrd")
    np.testing.assert_array_equal(grid.from_viewer(tmp_path / "a.seg.nrrd"), outline)
    cropped.SetOrigin((900, 0, 0))
    sitk.WriteImage(cropped, tmp_path / "b.nrrd")
    with pytest.raises(InputError, match="outside its study"):
        grid.from_viewer(tmp_path / "b.nrrd")
