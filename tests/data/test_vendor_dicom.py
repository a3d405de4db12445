"""Generated files with the habits of real scanners."""

import numpy as np
import pydicom
import pytest
from pydicom.dataset import Dataset

from monai_ood.data.finding import find_cases, require_one_sequence
from monai_ood.errors import InputError
from monai_ood.report.dicom_seg import write_segmentation
from tests.data.helpers import assert_same_head, failure, names, read_all, read_one
from tests.data.test_dicom import T1, T2, cases_of, protocol
from tests.data.writers import AXIAL, noise, slice_geometry, write_dicom, write_dicom_series, write_enhanced_dicom

HEAD = noise(6, 5, 4)
CUBE, CUBIC = noise(8, 8, 4), np.array([[-2.0, 0, 0, 30], [0, -2.0, 0, 40], [0, 0, 5.0, -10], [0, 0, 0, 1]])
TILES = np.block([[CUBE[..., 2 * row + column].T for column in (0, 1)] for row in (0, 1)])
STUDY = {"StudyInstanceUID": "1.2.4", "FrameOfReferenceUID": "1.2.5"}


def write_slices(folder, heights, thicknesses, numbers):
    """Each slice's value is its height."""
    for height, thickness, number in zip(heights, thicknesses, numbers, strict=True):
        tags = slice_geometry(np.eye(4), height) | {"SliceThickness": thickness, "InstanceNumber": number}
        write_dicom(
            folder / f"{number}.dcm", np.full((4, 4), height, np.uint16), SeriesInstanceUID="1.2", **tags, **STUDY
        )
    return folder


@pytest.mark.parametrize("told_by", ["a private tag", "the b-value", "the instance number"])
def test_volumes_are_not_mixed_by_an_acquisition_number_that_varies_within_them(tmp_path, told_by):
    for volume, k in np.ndindex(3, 4):
        tags = {"InstanceNumber": 10 * k + (volume if told_by == "the instance number" else (volume + k) % 3)}
        if told_by == "a private tag":
            tags["private"] = {(0x2005, "Philips MR Imaging DD 005", 0x13): ("IS", 17 - volume)}
        elif told_by == "the b-value":
            tags["DiffusionBValue"] = 500.0 * volume
        tags |= slice_geometry(AXIAL, k) | {"AcquisitionNumber": 19 if volume + k > 3 else 22}
        write_dicom(tmp_path / f"{volume}{k}.dcm", HEAD[..., k].T * (1 + volume), SeriesInstanceUID="1.2", **tags)
    for factor, image in zip((1, 2, 3), read_all(tmp_path), strict=True):
        assert_same_head(image, HEAD * factor, AXIAL)


def test_a_siemens_mosaic_is_a_volume_for_each_time_point(tmp_path):
    corner = CUBIC @ np.array([[1, 0, 0, -4], [0, 1, 0, -4], [0, 0, 1, 0], [0, 0, 0, 1]])  # of the whole picture
    tags = {"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"], "Manufacturer": "SIEMENS", "SeriesInstanceUID": "1.2"}
    tags |= slice_geometry(corner, 0) | {"SliceThickness": 5, "SpacingBetweenSlices": 5}
    for time in (2, 1):
        count = {(0x0019, "SIEMENS MR HEADER", 0x0A): ("US", 4)}
        write_dicom(tmp_path / f"{3 - time}.dcm", TILES * time, AcquisitionNumber=time, private=count, **tags)
    for time, image in zip((1, 2), read_all(tmp_path), strict=True):
        assert_same_head(image, CUBE * time, CUBIC)
    assert "mosaic" in failure(write_dicom(tmp_path / "anonymised.dcm", TILES, **tags)).partition(": ")[2]


def test_a_uih_grid_is_a_volume(tmp_path):
    places = [Dataset() for _ in range(4)]
    for k, place in enumerate(places):
        place.ImagePositionPatient = slice_geometry(CUBIC, k)["ImagePositionPatient"]
    private = {
        (0x0065, "Image Private Header", 0x50): ("DS", 4),
        (0x0065, "Image Private Header", 0x51): ("SQ", places),
    }
    tags = slice_geometry(CUBIC, 0) | {"ImagePositionPatient": None, "SliceThickness": 5, "SpacingBetweenSlices": 5}
    write_dicom(tmp_path / "a.dcm", TILES, Manufacturer="UIH", private=private, **tags)
    assert_same_head(read_one(tmp_path), CUBE, CUBIC)


