import pytest

from monai_ood import Detector
from monai_ood.benchmark.plan import CORE_METHODS
from monai_ood.bundles import overlay_names
from tests.contract import check_contract
from tests.support import GLIMPSE, quick_fit


@pytest.mark.parametrize("method", CORE_METHODS)
@pytest.mark.parametrize("bundle", ["natural_image", "brain_mri_2d"])
def test_every_method_on_pictures(method, bundle, slices, tmp_path):
    detector = quick_fit(slices / "train", bundle, 30, GLIMPSE, method=method)
    check_contract(detector, slices / "test", tmp_path, method == "incp")


@pytest.mark.parametrize("method", CORE_METHODS)
def test_every_method_on_volumes(method, volumes, tmp_path):
    overrides = {"batch_size": 2} | ({} if method in ("incp", "vae") else {"preprocessing#alignment": "centre"})
    detector = quick_fit(volumes / "train", "brain_mri_3d", 30, overrides, method=method)
    check_contract(detector, volumes / "test", tmp_path, method == "incp")


def test_volumes_slice_by_slice(volumes, tmp_path):
    check_contract(quick_fit(volumes / "train", "brain_mri_2d", 30, GLIMPSE), volumes / "test", tmp_path)


def test_a_trained_model(slice_model, slices, tmp_path):
    check_contract(Detector.load(slice_model, "cpu"), slices / "test", tmp_path)


@pytest.mark.parametrize("score", overlay_names("scores"))
def test_any_score_goes_with_any_loss(score, slices, tmp_path):
    check_contract(quick_fit(slices / "train", steps=9, method="bigeminal", score=score), slices / "test", tmp_path)
