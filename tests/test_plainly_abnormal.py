"""Nothing that anyone can see to be abnormal is called normal."""

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from monai_ood import Detector
from monai_ood.data.phantoms import phantom, write_phantom_task
from tests.contract import check_gross_inputs
from tests.support import quick_fit


def test_pictures(slices):
    check_gross_inputs(quick_fit(slices / "train", steps=30), slices / "test/normal")


def test_slices(slice_model, slices):
    check_gross_inputs(Detector.load(slice_model, "cpu"), slices / "test/normal")


def test_volumes(volume_model, volumes):
    check_gross_inputs(Detector.load(volume_model, "cpu"), volumes / "test/normal")


def test_volumes_slice_by_slice(volumes):
    check_gross_inputs(quick_fit(volumes / "train", "brain_mri_2d", 30), volumes / "test/normal")


@pytest.mark.parametrize("bundle", ["brain_mri_2d", "brain_mri_3d"])
def test_a_ball_outside_the_training_box_is_flagged_and_mapped(bundle, tmp_path):
    write_phantom_task(tmp_path, train=20, test=0, size=50, dims=3)
    detector, mm = quick_fit(tmp_path / "train", bundle, overrides={"batch_size": 2}), 4
    head = np.pad(phantom(np.random.default_rng(5), 50, 3)[0], ((0, 0), (0, 14), (0, 0)))
    ball = np.linalg.norm(np.moveaxis(np.indices(head.shape), 0, -1) - (24.5, 50, 24.5), axis=-1) < 20 / mm
    plain, touched = detector.score(
        [nib.Nifti1Image(own, np.diag([mm] * 3 + [1])) for own in (head, head + 170 * ball.astype(np.uint8))]
    )
    assert not plain.is_ood and touched.is_ood and "outside the outline" in touched.explanation
    assert touched.mask[ball].mean() > 0.5


def test_a_slice_of_air_is_not_learned_as_a_head(slices, capsys):
    air = [np.abs(np.random.default_rng(seed).normal(0, 3, (32, 32))) for seed in range(10)]
    air[5:] = [ndimage.gaussian_filter(np.tile(own, (2, 2)), 0.6) for own in air[5:]]  # as if interpolated
    detector = quick_fit([slices / "train", *air], "brain_mri_2d", 30)
    assert "Left out 10 blank images" in capsys.readouterr().out
    assert all(result.is_ood for result in detector.score(air))