def test_an_enhanced_file_that_calls_itself_a_mosaic_is_read_by_its_frames(tmp_path):
    path = write_enhanced_dicom(tmp_path / "a.dcm", HEAD, ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"])
    assert_same_head(read_one(path), HEAD, AXIAL)


@pytest.mark.parametrize(
    ("thicknesses", "numbers"), [([4] * 4 + [8] * 3, [3, 1, 9, 7, 2, 5, 4]), ([None] * 7, range(7))]
)
def test_a_change_of_spacing_is_resampled_to_the_closer_one(tmp_path, thicknesses, numbers):
    image = read_one(write_slices(tmp_path / "ct", [0, 4, 8, 12, 16, 24, 32], thicknesses, numbers))
    assert_same_head(image, np.broadcast_to(4.0 * np.arange(9), (4, 4, 9)), np.diag([1, 1, 4, 1]))
    frames = find_cases(tmp_path).cases[0].sources[0].content
    write_segmentation(tmp_path / "seg.dcm", image.numpy()[0] > 20, frames)
    assert pydicom.dcmread(tmp_path / "seg.dcm").pixel_array.any((1, 2)).sum() == 2


@pytest.mark.parametrize(
    ("heights", "thicknesses", "numbers"),
    [
        ([0, 4, 8, 12, 20, 28, 32], [4] * 7, [0, 1, 2, 3, 5, 7, 8]),
        ([0, 4, 8, 16, 20, 24], [4] * 6, range(6)),
        ([0, 4, 8, 24, 32, 40], [4] * 3 + [8] * 3, range(6)),
    ],
)
def test_missing_slices_are_no_change_of_spacing(tmp_path, heights, thicknesses, numbers):
    assert "slices are missing" in failure(write_slices(tmp_path, heights, thicknesses, numbers))


@pytest.mark.parametrize(
    ("intruder", "sequence"),
    [
        (protocol("fcMRI Field Mapping", "GR", 20, 2.3), "fieldmap"),
        (protocol("3DpCASL", "GR", 4250, 9), "asl"),
        (protocol("WIP 7", "SE", 4549, 86) | {"DiffusionBValue": 2000.0}, "dwi"),
        (protocol("WIP 7", "SE", 4549, 86) | {"private": {(0x2001, "Philips Imaging DD 001", 3): ("FL", 800)}}, "dwi"),
        (protocol("TOF_3D", "GR", 21, 3.4), "angio"),
        (T1[0] | {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, "phase"),
    ],
)
def test_sequences_with_the_timing_of_others_are_told_apart(tmp_path, intruder, sequence):
    cases = cases_of(tmp_path, [T1[0] | {"DiffusionBValue": 0.0}, intruder])
    assert [case.details["sequence"] for case in cases] == ["T1w", sequence]
    with pytest.raises(InputError, match="mix 2") as refusal:
        require_one_sequence(cases)
    advised = find_cases(tmp_path, series=str(refusal.value).split('"')[1]).cases
    assert [case.skipped for case in advised] == [False, True]


def test_the_unweighted_volume_of_a_diffusion_series_is_not_t2(tmp_path):
    for b_value in (0.0, 1000.0):
        write_dicom_series(tmp_path, HEAD, prefix=b_value, SeriesInstanceUID="1.2", DiffusionBValue=b_value, **T2[1])
    assert [case.details["sequence"] for case in find_cases(tmp_path).cases] == ["dwi", "dwi"]


def test_the_slices_that_a_shell_names_are_one_volume_in_their_place(tmp_path):
    write_dicom_series(tmp_path / "head", HEAD, suffix="")
    chest, hand = (write_dicom(tmp_path / f"{name}.dcm", HEAD[0], Modality="DX") for name in ("chest", "hand"))
    listing = find_cases([hand, *sorted((tmp_path / "head").iterdir()), chest, hand])
    assert names(listing, tmp_path) == ["hand.dcm", "head", "chest.dcm", "hand.dcm#repeat=2"]
    assert_same_head(read_one(listing.cases[1]), HEAD, AXIAL)


def test_a_segmentation_beside_its_series_is_passed_over(tmp_path):
    write_dicom_series(tmp_path, HEAD, **STUDY)
    write_segmentation(tmp_path / "seg.dcm", HEAD > 500, find_cases(tmp_path).cases[0].sources[0].content)
    for inputs in (tmp_path, list(tmp_path.iterdir())):
        assert find_cases(inputs).passed_over == 1
        assert_same_head(read_one(inputs), HEAD, AXIAL)


@pytest.mark.parametrize(("stored", "declared"), [(-2000, -2000), (-2000, None), (8191, 8191)])
def test_the_padding_of_a_ct_becomes_its_air(tmp_path, stored, declared):
    body = np.full((8, 8, 3), 24, np.int16)
    body[2:6, 2:6] += 1000
    padded = body.copy()
    padded[::7, ::7] = stored
    write_dicom_series(tmp_path, padded, Modality="CT", RescaleIntercept=-1024, PixelPaddingValue=declared)
    assert_same_head(read_one(tmp_path), body - 1024, AXIAL)
