"""A spoiled or misshapen head is flagged, and the flag says why. No network is needed for any of this."""

import nibabel as nib
import numpy as np
import pytest
import torch

import monai_ood
from monai_ood.data.phantoms import FIELD_OF_VIEW, phantom
from monai_ood.scores import OutOfRange, Reference
from tests import faults
from tests.support import command, quick_fit, read_rows

SIZE = 48
AFFINE = np.diag([FIELD_OF_VIEW / SIZE] * 3 + [1])
RANDOM = np.random.default_rng(0)
HEADS = [phantom(RANDOM, SIZE, 3)[0].astype(float) for _ in range(60)]
NEW = HEADS[50:]


def image(values):
    return nib.Nifti1Image(values.astype(np.float32), AFFINE)


@pytest.fixture(scope="module")
def detector():
    return quick_fit([image(head) for head in HEADS[:50]], "brain_mri_3d", 2, {"batch_size": 2})


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (faults.motion, "motion"),
        (faults.ghost, "ghosting"),
        (faults.noise, "noise"),
        (faults.stripes, "noise"),
        (faults.zipper, "noise"),
        (faults.blur, "blur"),
        (faults.ringing, "blur"),
        (faults.ramp, "uneven brightness"),
        (faults.cut, "cut off"),
        (faults.other_contrast, "contrast"),
        (faults.lying, "orientation"),
    ],
)
def test_a_fault_is_named(fault, reason, detector):
    results = detector.score([image(fault(head)) for head in NEW[:3]])
    assert [(result.reason, result.p_whole) for result in results] == [(reason, pytest.approx(1 / 51))] * 3


@pytest.mark.parametrize(("change", "place"), [(faults.cavity, faults.CHANGE), (faults.shifted_midline, (0, 0, 0))])
def test_a_change_of_shape_is_named_and_shown(change, place, detector):
    result = detector.score(image(change(NEW[0])))
    peak = np.array(np.unravel_index(result.map.argmax(), result.map.shape)) * 2 / (SIZE - 1) - 1
    assert result.reason == "shape" and result.findings
    assert np.linalg.norm(peak - place) * FIELD_OF_VIEW / 2 < 30


def test_only_a_flag_has_a_reason(detector):
    results = detector.score([image(head) for head in NEW])
    assert sum(result.is_ood for result in results) <= 2
    assert all((result.reason is not None) == (result.explanation is not None) == result.is_ood for result in results)


def test_the_table_has_the_reason_and_the_measures_with_their_ranges(detector, tmp_path):
    nib.save(image(faults.ghost(NEW[0])), tmp_path / "ghost.nii")
    detector.save(tmp_path / "model")
    printed = command("score", tmp_path / "model", tmp_path / "ghost.nii", "--out", tmp_path / "out").output
    [row] = read_rows(tmp_path / "out/scores.csv")
    assert list(row)[:7] == ["path", "status", "score", "p_value", "is_ood", "reason", "map"]
    assert row["reason"] == "ghosting" and row["explanation"] in printed
    assert row["explanation"] in (tmp_path / "out/report.html").read_text()
    assert float(row["ghost_to_signal"]) > 2 * float(row["ghost_to_signal_high"])
    quality = detector.score(tmp_path / "ghost.nii").quality
    assert set(quality) == {"snr", "ghost_to_signal", "coverage", "sharpness_lr", "sharpness_ap", "sharpness_si"}
    assert quality["snr"] == pytest.approx([float(row[f"snr{end}"]) for end in ("", "_low", "_high")])


def test_a_model_of_stripped_brains_says_that_a_head_has_its_skull():
    of_brains = quick_fit([image(faults.stripped(head)) for head in HEADS[:30]], "brain_mri_3d", 2, {"batch_size": 2})
    assert "has a skull" in of_brains.score(image(NEW[0])).explanation


def test_slices_get_reasons_too():
    random = np.random.default_rng(0)
    *normal, new = (phantom(random, 96)[0].astype(float) for _ in range(61))
    detector = quick_fit(normal, "brain_mri_2d")
    spoiled = [faults.ghost(new), faults.noise(new), faults.blur(new, 0)]
    assert [result.reason for result in detector.score(spoiled)] == ["ghosting", "noise", "blur"]
    assert "is skull-stripped" in detector.score(faults.stripped(new)).explanation


def test_a_lesion_is_a_local_finding(slice_model, slices):
    results = monai_ood.Detector.load(slice_model).score_all(slices / "test/lesion")
    assert [result.reason for result in results].count("local finding") >= 7


def test_a_few_spoiled_training_scans_do_not_widen_the_normal_range():
    normal, surprises = torch.randn(200, 1, generator=torch.Generator().manual_seed(0)), []
    for spoiled in (0, 6):
        rows = {"echo": torch.cat([normal, torch.full((spoiled, 1), 100.0)])}
        evidence = OutOfRange("echo")
        evidence.fit(Reference(None, None, None, None, None, lambda rows=rows: rows))
        surprises.append(evidence({"echo": torch.tensor([[10.0]])}).item())
    assert surprises[1] > 0.8 * surprises[0] > 8
