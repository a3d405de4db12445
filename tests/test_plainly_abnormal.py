"""Nothing that anyone can see to be abnormal is called normal."""

import nibabel as nib
import numpy as np
import pytest
import torch
from scipy import ndimage

from monai_ood import Detector
from monai_ood.data.phantoms import phantom, write_phantom_task
from monai_ood.export import ScoreGraph
from monai_ood.scores import Glance, Inverted
from tests.contract import check_gross_inputs
from tests.gross import inverted, parts_swapped
from tests.support import glance, quick_fit


def test_pictures(slices):
    check_gross_inputs(quick_fit(slices / "train", steps=30), slices / "test/normal")


def textures(count, seed):
    """Like stained tissue in a JPEG: brightness changes from pixel to pixel, and tints only slowly."""
    random = np.random.default_rng(seed)
    tints = ndimage.gaussian_filter(random.normal(0, 0.3, (count, 3, 32, 32)), (0, 0, 3, 3))
    return (0.5 + tints + random.normal(0, 0.1, (count, 1, 32, 32))).clip(0, 1).astype(np.float32)


def test_a_seam_is_seen_in_a_texture():
    torch.manual_seed(0)
    (looking := Glance(400, 400)).fit([torch.from_numpy(textures(60, 0))])
    normal, random = textures(100, 1), np.random.default_rng(0)
    swapped = np.stack([parts_swapped(own, random) for own in normal])
    before, after = (looking(torch.from_numpy(own))["ruined"] for own in (normal, swapped))
    assert (after > before.quantile(0.99)).float().mean() >= 0.95


def lit(count, seed):
    """As often dark as bright, but the redder a place is, the more detail it has."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(0, 1, (count, 1, 16, 16)), (0, 0, 2, 2), mode="wrap")
    grain = random.normal(0, 0.06, field.shape) * (field > 0)
    return (0.5 + 0.5 * field * np.array([1, 0, -1])[:, None, None] + grain).astype(np.float32)


def test_a_negative_is_flagged_where_its_tones_are_usual(tmp_path):
    quick_fit(list(lit(300, 0)), steps=10, overrides=glance(64, 80), out=tmp_path)
    detector, normal = Detector.load(tmp_path, "cpu"), list(lit(60, 1))
    negatives = detector.score([inverted(own, None) for own in normal])
    assert np.mean([bool(own.is_ood) for own in negatives]) >= 0.95
    assert np.mean([own.explanation == Inverted.says for own in negatives]) >= 0.8
    assert sum(bool(own.is_ood) for own in detector.score(normal)) <= 8
    items = detector.preprocessing(detector.preprocessing.read(negatives[0].case)).items
    assert ScoreGraph(tmp_path)(items)[0].item() == pytest.approx(negatives[0].score, rel=1e-3)


@pytest.mark.parametrize(("mean", "takes_alarms"), [(-1.9, True), (-6, False), (0, False)])
def test_polarity_takes_false_alarms_only_where_they_help(mean, takes_alarms):
    normal = mean + torch.randn(2000, generator=torch.Generator().manual_seed(0))
    (evidence := Inverted()).rescale(normal)
    assert (evidence({"inverted": normal.quantile(0.99)[None]}).item() > 4) == takes_alarms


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
