import json
import re
import shutil
import sys
from pathlib import Path

import monai.bundle
import pytest
import torch
import yaml

from monai_ood import Detector, InputError
from monai_ood.bundles import bundle_folder, bundle_names
from monai_ood.model.folder import FORMAT_VERSION
from monai_ood.scores import HeadScore
from tests.released_models.record import HERE as RELEASED
from tests.support import GLIMPSE, SMALL, all_bytes, as_options, python, quick_fit, read_rows

TRAIN = str(bundle_folder("natural_image") / "configs" / "train.yaml")
# What MONAI's bundle specification requires. Its schema lies on the internet.
_TENSOR = {"required": ["type", "format", "num_channels", "spatial_shape", "dtype", "value_range", "channel_def"]}
_FORMAT = {side: {"additionalProperties": _TENSOR} for side in ("inputs", "outputs")}
SCHEMA = {
    "required": [
        *("version", "monai_version", "pytorch_version", "numpy_version", "required_packages_version"),
        *("task", "description", "authors", "copyright", "network_data_format"),
    ],
    "properties": {"network_data_format": {"required": list(_FORMAT), "properties": _FORMAT}},
}


def check_config(config, workflow_type):
    assert monai.bundle.create_workflow(config_file=str(config), workflow_type=workflow_type).check_properties() == []
    monai.bundle.verify_net_in_out("network_def", str(config.with_name("metadata.json")), str(config), "cpu")


@pytest.mark.parametrize("name", bundle_names())
def test_shipped_bundles_pass_monais_checks(name):
    folder = bundle_folder(name)
    check_config(folder / "configs" / "train.yaml", "train")
    metadata = json.loads((folder / "configs" / "metadata.json").read_text())
    assert metadata["version"] in metadata["changelog"]
    assert (folder / "LICENSE").is_file() and (folder / "docs" / "README.md").is_file()


def test_the_bundles_differ_only_in_their_recipes():
    """MONAI wants a training config whole, so each repeats the wiring. It must stay the same wiring."""
    configs = [yaml.safe_load((bundle_folder(name) / "configs/train.yaml").read_text()) for name in bundle_names()]
    for config in configs:
        del config["train"]["dataset"]["spatial_dims"], config["train"]["inferer"], config["train"]["trainer"]["about"]
        config["train"]["dataset"].pop("cross_fit", None)
        config["train"]["trainer"].pop("augment_below", None)
    assert all(config[key] == configs[0][key] for config in configs for key in ("train", "initialize", "run"))


@pytest.mark.parametrize("name", bundle_names())
def test_every_bundles_model_passes_monais_tools(name, tmp_path):
    detector = Detector.load(RELEASED / f"format_{FORMAT_VERSION}" / name, "cpu")
    detector.save(model := tmp_path / "model")
    for config in ("inference", "evaluate"):
        check_config(model / "configs" / f"{config}.json", "infer")
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    monai.bundle.verify_metadata(str(model / "configs/metadata.json"), str(tmp_path / "schema.json"))
    monai.bundle.ckpt_export(config_file=str(model / "configs/inference.json"), bundle_root=str(model))
    channels, *size = detector.about["image_shape"]
    for shape in [size] if name in ("brain_mri_3d", "volume", "blood_cell") else [size, [side + 9 for side in size]]:
        images = torch.rand(3, channels, *shape)
        torch.testing.assert_close(torch.jit.load(model / "models/model.ts")(images), detector.network(images))


@pytest.mark.parametrize("through_monai", [False, True])
def test_ones_own_bundle_hands_its_files_down(through_monai, slices, tmp_path):
    own, model = shutil.copytree(bundle_folder("brain_mri_2d"), tmp_path / "own"), tmp_path / "model"
    config, metadata = own / "configs/train.yaml", own / "configs/metadata.json"
    config.write_text(config.read_text().replace("bundle: brain_mri_2d", "bundle: own"))
    metadata.write_text(metadata.read_text().replace("The monai_ood authors", "Our lab"))
    (own / "docs/README.md").write_text("Ours")
    (own / "configs/inference.yaml").write_text("maps: true")
    if through_monai:
        options = ["--dataset_dir", slices / "train", "--output_dir", model, "--steps", 1, "--device", "cpu"]
        options += as_options(GLIMPSE, "--")
        assert python("-m", "monai.bundle", "run", "--config_file", config, *options).returncode == 0
    else:
        quick_fit(slices / "train", own, out=model)
    Detector.load(model).save(again := tmp_path / "again")
    for folder in (model, again):
        assert (folder / "docs/README.md").read_text() == "Ours"
        assert json.loads((folder / "configs/metadata.json").read_text())["authors"] == "Our lab"
        assert all(
            json.loads((folder / f"configs/{job}.json").read_text())["maps"] for job in ("inference", "evaluate")
        )


def test_the_combined_score_is_the_bundles_own(slices):
    assert isinstance(
        quick_fit(slices / "train", "brain_mri_2d", method="vae", score="combined").scorer.members[0], HeadScore
    )


def test_the_order_of_the_handlers_does_not_matter(slice_model, slices, tmp_path):
    handlers = json.loads((slice_model / "configs/evaluate.json").read_text())["handlers"]
    for name, order in (("forwards", handlers), ("backwards", handlers[::-1])):
        options = {"dataset_dir": str(slices), "output_dir": str(tmp_path / name), "handlers": order, "maps": True}
        config = str(slice_model / "configs/evaluate.json")
        monai.bundle.run(config_file=config, bundle_root=str(slice_model), pseudonymise=True, **options)
    forwards, backwards = (all_bytes(tmp_path / name) for name in ("forwards", "backwards"))
    for files in (forwards, backwards):  # each key has an ID of its own, which the page holds
        del files[Path(".written.json")]
        files[Path("report.html")] = re.sub(rb'k[0-9a-f]{12}|"id": ?"\w{24}"', b"", files[Path("report.html")])
    assert forwards == backwards and Path("metrics.json") in forwards


def test_a_model_is_a_bundle_whose_network_takes_its_weights(slice_model):
    network = monai.bundle.load(
        slice_model.name, bundle_dir=slice_model.parent, workflow_type="inference", device="cpu"
    ).eval()
    images = torch.rand(2, 1, 32, 32)
    torch.testing.assert_close(network(images), Detector.load(slice_model, "cpu").network(images))


def test_monais_command_fits_the_model_that_python_does(slices, tmp_path):
    model, small = tmp_path / "model", as_options(SMALL | GLIMPSE, "--")
    run = ["-m", "monai.bundle", "run", "--device", "cpu", "--config_file"]
    fitted = python(*run, TRAIN, "--dataset_dir", slices / "train", "--output_dir", model, "--steps", 4, *small)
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
def test_a_wrong_run_is_an_error(override, message, tmp_path, monkeypatch):
    settings = {"config_file": TRAIN, "dataset_dir": str(tmp_path), "output_dir": str(tmp_path / "model")} | override
    monkeypatch.setattr(sys.modules["__main__"], "__package__", "monai.bundle")
    monkeypatch.setattr(sys, "argv", ["monai.bundle", "run", *(f"--{key}={value}" for key, value in settings.items())])
    with pytest.raises((RuntimeError, SystemExit)) as caught:
        monai.bundle.run(**settings)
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
