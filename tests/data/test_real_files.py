"""Files from real scanners, against dcm2niix's output or the format's own library."""

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from monai_ood.data.finding import find_cases
from monai_ood.data.reading import read_mask
from tests.data.helpers import assert_same_head, failure, read_all, read_one

OWN_REFERENCE = (
    "ge_ascending ge_descending uih_t1_sagittal_slab philips_oblique_rescale philips_nonsquare_pixels "
    "siemens_enhanced_multiframe siemens_mosaic"
)
REFERENCES = {
    **{name: [name] for name in OWN_REFERENCE.split()},
    **{f"ge_{v}": ["ge_ascending"] for v in ("no_extension_shuffled", "with_readme", "interleaved_instance_numbers")},
    **{f"philips_{v}": ["philips_oblique_rescale"] for v in ("jpeg2000", "jpegls", "rle", "monochrome1")},
    "ge_two_series": ["ge_ascending", "ge_descending"],
}


@pytest.fixture(scope="module")
def formats(shared_data):
    return shared_data / "formats"


def assert_as_nibabel_reads(inputs, *paths):
    expected = []
    for file in map(nibabel.load, paths):
        expected += [(v, file.affine) for v in np.moveaxis(file.get_fdata().reshape(*file.shape[:3], -1), -1, 0)]
    for image, (values, affine) in zip(read_all(inputs), expected, strict=True):
        assert_same_head(image, values, affine)


@pytest.mark.parametrize("folder", REFERENCES)
def test_dicom_matches_dcm2niix(formats, folder):
    references = [formats / "reference" / f"{name}.nii.gz" for name in REFERENCES[folder]]
    assert_as_nibabel_reads(formats / "dicom" / folder, *references)


def test_a_missing_slice_is_named(formats):
    assert "gap of 10 mm" in failure(formats / "dicom/ge_missing_slice")


@pytest.mark.parametrize("entry", ["", "DICOMDIR"])
def test_a_dicomdir_gives_one_case_a_series(formats, entry):
    folder = formats / "dicom/dicomdir"
    series = {}
    for path in folder.glob("*/*/*"):
        series.setdefault(pydicom.dcmread(path).SeriesInstanceUID, set()).add(path)
    cases = find_cases(folder / entry).cases
    assert sorted(sorted(case.files) for case in cases) == sorted(map(sorted, series.values()))
    assert len({case.subject for case in cases}) == 2


def test_dicom_time_points_are_separate_volumes(formats):
    reference = nibabel.load(formats / "reference/philips_4d_3timepoints.nii.gz")
    volumes = read_all(formats / "dicom/philips_4d_3timepoints")
    # This reference is in Philips's private units, one factor away from the standard rescale.
    values = reference.get_fdata() * volumes[0].numpy().max() / reference.get_fdata()[..., 0].max()
    for image, right in zip(volumes, np.moveaxis(values, -1, 0), strict=True):
        assert_same_head(image, right, reference.affine)


def test_one_slice_is_the_same_in_every_transfer_syntax(formats):
    cases = [case for case in find_cases(formats / "dicom/single").cases if "MR_small" in case.name]
    first, *others = (image.numpy() for image in read_all(cases, 2))
    assert (first.shape, first.min(), first.max(), len(others)) == ((1, 64, 64), 127, 2145, 4)
    assert all(np.array_equal(first, other) for other in others)


def test_one_head_is_the_same_in_every_container(formats):
    paths = sorted((formats / "volumes").glob("same*"))
    assert_as_nibabel_reads(paths, *[formats / "volumes/same_ras.nii.gz"] * 9)


@pytest.mark.parametrize(
    "name",
    [
        *("sheared_sform.nii.gz", "ixi_psr_oblique_slope.nii.gz", "las_bigendian.nii"),
        *("nifti2_4d.nii.gz", "oblique_4d.nii.gz", "scl_slope_4d.nii", "nibabel_test_4d.mgz"),
    ],
)
def test_volumes_are_as_nibabel_reads_them_one_a_time_point(formats, name):
    assert_as_nibabel_reads(formats / "volumes" / name, formats / "volumes" / name)


def test_nrrd_is_as_simpleitk_reads_it(formats, tmp_path):
    path = formats / "volumes/slicer_brain1.nrrd"
    sitk.WriteImage(sitk.ReadImage(path), tmp_path / "converted.nii")
    assert_as_nibabel_reads(path, tmp_path / "converted.nii")


def test_a_negative_background_and_a_mask_of_float_classes_survive(formats):
    image = read_one(formats / "volumes/brats_pat0001_flair_zscore.nii.gz")
    assert image.numpy()[0, 0, 0, 0] == pytest.approx(-3.62, abs=0.01)
    path = formats / "volumes/brats_pat0001_seg.nii.gz"
    assert np.array_equal(read_mask(path, image), np.asarray(nibabel.load(path).dataobj) >= 1)


@pytest.mark.parametrize(
    ("name", "grey_levels"),
    {
        "rgb.png": 0,
        "rgba.png": 0,
        "rgb16.png": 0,
        "rgb16.tif": 0,
        "palette.png": 3,
        "cmyk.jpg": 3,
        "exif6.jpg": 3,
    }.items(),
)
def test_one_field_is_the_same_in_every_colour_encoding(formats, name, grey_levels):
    right = np.asarray(Image.open(formats / "images2d/blood_rgb.png")).transpose(2, 0, 1)
    image = read_one(formats / f"images2d/blood_{name}", 2)
    white = image.meta["white"] or 255 * 16  # the 16-bit files hold 12 bits, and do not say so
    assert np.abs(image.numpy() * 255 / white - right).mean() <= grey_levels


@pytest.mark.parametrize("name", ["mr_gray16.png", "mr_gray16.tif"])
def test_sixteen_bits_are_not_clipped(formats, name):
    values = read_one(formats / "images2d" / name, 2).numpy()
    assert (values.shape, values.min(), values.max()) == ((1, 256, 230), 1, 672)


@pytest.mark.parametrize("spatial_dims", [2, 3])
def test_a_tiff_stack_is_a_volume(formats, spatial_dims):
    path = formats / "images2d/mr_stack_40pages.tif"
    assert np.array_equal(read_one(path, spatial_dims), tifffile.imread(path).T[None])


def test_three_sequences_are_three_channels_with_a_mask(formats):
    image = read_one(formats / "images2d/lgg_3sequences.tif", 2)
    path = formats / "images2d/lgg_3sequences_mask.tif"
    assert image.shape == (3, 256, 256)
    assert np.array_equal(read_mask(path, image), tifffile.imread(path) == 255)


def test_edf_has_its_channels_and_rate_and_no_annotation_track(formats):
    signal = read_one(formats / "eeg/S001R01.edf", 1)
    assert (signal.shape, signal.meta["sampling_rate"], len(signal.meta["channel_names"])) == ((64, 61 * 160), 160, 64)
