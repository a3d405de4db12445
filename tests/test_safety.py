import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.data.phantoms import phantom
from monai_ood.networks import VAE
from tests.data.writers import write_dicom_series
from tests.support import all_bytes, command, quick_fit, read_rows


class OwnNetwork(VAE):
    pass


@pytest.fixture
def model(slice_model, tmp_path):
    return shutil.copytree(slice_model, tmp_path / "model")


def edit_recipe(model, change):
    recipe = json.loads((model / "recipe.json").read_text())
    change(recipe)
    (model / "recipe.json").write_text(json.dumps(recipe))


def test_the_folders_configs_are_not_run(model, slices, tmp_path):
    for config in (model / "configs").iterdir():
        config.write_text(json.dumps({"run": f"$open({str(tmp_path / 'ran')!r}, 'w')"}))
    assert command("score", model, slices / "test", "--out", tmp_path / "out").exit_code == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("target", ["os.mkdir", "monai_ood.storage.os.mkdir", "monai.transforms.SaveImage", "Path"])
@pytest.mark.parametrize("key", ["part", "_target_"])
def test_a_recipe_can_name_only_model_parts(key, target, model, tmp_path):
    edit_recipe(model, lambda recipe: recipe.update(scorer={key: target, "path": str(tmp_path / "ran")}))
    with pytest.raises(InputError, match=f"it names {target}"):
        Detector.load(model)
    assert not (tmp_path / "ran").exists()


def test_weights_are_not_unpickled(model, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesFolder(), model / "models/model.pt")
    checksum = hashlib.sha256((model / "models/model.pt").read_bytes()).hexdigest()
    edit_recipe(model, lambda recipe: recipe["sha256"].update({"models/model.pt": checksum}))
    with pytest.raises(InputError, match="damaged"):
        Detector.load(model)
    assert not (tmp_path / "ran").exists()


def test_ones_own_network_loads_only_on_request(slices, tmp_path):
    fitted = quick_fit(slices / "train", out=tmp_path, overrides={"network_def#_target_": f"{__name__}.OwnNetwork"})
    with pytest.raises(InputError, match="trust_code"):
        Detector.load(tmp_path)
    loaded, case = Detector.load(tmp_path, "cpu", trust_code=True), slices / "test/normal/000.png"
    assert isinstance(loaded.network.members[0], OwnNetwork)
    assert loaded.score(case).score == fitted.score(case).score


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda recipe: recipe.update(format_version=99), "version is 99, newer than"),
        (lambda recipe: recipe["network"].update(channels=[10**5, 16, 16]), "weights do not fit"),
        (lambda recipe: recipe["sha256"].update({"models/fitted.pt": "0"}), "fitted.pt do not fit"),
        (lambda recipe: recipe.pop("calibration"), "damaged"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(change, message, model):
    edit_recipe(model, change)
    with pytest.raises(InputError, match=message):
        Detector.load(model)


def test_no_identifier_or_path_is_in_a_model_or_its_results(tmp_path):
    random, secrets = np.random.default_rng(0), [b"Quimby", b"MRN77", b"19530704"]
    for index in range(30):
        head = phantom(random, 16, 3)[0].astype(np.int16)
        tags = {"PatientName": "Quimby^Jo", "PatientID": f"MRN77{index}", "PatientBirthDate": "19530704"}
        write_dicom_series(tmp_path / "wardseven" / str(index), head, np.diag([9, 9, 9, 1.0]), **tags)
    quick_fit(tmp_path / "wardseven", "brain_mri_3d", out=tmp_path / "model", overrides={"batch_size": 2})
    monai_ood.score(tmp_path / "model", tmp_path / "wardseven", tmp_path / "out", maps=True)
    model, results = (b"".join(all_bytes(tmp_path / name).values()) for name in ("model", "out"))
    assert not any(secret in model + results for secret in secrets) and b"wardseven" not in model


def test_hashes_are_salted(slices):
    first, second = (set(quick_fit(slices / "train").seen.state["images"].tolist()) for _ in range(2))
    assert len(first) == 60 and not first & second


def test_pseudonyms_replace_paths_everywhere(slice_model, slices, tmp_path):
    data = tmp_path / "Jo Quimby"
    data.mkdir()
    shutil.copy(slices / "test/lesion/000.png", data / "Quimby 1.png")
    (data / "Quimby 2.png").write_bytes(b"broken")
    done = command("score", slice_model, data, "--out", tmp_path / "out", "--maps", "--pseudonymise")
    files = all_bytes(tmp_path / "out")
    assert "Quimby" not in f"{list(files)}{done.output}" and b"Quimby" not in b"".join(files.values())
    key = {row["pseudonym"]: Path(row["path"]).name for row in read_rows(tmp_path / "out.key.csv")}
    rows = read_rows(tmp_path / "out/scores.csv")
    assert [(key[row["path"]], row["status"] == "ok") for row in rows] == [
        ("Quimby 1.png", True),
        ("Quimby 2.png", False),
    ]


def test_file_names_stay_text_in_a_spreadsheet(slice_model, slices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(slices / "test/lesion/000.png", "=1+1.png")
    Image.new("L", (9, 9)).save("@blank.png")
    command("score", slice_model, "=1+1.png", "@blank.png", "--out", "out", "--maps")
    rows = read_rows("out/scores.csv") + read_rows("out/findings.csv")
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())
    assert all(Path(row["path"]).is_file() for row in rows)


def test_a_second_run_keeps_the_key_and_reuses_no_pseudonym(slice_model, slices, tmp_path):
    sent = []
    for kind in ("normal", "lesion"):
        image = slices / f"test/{kind}/000.png"
        monai_ood.score(slice_model, [{"image": image, "subject": kind}], tmp_path / "out", pseudonymise=True)
        [row] = read_rows(tmp_path / "out/scores.csv")
        sent.append(
            {"pseudonym": row["path"], "path": str(image), "subject_pseudonym": row["subject"], "subject": kind}
        )
    key = tmp_path / "out.key.csv"
    kept = [{column: row[column] for column in sent[0]} for row in read_rows(key)]
    assert kept == sent and key.stat().st_mode & 0o077 == 0
    assert all(sent[0][column] != sent[1][column] for column in sent[0])
