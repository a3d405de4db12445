"""Kills, full disks and mistakes lose nothing."""

import errno
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.engines import OODTrainer
from monai_ood.model import aggregation
from tests.support import GLIMPSE, SMALL, all_bytes, as_options, quick_fit, read_rows

EVERY_STEP = {"train#handlers#3#interval": 0}


def same_weights(first, second):
    return all(map(torch.equal, first.network.state_dict().values(), second.network.state_dict().values(), strict=True))


@pytest.fixture
def interrupt_at(monkeypatch):
    """Raise KeyboardInterrupt the first time that training reaches a step."""

    def arrange(step):
        original, pending = OODTrainer._step, {step}

        def interrupted(self, number, rate):
            if rate and number in pending:
                pending.clear()
                raise KeyboardInterrupt
            return original(self, number, rate)

        monkeypatch.setattr(OODTrainer, "_step", interrupted)

    return arrange


def test_a_killed_fit_spares_the_old_model_and_resumes_exactly(slice_model, slices, tmp_path, capsys):
    model = shutil.copytree(slice_model, tmp_path / "model")
    settings = as_options(SMALL | EVERY_STEP)
    fit = [
        "fit",
        slices / "train",
        "--bundle=natural_image",
        "--out",
        model,
        "--steps=80",
        "--device=cpu",
        "--overwrite",
    ]
    with subprocess.Popen([sys.executable, "-m", "monai_ood", *fit, *settings], stdout=subprocess.DEVNULL) as process:
        while not (model / ".checkpoint.pt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(0.1)
        process.kill()
    assert same_weights(Detector.load(model), Detector.load(slice_model))
    quick_fit(slices / "train", steps=80, overrides=GLIMPSE, out=model, overwrite=True)
    assert "Resuming after step" in capsys.readouterr().out
    assert same_weights(Detector.load(model, "cpu"), quick_fit(slices / "train", steps=80, overrides=GLIMPSE))
    assert not (model / ".checkpoint.pt").exists() and list(model.glob("logs/events.*"))


def test_minutes_become_steps_once(slices, tmp_path, interrupt_at):
    interrupt_at(2)
    with pytest.raises(KeyboardInterrupt):
        quick_fit(slices / "train", minutes=0.02, out=tmp_path, overrides=EVERY_STEP)
    planned = torch.load(tmp_path / ".checkpoint.pt")["steps"]
    resumed = quick_fit(slices / "train", minutes=0.02, out=tmp_path)
    assert same_weights(resumed, quick_fit(slices / "train", steps=planned, overrides=GLIMPSE))


def test_a_checkpoint_of_other_settings_is_not_used(slices, tmp_path, interrupt_at):
    interrupt_at(3)
    with pytest.raises(KeyboardInterrupt):
        quick_fit(slices / "train", out=tmp_path, overrides=EVERY_STEP | {"loss#gamma": 9})
    assert same_weights(quick_fit(slices / "train", out=tmp_path), quick_fit(slices / "train"))


def test_a_kill_at_any_moment_of_saving_leaves_a_whole_model(slice_model, slices, tmp_path, monkeypatch):
    old, new = Detector.load(slice_model, "cpu"), quick_fit(slices / "train")
    snapshots = []

    def watched(original):
        def call(*arguments):
            snapshots.append(shutil.copytree(tmp_path / "model", tmp_path / f"moment{len(snapshots)}"))
            return original(*arguments)

        return call

    shutil.copytree(slice_model, tmp_path / "model")
    with monkeypatch.context() as patch:
        for name in ("write_bytes", "rename", "replace"):
            patch.setattr(Path, name, watched(getattr(Path, name)))
        new.save(tmp_path / "model", overwrite=True)
    loaded = [Detector.load(folder, "cpu") for folder in snapshots]
    assert {(same_weights(item, old), same_weights(item, new)) for item in loaded} == {(True, False), (False, True)}


def test_a_finished_model_needs_overwrite(slice_model, slices):
    before = all_bytes(slice_model)
    for overrides in ({}, {"overwrite": "false"}):
        with pytest.raises(InputError, match="--overwrite"):
            quick_fit(slices / "train", out=slice_model, overrides=overrides)
    assert all_bytes(slice_model) == before


def test_a_model_is_not_saved_over_other_things(slices, tmp_path):
    (tmp_path / "project" / "configs").mkdir(parents=True)
    with pytest.raises(InputError, match="not a model"):
        quick_fit(slices / "train", out=tmp_path / "project", overwrite=True)
    data = shutil.copytree(slices / "train", tmp_path / "data")
    with pytest.raises(InputError, match="training data lie in it"):
        quick_fit(data, out=data)


def test_a_nan_loss_stops_the_run(slices, tmp_path):
    with pytest.raises(InputError, match="NaN.*learning_rate"):
        quick_fit(slices / "train", steps=10_000, out=tmp_path, overrides={"learning_rate": 1e30})
    assert not (tmp_path / "recipe.json").exists()


def test_a_full_disk_leaves_the_earlier_results_whole(slice_model, slices, tmp_path, monkeypatch):
    monai_ood.score(slice_model, slices / "test/normal", tmp_path, maps=True)
    before = all_bytes(tmp_path)

    def fill_the_disk(path, *_):
        path.write_text("path,sta")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("monai_ood.handlers.writer.write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        monai_ood.score(slice_model, slices / "test", tmp_path, maps=True)
    assert all_bytes(tmp_path) == before


def test_nothing_is_visible_until_scoring_ends(slice_model, slices, tmp_path, monkeypatch):
    visible, original = [], aggregation._decided

    def watched(*arguments):
        visible.extend(path.name for path in tmp_path.glob("[!.]*"))
        return original(*arguments)

    monkeypatch.setattr(aggregation, "_decided", watched)
    monkeypatch.setattr("monai_ood.model.aggregation._DECIDED_AT_ONCE", 1)
    monai_ood.score(slice_model, slices / "test", tmp_path, maps=True)
    assert visible == [] and len(read_rows(tmp_path / "scores.csv")) == 16


def test_a_new_run_leaves_nothing_of_the_last(slice_model, slices, tmp_path):
    monai_ood.evaluate(slice_model, slices, tmp_path, maps=True)
    monai_ood.score(slice_model, slices / "test/normal", tmp_path)
    assert not any((tmp_path / name).exists() for name in ("maps", "masks", "metrics.json", "findings.csv"))


@pytest.mark.parametrize("name", ["scores.csv", "masks/mine.png", "metrics.json"])
def test_a_users_own_files_are_not_overwritten(name, slice_model, slices, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="choose another --out"):
        monai_ood.evaluate(slice_model, slices, tmp_path, maps=True)
    assert (tmp_path / name).read_text() == "mine"


def test_a_users_file_among_earlier_maps_is_kept(slice_model, slices, tmp_path):
    monai_ood.score(slice_model, slices / "test/normal", tmp_path, maps=True)
    (tmp_path / "masks" / "corrected.nii.gz").write_text("mine")
    monai_ood.score(slice_model, slices / "test/normal", tmp_path)
    assert [path.name for path in tmp_path.glob("masks/[!.]*")] == ["corrected.nii.gz"]


def test_results_beside_the_inputs_do_not_become_inputs(slice_model, slices, tmp_path):
    data = shutil.copytree(slices / "test/normal", tmp_path / "data")
    assert [monai_ood.score(slice_model, data, data, maps=True).state.scored for _ in range(2)] == [8, 8]
    with pytest.raises(InputError, match="inputs of this run"):
        monai_ood.score(slice_model, next(data.glob("maps/*.tif")), data)


@pytest.mark.parametrize("pattern", ["scores.csv", "masks/*.tif"])
def test_an_edited_result_is_not_replaced(pattern, slice_model, slices, tmp_path):
    monai_ood.score(slice_model, slices / "test/lesion", tmp_path, maps=True)
    next(tmp_path.glob(pattern)).write_text("corrected")
    before = all_bytes(tmp_path)
    with pytest.raises(InputError, match="it has been edited"):
        monai_ood.score(slice_model, slices / "test/normal", tmp_path)
    assert all_bytes(tmp_path) == before
