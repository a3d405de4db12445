"""False alarms for a new subject, and the answer where there are too few normal ones."""

import numpy as np
import pytest
import torch

import monai_ood
from monai_ood.data.phantoms import phantom
from monai_ood.scores import Calibration
from monai_ood.scores.surprise import fit_surprise, surprise
from tests.support import GLIMPSE, glance, quick_fit, read_rows


def clustered(random, subjects, cases, alike):
    """Standard normal scores, shaped (subjects, cases), that are correlated within each subject."""
    shared = random.normal(size=(subjects, 1))
    return np.sqrt(alike) * shared + np.sqrt(1 - alike) * random.normal(size=(subjects, cases))


def calibrated(scores):
    calibration, owners = Calibration(robust=True), np.arange(len(scores)).repeat(scores.shape[1]).tolist()
    calibration.fit({"score": torch.tensor(scores.ravel())}, [None] * scores.size, subjects=owners)
    return calibration


@pytest.mark.parametrize("alike", [0.5, 0.8])
@pytest.mark.parametrize("subjects", [3, 10, 20, 60])
def test_slices_of_a_new_subject_are_flagged_at_most_alpha(subjects, alike):
    random, rates = np.random.default_rng(0), []
    for _ in range(300):
        normals = calibrated(clustered(random, subjects, 20, alike)).normals()
        rates.append(np.mean(normals.p_values(random.normal(size=200)) <= 0.05))
    assert np.mean(rates) <= 0.05 and (np.mean(rates) > 0.03 or subjects < 60)


@pytest.mark.parametrize("alike", [0, 0.5, 0.95])
@pytest.mark.parametrize(("had", "has"), [(20, 20), (20, 3), (10, 25), (5, 100), (1, 20)])
def test_a_new_normal_subject_is_flagged_at_most_alpha(had, has, alike):
    random, flags = np.random.default_rng(0), []
    for _ in range(100):
        calibration = calibrated(clustered(random, 59, had, alike))
        flags += [bool(calibration.subject_verdict(own, 0.05).is_ood) for own in clustered(random, 10, has, alike)]
    assert np.mean(flags) <= 0.07  # two standard errors above alpha


def test_a_subject_is_flagged_or_undecided_but_not_passed():
    calibration, usual = calibrated(np.random.default_rng(0).normal(size=(100, 1))), [0.0]
    assert calibration.subject_verdict([9.0] * 20, 0.05).is_ood is True
    assert calibration.subject_verdict([9.0] * 5 + usual * 15, 0.05).is_ood is True
    assert calibration.subject_verdict([9.0] + usual * 19, 0.05)[1:] == ("undecided", 399)
    assert calibration.subject_verdict(usual * 20, 0.05).is_ood is False


def test_twenty_subjects_are_enough_and_keep_the_promise():
    random = np.random.default_rng(0)
    heads, rates = [phantom(random, 16)[0] for _ in range(400)], []
    for seed in range(15):
        detector = quick_fit(heads[20 * seed : 20 * seed + 20], steps=20, overrides=glance(48, 100), seed=seed)
        assert detector.about["cases"]["calibration"] == 20
        assert detector.score(random.integers(0, 255, (16, 16), np.uint8)).is_ood is True
        rates.append(np.mean([result.is_ood for result in detector.score(heads[300:])]))
    assert 0 < np.mean(rates) <= 0.07


def test_each_network_trains_on_one_half_and_calibrates_on_the_other(slices, monkeypatch):
    from monai_ood.api import build_trainer

    values, drawn = {"dataset_dir": slices / "train", "steps": 8}, {}
    trainer = build_trainer("natural_image", "incp", None, values, GLIMPSE)
    trainer.augmentation = None
    update = trainer._update
    monkeypatch.setattr(
        trainer, "_update", lambda *given: drawn.setdefault(given[1].network, []).append(given[2]) or update(*given)
    )
    trainer.run()
    data = trainer.dataset
    for network, fold in zip(trainer.detector.network.members, data.split.folds, strict=True):
        seen = torch.cat([batch["target"] for batch in drawn[network]])
        known = [bool((seen == data.store.case(index)).flatten(1).all(1).any()) for index in range(60)]
        assert not any(known[index] for index in fold.combination) and sum(known) > 20


def test_too_few_subjects_leave_every_answer_undecided(slices, tmp_path, capsys):
    rows = [{"image": path, "subject": index // 6} for index, path in enumerate(sorted((slices / "train").iterdir()))]
    detector = quick_fit(rows)
    assert "takes 19 normal subjects, and there are 10" in capsys.readouterr().out
    noise = np.random.default_rng(0).integers(0, 255, (32, 32), np.uint8)
    result = detector.score(noise)
    assert result.is_ood == "undecided" and not result.is_ood and "19 normal subjects" in result.explanation
    assert detector.score(noise, alpha=0.1).is_ood is True
    monai_ood.score(detector, [{"image": noise, "subject": "a"}], tmp_path)
    ([case], [subject]) = (read_rows(tmp_path / name) for name in ("scores.csv", "subjects.csv"))
    assert (case["is_ood"], subject["is_ood"], subject["normals_needed"]) == ("undecided", "undecided", "19")
    assert "</b> undecided" in (tmp_path / "report.html").read_text()


def test_a_few_abnormal_cases_barely_move_a_scale():
    normal = torch.empty(100).exponential_(generator=torch.Generator().manual_seed(0))
    clean, spoiled = (
        surprise(torch.tensor([9.0]), fit_surprise(own)) for own in (normal, torch.cat([normal, 1e3 + normal[:3]]))
    )
    assert spoiled > 0.6 * clean


def test_fit_names_the_normals_that_look_abnormal_and_does_not_save_their_names(slices, tmp_path, capsys):
    np.save(odd := tmp_path / "mrs_odd.npy", np.random.default_rng(0).integers(0, 255, (32, 32), np.uint8))
    detector = quick_fit([slices / "train", odd], steps=30, out=tmp_path / "model")
    assert detector.odd_normals[0] == str(odd) and str(odd) in capsys.readouterr().out
    assert not any(b"mrs_odd" in path.read_bytes() for path in (tmp_path / "model").rglob("*") if path.is_file())


@pytest.mark.parametrize(("subjects", "each", "abnormal"), [(20, 1, 1), (45, 2, 3), (55, 20, 10)])
def test_a_few_abnormal_cases_do_not_use_up_alpha(subjects, each, abnormal):
    normal = torch.randn(subjects * each, generator=torch.Generator().manual_seed(0))
    scores, owners = torch.cat([normal, torch.full((abnormal,), 20.0)]), [*range(subjects)] * each
    plain, robust = Calibration(), Calibration(robust=True)
    for calibration in (plain, robust):
        calibration.fit({"score": scores}, [None] * len(scores), subjects=[*owners, *range(-abnormal, 0)])
    assert robust.normals().p_values(6) <= 0.05 < plain.normals().p_values(6)
    assert robust.normals().p_values(1) > 0.1
