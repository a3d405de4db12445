"""Public files of the kinds that readers get wrong, each against its right value."""

import nibabel
import numpy as np
import pytest

from monai_ood.data.finding import describe, find_cases, require_one_sequence
from monai_ood.errors import InputError
from tests.data.helpers import failure, read_all, read_one
from tests.data.test_real_files import assert_as_nibabel_reads
from tests.support import quick_fit


@pytest.fixture(scope="module")
def misread(shared_data):
    return shared_data / "misread"


def total(image):
    return image.numpy().sum(dtype=float)


def test_philips_diffusion_volumes_each_have_one_gradient(misread):
    sums = [total(image) / 1.07326007326007 for image in read_all(misread / "dicom/philips_dwi_order")]
    assert sums == pytest.approx([681580, 215161, 224062, 224982, 222323, 218416], abs=0.5)


def test_a_uih_grid(misread):
    assert_as_nibabel_reads(misread / "dicom/uih_grid", misread / "dicom/references/uih_grid.nii.gz")


def test_an_enhanced_file_that_says_mosaic(misread):
    (case,) = find_cases(misread / "dicom/xa30_says_mosaic").cases
    assert (case.details["shape"], case.details["spacing"]) == ("64x64x6", "3.38x3.38x2.4")
    assert total(read_one(case)) == 2516181


def test_a_ct_of_two_thicknesses(misread):
    image = read_one(misread / "dicom/ct_two_thicknesses")
    step = np.linalg.norm(image.affine[:3, 2])
    assert step == pytest.approx(4.22, abs=0.05)
    assert step * (image.shape[3] - 1) == pytest.approx(13 * 4.22 + 1.14 + 13 * 7.38, abs=0.05)


@pytest.mark.parametrize(
    ("folder", "sequences"), [("mix_unnoticed", {"T1w", "fieldmap", "asl"}), ("dwi_called_t2w", {"dwi"})]
)
def test_philips_sequences(misread, folder, sequences):
    assert {case.details["sequence"] for case in find_cases(misread / "dicom" / folder).cases} == sequences


def test_named_slices_are_their_folder_and_a_zip_gets_advice(misread):
    folder = misread / "dicom/slice_files"
    image = read_one(sorted(folder.iterdir()))
    assert image.shape == (1, 32, 32, 12) and np.array_equal(image, read_one(folder))
    with pytest.raises(InputError, match="unzip"):
        find_cases(misread / "dicom/zipped")


@pytest.mark.parametrize("name", ["nan_background", "sform_without_spacing"])
def test_nifti_is_its_reference(misread, name):
    assert_as_nibabel_reads(misread / f"nifti/{name}.nii.gz", misread / "nifti/references/head.nii.gz")


def test_spms_nan_and_a_head_in_metres(misread):
    image = read_one(path := misread / "nifti/spm_resliced.nii")
    assert image.shape[1:] == nibabel.load(path).shape and total(image) == pytest.approx(7749957.1, abs=0.5)
    assert "impossible size, 160 x 200 x 160 metres" in failure(misread / "nifti/says_metres.nii.gz")


def test_bids_derivatives_are_left_out(misread):
    cases = find_cases(misread / "bids/with_derivatives", series="_T1w").cases
    assert sorted(case.subject for case in cases) == ["sub-01", "sub-01", "sub-02", "sub-02"]


@pytest.mark.parametrize("folder", ["other_suffixes", "brats_names"])
def test_a_mix_of_suffixes_is_refused(misread, folder):
    cases = find_cases(misread / "bids" / folder).cases
    assert len({case.subject for case in cases}) == 2
    with pytest.raises(InputError, match="the cases mix"):
        require_one_sequence(cases)


@pytest.mark.parametrize(
    "name",
    ["mV.edf", "decimal_comma_header.edf", "one_record_short.edf", "gap_edf_d.edf", "biosemi.bdf", "brainvision"],
)
def test_a_recording_is_its_reference(misread, name):
    right = read_one(misread / "eeg/references/uV.edf", 1).numpy()
    assert right.std(1) == pytest.approx([22.95, 23.22, 22.21], abs=0.01)
    np.testing.assert_allclose(np.hstack(read_all(misread / "eeg" / name, 1)), right, atol=0.02)


def test_the_parts_of_an_edf_with_a_gap(misread):
    parts = [describe(case) for case in find_cases(misread / "eeg/gap_edf_d.edf", signals=True).cases]
    assert [(part["shape"], part.get("start_s")) for part in parts] == [("3x1500", None), ("3x1500", "75")]


@pytest.mark.parametrize(
    ("name", "names", "rate"),
    [
        ("numpy_header.txt", ["O1", "C4", "C3"], None),
        ("time_column.txt", ["C3", "C4", "O1"], 100),
        ("signal.csv", ["C3", "C4", "O1"], None),  # it states no rate, and takes the model's
        ("openbci.txt", ["EXG Channel 0", "EXG Channel 1", "EXG Channel 2"], 100),
    ],
)
def test_text_has_its_channels(misread, name, names, rate):
    signal = read_one(misread / "eeg" / name, 1)
    assert (len(signal), signal.meta["channel_names"], signal.meta["sampling_rate"]) == (3, names, rate)


def test_text_with_decimal_commas(misread):
    signal = read_one(misread / "eeg/decimal_comma.txt", 1).numpy()
    assert signal.shape == (1, 20000) and signal.std() == pytest.approx(22.89, abs=0.01)


@pytest.mark.parametrize(
    ("train", "alike"),
    [
        ("status_channel/train.edf", "marker.edf no_marker.edf"),
        ("duplicate_name/train.edf", "same.edf with_ecg.edf with_dummy.edf"),
        ("old_names/train.edf", "new.edf"),
        ("with_hypnograms", "references/uV.edf mV.edf"),
    ],
)
def test_recordings_that_differ_only_in_form_score_alike(misread, train, alike):
    train = misread / "eeg" / train
    results = quick_fit(train, "eeg", 2).score_all([train.parent / name for name in alike.split()])
    assert {result.status for result in results} == {"ok"}
    assert np.ptp([result.score for result in results]) < 1e-3
