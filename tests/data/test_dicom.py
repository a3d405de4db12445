import shutil

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from monai_ood.data.finding import describe, find_cases, require_one_sequence
from monai_ood.errors import InputError
from tests.data.helpers import assert_same_head, failure, names, read_all, read_one
from tests.data.writers import AXIAL, PATIENT, noise, truncate, write_dicom, write_dicom_series, write_enhanced_dicom

HEAD = noise(6, 5, 4)


def test_slices_are_ordered_by_position_whatever_their_names(tmp_path):
    write_dicom_series(tmp_path, HEAD, suffix="")
    (tmp_path / "README").write_text("exported on Monday")
    listing = find_cases(tmp_path)
    assert ([case.name for case in listing.cases], listing.passed_over) == ([str(tmp_path)], 1)
    assert_same_head(read_one(tmp_path), HEAD, AXIAL)


@pytest.mark.parametrize("compression", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_compressed_series(tmp_path, compression):
    head = noise(32, 33, 2)
    write_dicom_series(tmp_path, head, compression=compression)
    assert_same_head(read_one(tmp_path), head, AXIAL)


@pytest.mark.parametrize(("dtype", "lowest"), [(np.uint16, 0), (np.int16, -500)])
def test_lossless_jpeg(tmp_path, dtype, lowest):
    pixels = noise(8, 9, dtype=dtype) + lowest
    dataset = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", pixels, BitsStored=12))
    encoded = imagecodecs.ljpeg_encode(pixels.view(np.uint16) & 0xFFF, bitspersample=12)
    dataset.PixelData = encapsulate([encoded])
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.save_as(tmp_path / "a.dcm")
    assert np.array_equal(read_one(tmp_path, 2)[0], pixels)


def test_monochrome1_is_inverted_and_then_rescaled(tmp_path):
    tags = {"PhotometricInterpretation": "MONOCHROME1", "BitsStored": 12, "RescaleSlope": 2.5, "RescaleIntercept": -7}
    write_dicom_series(tmp_path, 4095 - HEAD, **tags)
    assert_same_head(read_one(tmp_path), HEAD * 2.5 - 7, AXIAL)


def test_enhanced_frames_have_their_own_position_and_slope(tmp_path):
    path = write_enhanced_dicom(tmp_path / "head.dcm", HEAD, slopes=[1, 2, 3, 4])
    assert_same_head(read_one(path), HEAD * [1, 2, 3, 4], AXIAL)


def test_a_tilted_gantry_gives_a_sheared_affine(tmp_path):
    tilted = AXIAL.copy()
    tilted[1, 2] = 1.5
    write_dicom_series(tmp_path, HEAD, tilted)
    assert_same_head(read_one(tmp_path), HEAD, tilted)


@pytest.mark.parametrize("pixels", [noise(5, 6), noise(5, 6, 3, dtype=np.uint8, top=256)])
def test_a_single_frame_is_a_picture_as_stored(tmp_path, pixels):
    path = write_dicom(tmp_path / "a", pixels, PhotometricInterpretation="RGB" if pixels.ndim == 3 else "MONOCHROME2")
    assert np.array_equal(read_one(path, 2), np.atleast_3d(pixels).transpose(2, 0, 1))


def test_a_file_without_preamble_or_suffix_is_found(tmp_path):
    dataset = pydicom.dcmread(write_dicom(tmp_path / "IM1", HEAD[0]))
    del dataset.file_meta
    dataset.preamble = None
    dataset.save_as(tmp_path / "IM1", implicit_vr=True, little_endian=True)
    assert np.array_equal(read_one(tmp_path, 2)[0], HEAD[0])


def test_series_in_one_folder_are_named_by_number(tmp_path):
    for prefix, number in (("A", 10), ("B", 2), ("C", 2)):
        write_dicom_series(tmp_path / "study", HEAD + ord(prefix), prefix=prefix, SeriesNumber=number)
    assert names(find_cases(tmp_path), tmp_path) == ["study#series=2", "study#series=2.2", "study#series=10"]
    assert [int(image.min() - HEAD.min()) for image in read_all(tmp_path)] == list(b"BCA")


@pytest.mark.parametrize("tag", ["TemporalPositionIdentifier", "EchoNumbers", "AcquisitionNumber"])
def test_repeated_positions_are_separate_volumes(tmp_path, tag):
    for prefix, time in (("A", 2), ("B", 1)):
        files = write_dicom_series(tmp_path, HEAD * time, prefix=prefix, SeriesInstanceUID="1.2.3", **{tag: time})
    assert [case.name for case in find_cases(tmp_path).cases] == [f"{tmp_path}#volume={n}" for n in (1, 2)]
    for time, image in enumerate(read_all(tmp_path), 1):
        assert_same_head(image, HEAD * time, AXIAL)
    files[1].unlink()
    assert "slices are missing" in failure(tmp_path)


def test_a_series_spread_over_folders_is_one_case_and_its_copy_another(tmp_path):
    files = write_dicom_series(tmp_path / "disc/a", HEAD)
    shutil.copytree(tmp_path / "disc/a", tmp_path / "disc/b")
    assert names(find_cases(tmp_path), tmp_path) == ["disc/a", "disc/b"]
    for k, file in enumerate(files):
        (tmp_path / "disc" / "ab"[k // 2] / file.name).unlink()
    assert_same_head(read_one(tmp_path), HEAD, AXIAL)


def test_a_copied_slice_a_planning_picture_and_a_report_are_passed_over(tmp_path):
    files = write_dicom_series(tmp_path, HEAD, SeriesInstanceUID="1.2.3")
    shutil.copy(files[0], tmp_path / "copy.dcm")
    write_dicom(tmp_path / "plan.dcm", noise(9, 9), SeriesInstanceUID="1.2.3", SeriesNumber=1)
    report = pydicom.dcmread(files[0], stop_before_pixels=True)
    report.SOPClassUID = uid.BasicTextSRStorage
    report.save_as(tmp_path / "report.dcm", enforce_file_format=True)
    assert find_cases(tmp_path).passed_over == 3
    assert_same_head(read_one(tmp_path), HEAD, AXIAL)


def test_a_gap_is_known_before_reading(tmp_path):
    write_dicom_series(tmp_path, HEAD)[1].unlink()
    assert "gap of 10 mm after slice 1" in find_cases(tmp_path).cases[0].error


@pytest.mark.parametrize("compression", [None, uid.RLELossless])
def test_a_file_cut_anywhere_is_a_failed_case(tmp_path, compression):
    whole = write_dicom(tmp_path / "IM1", noise(8, 8), compression=compression).read_bytes()
    for length in range(132, len(whole) - 8, 7):
        (tmp_path / "IM1").write_bytes(whole[:length])
        assert "truncated" in failure(tmp_path).removeprefix(str(tmp_path))


def test_a_truncated_last_slice_fails_its_series(tmp_path):
    last = truncate(write_dicom_series(tmp_path, HEAD)[-1], -10)
    assert f"{last.name}: truncated" in failure(tmp_path)


def test_subjects_are_opaque_and_no_identifier_is_kept(tmp_path):
    for folder, patient in (("a", PATIENT["PatientID"]), ("b", PATIENT["PatientID"]), ("c", "MRN0815")):
        write_dicom_series(tmp_path / folder, HEAD, PatientID=patient)
    listing = find_cases(tmp_path)
    a, b, c = listing.cases
    assert a.subject == b.subject != c.subject and listing.subject_source == "DICOM patients"
    kept = repr([a, a.sources[0].content, describe(a), read_one(a).meta])
    assert not any(value in kept for value in PATIENT.values())


def test_patients_who_were_all_given_one_placeholder_id_are_told_apart_by_study(tmp_path):
    for study in ("1.2.3", "1.2.4"):
        write_dicom(tmp_path / f"{study}.dcm", HEAD[0], PatientID="ANONYMOUS", StudyInstanceUID=study)
    assert len({case.subject for case in find_cases(tmp_path).cases}) == 2


def test_details_come_from_the_header(tmp_path):
    write_dicom_series(tmp_path, HEAD, RepetitionTime=500, EchoTime=12.5, Manufacturer="Acme")
    assert describe(find_cases(tmp_path).cases[0]) == {
        **{"description": "T1 axial", "modality": "MR", "TR": "500", "TE": "12.5", "scanner": "Acme"},
        **{"sequence": "T1w", "shape": "6x5x4", "spacing": "2x3x5"},
    }


def protocol(description, technique, repetition, echo, inversion=None):
    keywords = ("SeriesDescription", "ScanningSequence", "RepetitionTime", "EchoTime", "InversionTime")
    return dict(zip(keywords, (description, technique.split(), repetition, echo, inversion), strict=True))


T1 = [
    protocol("t1_mprage_sag", "GR IR", 2300, 2.98, 900),
    protocol("Sag 3D BRAVO", "RM", 8.2, 3.2, 450),
    protocol("Ax T1 FLAIR", "SE IR", 2000, 24, 800),
    protocol("sT1W_3D_TFE", "GR", 9.6, 4.6),
]
FLAIR = [protocol("t2_tirm_dark-fluid", "SE IR", 9000, 81, 2500), protocol("3D Brain FLAIR", "SE", 4800, 340)]
T2 = [protocol("t2_tse_tra", "SE", 6000, 100), protocol("Ax FSE", "SE", 3000, 80)]


def cases_of(folder, protocols, series=None):
    for number, tags in enumerate(protocols):
        write_dicom(folder / f"{number}.dcm", HEAD[0], **tags)
    return find_cases(folder, series).cases


@pytest.mark.parametrize(
    ("protocols", "intruder"),
    [
        (T1, T2[0]),
        (T1, protocol("AAHead_Scout", "GR", 3.15, 1.37)),
        (T1, {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}),
        (T1, {"Modality": "CT"}),
        (FLAIR, T2[1]),
        (T2, protocol("trace", "EP", 5000, 90)),
    ],
)
def test_one_sequence_from_several_scanners_passes_and_a_mix_does_not(tmp_path, protocols, intruder):
    require_one_sequence(cases_of(tmp_path, protocols))
    with pytest.raises(InputError, match=r"mix 2 sequences.*--series"):
        require_one_sequence(cases_of(tmp_path, [*protocols, intruder]))


@pytest.mark.parametrize("pattern", ["T1", "t1*sag|T1W", "t1w_|MPRAGE"])
def test_selecting_a_series_skips_the_rest(tmp_path, pattern):
    cases = cases_of(tmp_path, [T1[0], T2[0], T1[3]], pattern)
    assert [case.skipped for case in cases] == [False, True, False]
    require_one_sequence(cases)


def test_selecting_a_series_does_not_hide_a_slice_that_may_belong_to_it(tmp_path):
    truncate(write_dicom_series(tmp_path, HEAD)[-1], 150)
    (tmp_path / "other.nii").touch()
    cases = find_cases(tmp_path, series="T1").cases
    assert sorted((case.skipped, bool(case.error)) for case in cases) == [(False, False), (False, True), (True, False)]
