import json
import shutil

import numpy as np
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from monai_ood import InputError
from monai_ood.benchmark.changes import CHANGES
from monai_ood.benchmark.pairing import auroc_difference
from monai_ood.benchmark.plan import load_plan, read_plan
from monai_ood.benchmark.studies import check_studies
from monai_ood.bundles import overlay_names
from monai_ood.engines import OODTrainer
from monai_ood.metrics.detection import detection_metrics
from tests.support import GLIMPSE, SMALL, command, read_rows

GAUSSIAN = SMALL | GLIMPSE | {"network_def#noise_std": 0.1}  # it responds to noise after three steps
PLAN = {
    "steps": 3,
    "report": False,
    "methods": {
        "vae": {"set": GAUSSIAN, "published": {"speckle": {"auroc": 0.123}}},
        "by ratio": {"method": "vae", "score": "elbo_ratio", "set": GAUSSIAN},
        "pca": {"set": {"score#components": 2}},
    },
    "studies": {
        name: {"study": name, "task": "bars", "methods": ["pca" if name in ("latents", "reconstruction") else "vae"]}
        for name in ("noise_protocol", "noise_levels", "likelihood", "reconstruction", "latents")
    },
}


def benchmark(bars, out, *options, **changes):
    plan = out.with_suffix(".yaml")
    plan.write_text(yaml.safe_dump(PLAN | {"tasks": {"bars": {"folder": bars.name}}} | changes, sort_keys=False))
    return command("benchmark", plan, "--tasks", bars.parent, "--out", out, *options)


@pytest.fixture(scope="module")
def finished(bars, tmp_path_factory):
    """The output folder, what was printed, and how many training steps were taken."""
    out, steps, step = tmp_path_factory.mktemp("benchmark") / "out", [], OODTrainer._step
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OODTrainer, "_step", lambda *arguments: steps.append(1) or step(*arguments))
        return out, benchmark(bars, out).output, len(steps)


def test_rows_that_differ_in_score_share_one_fit(finished, bars, tmp_path):
    out, printed, steps = finished
    assert steps == 3 and printed.count("Subjects: ") == 1
    benchmark(bars, tmp_path / "alone", "--method", "by ratio")
    shared, alone = (
        json.loads((f / "bars/by_ratio/seed0/outcomes.json").read_text()) for f in (out, tmp_path / "alone")
    )
    assert shared == alone


def test_the_tables_name_loss_score_and_published_figure(finished):
    rows = read_rows(finished[0] / "results.csv")
    assert [(row["loss"], row["score"], row["steps"], row["published_auroc"]) for row in rows] == [
        ("ELBO", "−elbo", "3", "0.123"),
        ("ELBO", "ELBORatio", "3", ""),
        ("none", "PCAError", "0", ""),
    ]
    assert [(row["method"], row["against"]) for row in read_rows(finished[0] / "paired.csv")] == [
        ("by ratio", "vae"),
        ("pca", "vae"),
    ]
    assert "| 0.123 |" in finished[1] and "Δ AUROC" in finished[1] and (finished[0] / "results.png").is_file()


def test_the_studies(finished):
    tables = {name: read_rows(finished[0] / "studies" / f"{name}.csv") for name in PLAN["studies"]}
    assert [(row["kind"], row["noise_on"]) for row in tables["noise_protocol"]] == [
        ("normal", "abnormal only"),
        *(("speckle", protocol) for protocol in ("neither", "both", "abnormal only")),
    ]
    medians = [float(row["median"]) for row in tables["noise_levels"] if row["set"] == "normal"]
    assert medians[-1] > 1.2 * medians[0]
    normal, speckle = tables["reconstruction"]
    assert float(normal["ssim"]) > 0.5 > float(speckle["ssim"]) and float(normal["mse"]) < float(speckle["mse"])
    assert float(tables["likelihood"][1]["pooled_8"]) < float(tables["likelihood"][1]["bits"])
    assert len(tables["latents"]) == 6 and len(list(finished[0].glob("studies/*.png"))) == 4


def test_a_row_may_test_on_some_kinds(bars, tmp_path):
    shutil.copytree(bars, task := tmp_path / "bars")
    shutil.copytree(task / "test" / "speckle", task / "test" / "more")
    benchmark(task, tmp_path / "out", methods={"pca": {"kinds": ["more"]}}, studies={})
    assert [row["kind"] for row in read_rows(tmp_path / "out" / "results.csv")] == ["more"]
    with pytest.raises(InputError, match="no test case is of the kind 'less'"):
        benchmark(task, tmp_path / "out", methods={"pca": {"kinds": ["less"]}}, studies={})


def test_a_plan_cannot_give_consent(bars, tmp_path):
    for given in ({}, {"train#trainer#keep_training_data": True}):
        with pytest.raises(InputError, match="--keep-training-data"):
            benchmark(bars, tmp_path / "out", methods={"knn": {"set": given}}, studies={})
    assert "| knn |" in benchmark(bars, tmp_path / "out", "--keep-training-data", methods=["knn"], studies={}).output


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"study": "x"}, "must be one of"), ({"methods": ["x"]}, "among the plan's"), ({"x": 1}, "unknown setting: x")],
)
def test_a_wrong_study_is_refused_before_any_fit(change, cause, bars, tmp_path):
    with pytest.raises(InputError, match=cause):
        benchmark(bars, tmp_path / "out", studies={"mine": PLAN["studies"]["latents"] | change})
    assert not (tmp_path / "out").exists()


def test_pairing_shows_a_difference_that_separate_intervals_hide():
    random, abnormal, subjects = np.random.default_rng(0), np.arange(200) < 100, np.arange(200)
    worse = random.normal(size=200) + abnormal
    better = worse + 0.15 * abnormal
    found = auroc_difference([(better, worse)], abnormal, subjects)
    assert found["difference"] == pytest.approx(roc_auc_score(abnormal, better) - roc_auc_score(abnormal, worse))
    low, high = (detection_metrics(scores, abnormal, subjects)["auroc_ci"] for scores in (worse, better))
    assert found["difference_ci"][0] > 0 and high[0] < low[1]


@pytest.mark.parametrize("name", overlay_names("benchmarks"))
def test_a_shipped_plan_is_sound(name, tmp_path):
    plan = load_plan(name)
    for task, settings in plan["tasks"].items():
        (tmp_path / settings.get("folder", task)).mkdir(exist_ok=True, parents=True)
    check_studies(plan)
    assert {run.label for run in read_plan(name, tmp_path)} == set(plan["methods"])


def test_a_plan_can_simulate_changes_and_judge_the_reasons(volumes, tmp_path):
    plan = {"tasks": {volumes.name: None}, "methods": ["incp", "z_score"], "bundle": "brain_mri_3d", "steps": 2}
    plan |= {"changes": list(CHANGES), "reasons": {"rician_noise": "noise"}, "kinds": ["lesion"], "report": False}
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan))
    command("benchmark", tmp_path / "plan.yaml", "--tasks", volumes.parent, "--out", tmp_path / "out")
    rows = {(row["method"], row["kind"]): row for row in read_rows(tmp_path / "out/results.csv")}
    assert {kind for _, kind in rows} == {"lesion", *CHANGES}
    assert [rows["incp", "rician_noise"][name] for name in ("sensitivity", "right_reason")] == ["1.0", "1.0"]
    assert float(rows["z_score", "resection"]["pixel_ap"]) > 0.5
