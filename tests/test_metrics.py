import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn import metrics

import monai_ood
from monai_ood import InputError
from monai_ood.metrics.detection import detection_metrics, ranked, rate
from monai_ood.metrics.pixels import Tallies, lesions_by_size, pixel_metrics, tally
from monai_ood.scores.findings import lesion_mask, list_findings
from tests.support import command, quick_fit, read_rows, write_rows


@given(st.integers(0, 1000))
def test_weighted_counts_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    abnormal = np.arange(60) % 3 == 0
    scores, weights = (random.normal(size=60) + abnormal).round(1), random.integers(1, 4, 60)
    counts = ranked(scores, abnormal)(weights)
    assert counts.auroc() == pytest.approx(metrics.roc_auc_score(abnormal, scores, sample_weight=weights))
    precision = metrics.average_precision_score(abnormal, scores, sample_weight=weights)
    assert counts.average_precision() == pytest.approx(precision)
    false, true, _ = metrics.roc_curve(abnormal, scores, sample_weight=weights, drop_intermediate=False)
    assert counts.fpr_at_tpr() == pytest.approx(false[true >= 0.95][0])


def test_nan_scores_are_refused():
    with pytest.raises(ValueError, match="finite"):
        ranked(np.array([0, np.nan]), np.array([True, False]))


def test_copies_of_a_subject_do_not_narrow_the_interval():
    abnormal = np.arange(40) < 20
    scores, subjects = np.random.default_rng(0).normal(size=40) + abnormal, np.arange(40)
    once = detection_metrics(scores, abnormal, subjects)["auroc_ci"]
    assert detection_metrics(*(column.repeat(10) for column in (scores, abnormal, subjects)))[
        "auroc_ci"
    ] == pytest.approx(once, abs=0.03)


def test_classes_that_separate_leave_an_interval_that_narrows_with_the_subjects():
    few, many = (detection_metrics(np.arange(n), np.arange(n) >= n // 2, np.arange(n)) for n in (40, 400))
    assert few["auroc"] == 1 and 0.8 < few["auroc_ci"][0] < many["auroc_ci"][0] < 1


def test_no_alarms_is_not_certainty():
    assert rate("alarms", np.zeros(20, bool), np.arange(20))["alarms_ci"] == pytest.approx([0, 0.168], abs=1e-3)


def test_pixel_metrics_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.random((6, 30, 30)) < 0.1
    maps = (1 / (1 + np.exp(-random.normal(2 * truth - 2)))).astype(np.float32)
    report = pixel_metrics([tally(m, m > 0.4, t, None) for m, t in zip(maps, truth, strict=True)], np.arange(6))
    assert report["pixel_ap"] == pytest.approx(metrics.average_precision_score(truth.ravel(), maps.ravel()), abs=2e-3)
    assert report["dice"] == pytest.approx(metrics.f1_score(truth.ravel(), maps.ravel() > 0.4))


def test_findings_have_position_volume_and_peak():
    anomaly, truth = np.zeros((20, 20, 20), np.float32), np.zeros((20, 20, 20), bool)
    anomaly[2:4, 2:4, 2:4], anomaly[10:15, 10:15, 10:15], anomaly[12, 12, 12], anomaly[18, 1, 1] = 0.7, 0.5, 0.9, 0.55
    mask = lesion_mask(anomaly, 0.6)
    large, small = list_findings(anomaly, mask, np.array([[-2, 0, 0, 5], [0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1.0]]))
    assert (large.position, large.volume_ml, large.peak) == ((-19, 24, 24), pytest.approx(1.0), pytest.approx(0.9))
    assert small.pixels == 8
    truth[9:16, 9:16, 9:16] = truth[0, 19, 19] = True
    counted = tally(anomaly, mask, truth, 0.008)
    assert counted.false_findings == 1
    assert [(band["found"], band["lesions"]) for band in lesions_by_size([counted]).values()] == [
        (0, 1),
        (1, 1),
        (0, 0),
    ]


def test_any_number_of_cases_adds_up_to_few_tallies_with_the_same_figures():
    random, pooled = np.random.default_rng(0), Tallies()
    maps = random.random((600, 6, 6))
    singles = [tally(m, m > 0.7, m + random.random((6, 6)) > 1.3, None) for m in maps]
    for number, counted in enumerate(singles):
        pooled.add("lesion", f"subject {number // 2}", counted)
    tallies, groups = pooled.of(["lesion"])
    assert len(tallies) == 256 and sum(item.cases for item in tallies) == 600
    expected, found = pixel_metrics(singles, np.arange(600)), pixel_metrics(tallies, groups)
    assert all(found[name] == pytest.approx(expected[name]) for name in ("pixel_ap", "dice", "best_dice"))
    assert lesions_by_size(tallies) == lesions_by_size(singles)


def test_evaluate_finds_the_phantoms_lesions(slice_model, slices, tmp_path):
    assert command("evaluate", slice_model, slices, "--out", tmp_path).exit_code == 0
    report = json.loads((tmp_path / "metrics.json").read_text())
    rows = read_rows(tmp_path / "scores.csv")
    expected = metrics.roc_auc_score(["lesion" in row["path"] for row in rows], [float(row["score"]) for row in rows])
    assert report["kinds"]["lesion"]["auroc"] == pytest.approx(expected) and expected > 0.9
    assert report["kinds"]["lesion"]["pixel_ap"] > 0.5


def test_a_task_without_a_table_gives_the_same_figures(slice_model, slices, tmp_path):
    shutil.copytree(slices, tmp_path / "task", ignore=shutil.ignore_patterns("*.csv"))
    from_folders = monai_ood.evaluate(slice_model, tmp_path / "task", tmp_path / "a")["overall"]
    from_table = monai_ood.evaluate(slice_model, slices, tmp_path / "b")["overall"]
    assert [from_folders[name] for name in ("auroc", "pixel_ap")] == [
        from_table[name] for name in ("auroc", "pixel_ap")
    ]


def test_a_mask_that_does_not_fit_fails_its_row(slice_model, slices, tmp_path):
    task = shutil.copytree(slices, tmp_path / "task")
    Image.new("L", (5, 5)).save(task / "masks/lesion/001.png")
    assert command("evaluate", slice_model, task, "--out", tmp_path / "out").exit_code == 1
    [failed] = [row for row in read_rows(tmp_path / "out/scores.csv") if row["status"] != "ok"]
    assert "001.png: the mask does not fit" in failed["status"] and failed["score"] == ""


def test_a_training_image_in_another_format_is_refused(slice_model, slices, tmp_path):
    task = shutil.copytree(slices, tmp_path / "task", ignore=shutil.ignore_patterns("*.csv"))
    Image.open(slices / "train/007.png").convert("RGB").save(task / "test/normal/renamed.bmp")
    with pytest.raises(InputError, match=r"renamed\.bmp: this image was in the training set"):
        monai_ood.evaluate(slice_model, task, tmp_path / "out")
    assert not (tmp_path / "out/scores.csv").exists()


def test_a_training_subject_is_refused(slices, tmp_path):
    rows = [{"image": path, "subject": f"s{path.stem}"} for path in (slices / "train").iterdir()]
    detector = quick_fit(write_rows(tmp_path / "train.csv", rows))
    write_rows(tmp_path / "test.csv", [{"image": slices / "test/normal/000.png", "kind": "normal", "subject": "s003"}])
    with pytest.raises(InputError, match="its subject was in the training set"):
        monai_ood.evaluate(detector, tmp_path, tmp_path / "out")
