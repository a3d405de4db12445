import shutil

import numpy as np
import pytest
import torch

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.data.phantoms import phantom
from monai_ood.scores.feature_density import FeatureDensity, Tokens
from tests.contract import check_contract, check_gross_inputs
from tests.support import all_bytes, quick_fit


def fit(inputs, weights, steps=4, **options):
    return quick_fit(inputs, "medical_image", steps, {"pretrained": str(weights)}, **options)


@pytest.fixture(scope="module")
def model(slices, tiny_dino, tmp_path_factory):
    """Its weights are gone from where the fit found them."""
    folder = tmp_path_factory.mktemp("medical")
    fit(slices / "train", shutil.copytree(tiny_dino, folder / "mrs_smiths_weights"), 30, out=folder / "model")
    shutil.rmtree(folder / "mrs_smiths_weights")
    return folder / "model"


def test_the_contract(model, slices, tmp_path):
    detector = Detector.load(model, "cpu")
    check_contract(detector, slices / "test", tmp_path, commands=True)
    check_gross_inputs(detector, slices / "test/normal")
    result = detector.score(slices / "test/lesion/000.png")
    assert result.map.shape == result.mask.shape == (32, 32) and result.p_local and result.p_whole


def test_a_model_holds_the_weights_once_and_not_where_they_were(model):
    assert not any(b"mrs_smith" in content for content in all_bytes(model).values())
    assert sum(name.endswith("embed.weight") for name in torch.load(model / "models/fitted.pt")) == 1


def test_without_weights_a_fit_says_what_to_do_before_it_reads(tmp_path):
    with pytest.raises(InputError, match="--set pretrained=FOLDER"):
        fit(tmp_path / "no such inputs", tmp_path)


def test_a_fit_goes_on_from_a_model_with_its_weights_and_covariances(model):
    random = np.random.default_rng(1)
    detector = monai_ood.fit([phantom(random, 32)[0] for _ in range(20)], from_model=model, steps=2, device="cpu")
    assert [own.state["pictures"].item() for own in detector.statistics.densities] == [40, 40]


def test_examples_are_a_reason(slices, tiny_dino):
    lesions = sorted((slices / "test/lesion").iterdir())
    plain, taught = (fit(slices / "train", tiny_dino, abnormal=given) for given in (None, lesions[:4]))
    names = [[getattr(own, "name", "") for own in detector.scorer.members[0].whole] for detector in (plain, taught)]
    assert ["resemblance" in own for own in names] == [False, True]


def test_a_method_that_reads_no_features_needs_no_weights(slices, tmp_path):
    assert fit(slices / "train", tmp_path, method="vae").score(slices / "test/normal/000.png").p_value > 0


def _tokens(count, shift=0.0):
    mixing = torch.randn(6, 6, generator=torch.Generator().manual_seed(0)) + 3 * torch.eye(6)
    return Tokens(*((torch.randn(count, *grid, 6) + shift) @ mixing for grid in ((), (4, 4), (4, 4))))


def test_the_distances_are_mahalanobis_and_the_map_shows_an_odd_patch():
    torch.manual_seed(0)
    (density := FeatureDensity()).fit([_tokens(200), _tokens(200)])
    new = _tokens(500)
    assert (2 * density(new)["texture"]).exp().mean() == pytest.approx(6, rel=0.25)
    new.deep[:, 1, 2] += 40
    assert (density(new)["map"].flatten(1).argmax(1) == 6).all()


def test_two_examples_give_a_direction_and_one_is_not_kept():
    torch.manual_seed(0)
    (density := FeatureDensity()).fit([_tokens(200)])
    density.fit_examples([_tokens(1, 0.5)])
    assert "resemblance" not in density(_tokens(1))
    density.fit_examples([_tokens(5, 0.5)])
    alike, normal, opposite = (density(_tokens(50, shift))["resemblance"] for shift in (0.5, 0, -0.5))
    assert alike.quantile(0.1) > normal.quantile(0.9) and normal.mean() > opposite.mean()
