"""Which subjects a model recognises, and who can find that out."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.data.phantoms import phantom
from tests.released_models.record import HERE
from tests.support import all_bytes, quick_fit, read_rows


def write_heads(folder, names, seed):
    random = np.random.default_rng(seed)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(phantom(random, 16)[0]).save(folder / name)
    return folder


NAMES = [f"sub-{number:03d}_T1w.png" for number in range(24)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("sites") / "first"
    write_heads(root / "train", NAMES, 0)
    write_heads(root / "test/normal", NAMES[:1], 1)
    (root / "dataset_description.json").write_text('{"Name": "first"}')
    quick_fit(root / "train", out=root.with_name("model"))
    return root


@pytest.mark.parametrize("name", ["patient{:02d}_slice{:02d}.png", "TCGA_DU_58{:02d}_{}.png", "ID{:03d}/{}.png"])
def test_evaluate_refuses_another_slice_of_a_training_patient(name, tmp_path):
    train = write_heads(tmp_path / "train", [name.format(own, place) for own in range(10) for place in (1, 2)], 0)
    write_heads(tmp_path / "test/normal", [name.format(own, 3) for own in (9, 10)], 1)
    with pytest.raises(InputError, match="has seen 1 test case"):
        monai_ood.evaluate(quick_fit(train), tmp_path, tmp_path / "out")


def test_another_sites_subjects_may_have_the_same_numbers(site, tmp_path, capsys):
    model, other = site.with_name("model"), write_heads(tmp_path / "second/test/normal", NAMES, 2)
    assert monai_ood.calibrate(model, other).about["calibration_subjects"] == 24
    assert "Taken for other people" in capsys.readouterr().out
    with pytest.raises(InputError, match="its subject was in the training set"):
        monai_ood.calibrate(model, [other, site / "test"])
    with pytest.raises(InputError, match="its subject was in the training set"):
        monai_ood.evaluate(model, other.parents[1], tmp_path / "out")
    third = shutil.copytree(other.parents[1], tmp_path / "third")
    (third / "dataset_description.json").write_text('{"Name": "third"}')
    assert monai_ood.evaluate(model, third, tmp_path / "out")["normal"]["cases"] == 24


def test_a_models_folder_cannot_confirm_a_guessed_subject(site, tmp_path, capsys):
    record = site.with_name("model.seen-subjects.json")
    with pytest.raises(InputError, match="its subject was in the training set"):
        monai_ood.evaluate(site.with_name("model"), site, tmp_path / "out")
    shared = shutil.copytree(site.with_name("model"), tmp_path / "shared")
    monai_ood.evaluate(shared, site, tmp_path / "out")
    assert "without the record of its subjects" in capsys.readouterr().out
    content, hashes = b"".join(all_bytes(shared).values()), json.loads(record.read_text())["hashes"]["subjects"]
    assert hashes and not any(own.to_bytes(8, "little", signed=True) in content for own in hashes)
    assert record.stat().st_mode & 0o077 == 0


def test_saving_an_older_model_again_moves_its_subjects_out(tmp_path):
    older = Detector.load(HERE / "format_2/eeg", "cpu")
    older.save(tmp_path / "model")
    assert Detector.load(tmp_path / "model").seen.state["subjects"].equal(older.seen.state["subjects"])
    (tmp_path / "model.seen-subjects.json").unlink()
    assert Detector.load(tmp_path / "model").seen.lacks_names


def test_a_files_text_stays_out_of_pseudonymised_results(tmp_path):
    (tmp_path / "a.txt").write_text("1\n2\n3\nQuimby born 1970\n4\n")
    monai_ood.score(HERE / "format_2/eeg", tmp_path / "a.txt", tmp_path / "out", pseudonymise=True)
    assert b"Quimby" not in b"".join(all_bytes(tmp_path / "out").values())
    assert "Quimby" in read_rows(tmp_path / "out.key.csv")[0]["cause"]
