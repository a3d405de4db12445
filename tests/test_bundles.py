import json

import monai.bundle
import pytest
import torch
import yaml

from monai_ood import Detector, InputError
from monai_ood.bundles import bundle_folder, bundle_names
from tests.support import python, quick_fit, read_rows

TRAIN = str(bundle_folder("natural_image") / "configs" / "train.yaml")


def check_config(config, workflow_type):
    assert monai.bundle.create_workflow(config_file=str(config), workflow_type=workflow_type).check_properties() == []
    monai.bundle.verify_net_in_out("network_def", str(config.with_name("metadata.json")), str(config), "cpu")


@pytest.mark.parametrize("name", bundle_names())
def test_shipped_bundles_pass_monais_checks(name):
    folder, networks = bundle_folder(name), []
    for config, workflow_type in (("train", "train"), ("inference", "infer"), ("evaluate", "infer")):
        check_config(folder / "configs" / f"{config}.yaml", workflow_type)
        networks.append(yaml.safe_load((folder / "configs" / f"{config}.yaml").read_text())["network_def"])
    assert networks[0] == networks[1] == networks[2]
    metadata = json.loads((folder / "configs" / "metadata.json").read_text())
    assert metadata["version"] in metadata["changelog"]
    assert (folder / "LICENSE").is_file() and (folder / "docs" / "README.md").is_file()


def test_a_model_is_a_bundle_whose_network_takes_its_weights(slice_model):
    for config in ("inference", "evaluate"):
        check_config(slice_model / "configs" / f"{config}.json", "infer")
    network = monai.bundle.load(
        slice_model.name, bundle_dir=slice_model.parent, workflow_type="inference", device="cpu"
    ).eval()
    images = torch.rand(2, 1, 32, 32)
    torch.testing.assert_close(network(images), Detector.load(slice_model, "cpu").network(images))


def test_monais_command_fits_the_model_that_python_does(slices, tmp_path):
    model, small = (
        tmp_path / "model",
        ["--network_def#channels", "[12,16,16]", "--network_def#decoder_channels", "[8,8,8]"],
    )
    run = ["-m", "monai.bundle", "run", "--device", "cpu", "--config_file"]
    fitted = python(
        *run, TRAIN, "--dataset_dir", slices / "train", "--output_dir", model, "--steps", 4, "--batch_size", 16, *small
    )
    assert fitted.returncode == 0, fitted.stderr
    (tmp_path / "broken.png").touch()
    inputs = json.dumps([str(slices / "test/lesion/000.png"), str(tmp_path / "broken.png")])
    scored = python(
        *run,
        model / "configs/inference.json",
        "--bundle_root",
        model,
        "--dataset_dir",
        inputs,
        "--output_dir",
        tmp_path / "out",
        "--maps",
        "false",
    )
    assert scored.returncode == 1 and "Traceback" not in scored.stderr
    good, bad = read_rows(tmp_path / "out/scores.csv")
    assert float(good["score"]) == pytest.approx(quick_fit(slices / "train").score(good["path"]).score, rel=1e-4)
    assert good["map"] == "" and "broken.png" in bad["status"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"step": 5}, "unknown setting 'step'; did you mean 'steps'"),
        ({"maps": True}, "unknown setting 'maps'"),
        ({"train#max_epochs": 5}, "unknown setting 'max_epochs'"),
        ({"method": "vae"}, "a method is an overlay"),
        ({"loss#gama": 0}, "gama"),
        ({"output_dir": None}, "set --output_dir"),
        ({"dataset_dir": None}, "set --dataset_dir"),
        ({}, "no images found"),
    ],
)
def test_a_wrong_run_is_an_error(override, message, tmp_path):
    settings = {"dataset_dir": str(tmp_path), "output_dir": str(tmp_path / "model")} | override
    with pytest.raises(RuntimeError) as caught:
        monai.bundle.run(config_file=TRAIN, **settings)
    cause = caught.value
    while cause.__cause__:
        cause = cause.__cause__
    assert message in str(cause)


@pytest.mark.parametrize("override", [{"epoch": 3}, {"loss#gama": 0}, {"los#gamma": 0}, {"steps": "many"}])
def test_a_wrong_override_is_an_error_in_python(override, slices):
    with pytest.raises(InputError, match="epoch|gama|los|many"):
        quick_fit(slices / "train", overrides=override)


def test_numbers_that_yaml_reads_as_text_are_numbers(slices):
    assert quick_fit(slices / "train", overrides={"learning_rate": "1e-3"}).about["training"]["learning_rate"] == 0.001


def test_a_path_is_never_config_syntax(slices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "@data").symlink_to(slices / "train")
    quick_fit("@data", out="$model")
    assert (tmp_path / "$model/recipe.json").is_file()


def test_several_simple_sets_are_used(slices):
    scores = {
        quick_fit(slices / "train", method="bigeminal", simple=simple).score(slices / "test/normal/000.png").score
        for simple in (None, slices / "masks", [slices / "masks", slices / "test/lesion"])
    }
    assert len(scores) == 3
    with pytest.raises(InputError, match="--method bigeminal"):
        quick_fit(slices / "train", simple=slices / "masks")
