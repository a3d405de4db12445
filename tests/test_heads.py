"""The same head gets the same answer, however it is stored, scaled or placed."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.transforms import LoadImage
from nibabel import orientations
from PIL import Image
from scipy import ndimage

from monai_ood import Detector, InputError
from monai_ood.data.phantoms import FIELD_OF_VIEW, phantom
from monai_ood.transforms.intensity import normalise_mri
from tests.data.writers import write_dicom_series
from tests.support import command, quick_fit, read_rows, write_rows

SPACING = FIELD_OF_VIEW / 24
AFFINE = np.diag([SPACING] * 3 + [1])
HEAD, LESION = phantom(np.random.default_rng(5), 24, 3, lesion=(0.33, 0.2, 0.1))
LESION_MM = np.argwhere(LESION).mean(0) * SPACING


@pytest.fixture(scope="module", params=["brain_mri_3d", "brain_mri_2d"])
def model(request, volumes, tmp_path_factory):
    if request.param == "brain_mri_3d":
        return request.getfixturevalue("volume_model")
    coarse = {
        "loss#local#mass_radius": [12, 35],
        "loss#local#masses": 2,
        "loss#local#mass_contrast": [0.1, 0.6],
        "loss#local#spots": 1,
        "loss#local#darker": 0.5,
    }
    quick_fit(volumes / "train", request.param, 500, coarse, out=(folder := tmp_path_factory.mktemp("sliced")))
    return folder


@pytest.fixture(scope="module")
def detector(model):
    return Detector.load(model, "cpu")


@pytest.fixture(scope="module")
def upright(detector):
    return detector.score(nib.Nifti1Image(HEAD, AFFINE))


def reoriented(axes):
    change = orientations.ornt_transform(orientations.axcodes2ornt("RAS"), orientations.axcodes2ornt(axes))
    return nib.Nifti1Image(HEAD, AFFINE).as_reoriented(change)


def peak_mm(anomaly, affine):
    return nib.affines.apply_affine(affine, np.unravel_index(anomaly.argmax(), anomaly.shape))


@pytest.mark.parametrize("axes", ["RAS", "LAS", "PSR"])
def test_the_map_lies_on_the_inputs_grid(axes, model, upright, tmp_path):
    image = reoriented(axes)
    nib.save(image, tmp_path / "head.nii.gz")
    assert command("score", model, tmp_path / "head.nii.gz", "--out", tmp_path / "out", "--maps").exit_code == 0
    [row] = read_rows(tmp_path / "out/scores.csv")
    written, mask = nib.load(tmp_path / "out" / row["map"]), nib.load(tmp_path / "out" / row["mask"])
    assert written.shape == mask.shape == image.shape and written.get_data_dtype() == np.float32
    np.testing.assert_allclose(written.affine, image.affine, atol=1e-4)
    assert np.linalg.norm(peak_mm(written.get_fdata(), written.affine) - LESION_MM) < 2 * SPACING
    assert row["is_ood"] == "true" and float(row["score"]) == pytest.approx(upright.score, abs=1e-3)
    finding = read_rows(tmp_path / "out/findings.csv")[0]
    assert np.linalg.norm([float(finding[f"{axis}_mm"]) for axis in "xyz"] - LESION_MM) < 2 * SPACING


@given(st.permutations([("R", "L"), ("A", "P"), ("S", "I")]), st.tuples(*[st.booleans()] * 3), st.sampled_from("hifd"))
def test_any_orientation_and_type_gives_the_same_map(detector, upright, axes, flips, dtype):
    image = reoriented([pair[flip] for pair, flip in zip(axes, flips, strict=True)])
    result = detector.score(nib.Nifti1Image(np.asarray(image.dataobj).astype(dtype), image.affine))
    assert result.score == upright.score
    restored = nib.as_closest_canonical(nib.Nifti1Image(result.map, result.affine))
    np.testing.assert_allclose(restored.get_fdata(), upright.map, atol=1e-6)


def test_any_container_gives_the_same_score(detector, upright, tmp_path):
    nib.save(reoriented("LPS"), path := tmp_path / "head.nii")
    write_dicom_series(tmp_path / "dicom", HEAD.astype(np.int16), AFFINE)
    inputs = [tmp_path / "dicom", sitk.ReadImage(path), LoadImage()(path), HEAD, torch.from_numpy(HEAD)[None]]
    assert [result.score for result in detector.score(inputs)] == pytest.approx([upright.score] * 5, abs=1e-3)


@pytest.mark.parametrize(("scale", "offset"), [(37, 0), (0.013, -3.62), (1, 1000)])
def test_units_do_not_matter(scale, offset, detector, upright):
    result = detector.score(nib.Nifti1Image(HEAD * np.float32(scale) + offset, AFFINE))
    assert result.p_value == upright.p_value
    np.testing.assert_allclose(result.map, upright.map, atol=0.02)


@pytest.mark.parametrize("background", [0.0, -1000.0, 5000.0])
def test_a_mask_may_be_filled_with_anything(background):
    brain = np.zeros((20, 20, 20), bool)
    brain[4:16, 4:16, 4:16] = True
    values = np.random.default_rng(0).triangular(12, 140, 150, brain.shape) * brain
    z_scored = np.where(brain, (values - values[brain].mean()) / values[brain].std(), background)
    expected, found = (normalise_mri(torch.tensor(volume).float()[None])[0].numpy() for volume in (values, z_scored))
    assert not found[~brain].any()
    np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("plane", [(0, 1), (1, 2)])
def test_a_moved_head_lights_up_in_the_same_place(plane, detector, upright):
    def move(values):
        turned = ndimage.rotate(np.pad(values.astype(np.float32), 3), 8, plane, reshape=False)
        return ndimage.shift(turned, (10 / SPACING, 0, 0))

    result = detector.score(nib.Nifti1Image(move(HEAD), AFFINE))
    assert result.is_ood and np.corrcoef(result.map.ravel(), move(upright.map).ravel())[0, 1] > 0.8


@pytest.mark.parametrize("zoom", [(3, 3, 3), (2, 2, 0.7)])
def test_other_spacings_light_up_in_the_same_place(zoom, detector):
    resampled = ndimage.zoom(HEAD.astype(np.float32), zoom, grid_mode=True, mode="nearest")
    spacing = FIELD_OF_VIEW / np.array(resampled.shape)
    affine = nib.affines.from_matvec(np.diag(spacing), (spacing - SPACING) / 2)
    result = detector.score(nib.Nifti1Image(resampled, affine))
    assert result.map.shape == resampled.shape
    assert np.linalg.norm(peak_mm(result.map, affine) - LESION_MM) < 2 * SPACING


def test_a_lesion_and_a_spoiled_scan_have_their_own_p_values(detector, upright):
    healthy = phantom(np.random.default_rng(5), 24, 3)[0]
    blurred = detector.score(ndimage.gaussian_filter(healthy.astype(np.float32), (0, 1.2, 0)))
    assert upright.p_local <= 0.05 and blurred.p_whole <= 0.05
    assert upright.parts["local"] > blurred.parts["local"] and blurred.parts["whole"] > upright.parts["whole"]


def test_a_picture_is_not_judged_by_volumes(detector):
    with pytest.raises(InputError, match="it is a picture"):
        detector.score(HEAD[:, :, 12])


def test_a_volume_is_not_judged_by_pictures(slice_model):
    with pytest.raises(InputError, match="calibrated on pictures"):
        Detector.load(slice_model).score(nib.Nifti1Image(HEAD, AFFINE))


def test_one_slice_as_nifti_is_the_picture_that_a_radiologist_sees(slice_model, slices):
    detector, picture = Detector.load(slice_model), np.array(Image.open(slices / "test/lesion/000.png"))
    expected, found = detector.score(picture), detector.score(nib.Nifti1Image(picture[::-1, ::-1].T[..., None], AFFINE))
    assert found.score == expected.score
    np.testing.assert_array_equal(found.map[::-1, ::-1, 0].T, expected.map)


def test_sequences_can_be_channels(volumes, tmp_path):
    paths = sorted((volumes / "train").iterdir())
    rows = [{"image": first, "image_2": second} for first, second in zip(paths, paths[::-1], strict=True)]
    detector = quick_fit(write_rows(tmp_path / "train.csv", rows), "brain_mri_3d", overrides={"batch_size": 2})
    assert detector.about["image_shape"][0] == 2 and detector.score(np.stack([HEAD, HEAD])).map.shape == HEAD.shape
    with pytest.raises(InputError, match="it has 1 channels, and this model takes 2"):
        detector.score(HEAD)


def test_real_containers_of_one_head_agree(detector, shared_data):
    files = [path for path in (shared_data / "formats/volumes").glob("same*") if path.suffix not in (".zraw", ".img")]
    scores = [result.score for result in detector.score(files)]
    assert len(scores) == 9 and scores == pytest.approx([scores[0]] * 9, rel=1e-4)
