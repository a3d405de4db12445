import re

import pytest
import torch

from monai_ood import Detector, InputError
from monai_ood.bundles import overlay_names
from tests.baselines.tiny import METHODS, tiny_fit
from tests.contract import check_contract
from tests.support import ROOT, command

KEEPERS = {"knn", "knn_latent", "knn_pretrained", "patch_knn_pretrained", "one_class_svm", "one_class_svm_latent"}
CLASSIFIERS = {"odin", "mahalanobis", "classifier_ensemble"}
# Five steps cannot teach these what is normal; the mathematics tests check their direction.
UNTAUGHT = "odin|mahalanobis|ensemble|waic|latent|ratio|complexity|pretrained|bernoulli|categorical|pixelcnn"


def assert_speckle_scores_highest(results):
    normal, speckle = ([r.score for r in results if f"{kind}/" in r.path] for kind in ("normal", "speckle"))
    assert min(speckle) > max(normal)


@pytest.mark.parametrize("method", METHODS)
def test_the_contract(method, bars, tmp_path, request):
    overrides = {"network_def#source": str(request.getfixturevalue("tiny_dino"))} if "pretrained" in method else {}
    overrides |= {"network_def#noise_std": 0.1} if method == "iwae" else {}  # a Bernoulli decoder learns more slowly
    detector = tiny_fit(bars / "train.csv", method, overrides=overrides, keep_training_data=method in KEEPERS)
    assert detector.about["method"] == method
    assert detector.about.get("keeps_training_data", False) == (method in KEEPERS)
    check_contract(detector, bars / "test", tmp_path)
    if not re.search(UNTAUGHT, method):
        assert_speckle_scores_highest(detector.score_all(bars / "test"))


@pytest.mark.parametrize("method", ["pca", "glow"])
def test_on_volumes(method, volumes):
    overrides = {"batch_size": 2, "preprocessing#alignment": "centre"}
    detector = tiny_fit(volumes / "train", method, "brain_mri_3d", 2, overrides)
    assert len({result.score for result in detector.score(volumes / "test" / "normal")}) == 3


def test_keeping_training_images_needs_consent(bars, tmp_path):
    arguments = ["fit", bars / "train", "--bundle", "natural_image", "--method", "knn", "--out", tmp_path / "model"]
    with pytest.raises(InputError, match="keeps training images.*--keep-training-data"):
        command(*arguments)
    assert not (tmp_path / "model").exists()
    assert "keeps training images" in command(*arguments, "--keep-training-data").output
    assert Detector.load(tmp_path / "model").about["training"]["steps"] == 0


@pytest.mark.parametrize("method", sorted(CLASSIFIERS))
def test_a_classifier_needs_classes(method, bars):
    with pytest.raises(InputError, match="`class` column"):
        tiny_fit(bars / "train", method)


def test_mahalanobis_names_the_nearest_class(bars):
    results = tiny_fit(bars / "train.csv", "mahalanobis", steps=30).score_all(bars / "test")
    assert [result.parts["nearest_class"] for result in results[:3]] == ["lying", "standing", "lying"]
    assert_speckle_scores_highest(results)


@pytest.mark.parametrize(("score", "cause"), [("kl", "needs the statistic 'kl'"), ("likelihood", "has no likelihood")])
def test_a_score_that_does_not_suit_the_method_is_explained(score, cause, bars):
    with pytest.raises(InputError, match=cause):
        tiny_fit(bars / "train", "pca", score=score)


def test_a_forest_follows_the_seed(bars):
    first, second = (tiny_fit(bars / "train", "isolation_forest", overrides={"score#trees": 5}) for _ in range(2))
    assert torch.equal(first.scorer.state["threshold"], second.scorer.state["threshold"])


def test_the_manual_names_every_method_and_score():
    page = (ROOT / "docs" / "methods.md").read_text("utf-8")
    assert [name for name in overlay_names("methods") + overlay_names("scores") if f"`{name}`" not in page] == []


def test_the_manuals_example_of_a_new_method(bars, tmp_path, monkeypatch):
    section = (ROOT / "docs" / "methods.md").read_text("utf-8").partition("## Adding a method")[2]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
    (tmp_path / "denoising.py").write_text(blocks["python"], "utf-8")
    (tmp_path / "denoising.yaml").write_text(blocks["yaml"], "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    tiny_fit(bars / "train", tmp_path / "denoising.yaml", out=tmp_path / "model")
    with pytest.raises(InputError, match="--trust-code"):
        Detector.load(tmp_path / "model")
    assert_speckle_scores_highest(Detector.load(tmp_path / "model", trust_code=True).score_all(bars / "test"))


def test_statistics_that_keep_training_cases_are_not_calibrated_on_them(bars, tiny_dino):
    overrides = {"pretrained": str(tiny_dino), "network_def#grid": 4}
    detector = tiny_fit(bars / "train.csv", "patch_knn_pretrained", overrides=overrides, keep_training_data=True)
    assert detector.calibration.normal().median() > 1e-5  # a case is no distance from its own patches
