"""Train builds on the served model, and replaces it only by one that is no worse."""

import shutil

import pytest
import torch
from PIL import Image

from monai_ood import Detector, InputError
from monai_ood.data.phantoms import write_phantom_task
from monai_ood.engines import OODTrainer
from monai_ood.label.inference import FindAnomalies
from monai_ood.label.models import Models
from monai_ood.label.studies import Studies
from monai_ood.label.training import TrainOnVerdicts
from tests.support import all_bytes, quick_fit

REQUEST = {"steps": 4}


@pytest.fixture
def studies(tmp_path):
    """Sixty new normal studies, and four with a corrected mask."""
    write_phantom_task(tmp_path / "new", train=60, test=4, size=32, seed=11)
    folder = shutil.copytree(tmp_path / "new/train", tmp_path / "studies/normal").parent
    shutil.copytree(tmp_path / "new/test/lesion", folder / "odd")
    shutil.copytree(tmp_path / "new/masks/lesion", folder / "labels/final/odd")
    judged = Studies(folder)
    judged.update_images({name: {"normal": True} for name in judged.list_images()})
    return judged


@pytest.fixture
def task(slice_model, tmp_path):
    return TrainOnVerdicts(Models(slice_model, tmp_path / "trained", "cpu", False))


def test_a_few_steps_keep_what_the_model_knew_and_use_the_corrected_masks(task, studies, slices, monkeypatch):
    trainers, run = [], OODTrainer.run
    monkeypatch.setattr(OODTrainer, "run", lambda trainer: trainers.append(trainer) or run(trainer))
    stats = task(REQUEST, studies)
    assert stats["replaced"], stats["outcome"]
    data, served = trainers[0].dataset, Detector.load(stats["model"], "cpu")
    assert (len(data.cases), [bool(own) for own in data.examples.lesions]) == (48, [True, True])
    assert sum(result.is_ood for result in served.score_all(slices / "test/lesion")) >= 7
    assert task.models.latest().folder.name == "001" and stats["best_metric"] > 0.5


def test_a_worse_model_is_not_served(task, studies, slice_model, monkeypatch):
    before, initialise = all_bytes(slice_model), OODTrainer._initialise

    def forgetting(trainer):
        initialise(trainer)
        for weights in trainer.network.parameters():
            torch.nn.init.normal_(weights, std=0.1)

    monkeypatch.setattr(OODTrainer, "_initialise", forgetting)
    stats = task(REQUEST, studies)
    assert not stats["replaced"] and "dice of labelled studies fell" in stats["outcome"]
    assert task.models.latest().folder == slice_model and all_bytes(slice_model) == before


def test_studies_that_the_model_was_fitted_on_are_no_check(task, slices, tmp_path):
    studies = Studies(shutil.copytree(slices / "train", tmp_path / "old"))
    studies.update_images({name: {"normal": True} for name in studies.list_images()})
    with pytest.raises(InputError, match="has not seen, and there are 0"):
        task.check(REQUEST, studies)


def test_a_model_with_pretrained_features_is_served_and_trained(studies, slices, tiny_dino, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    quick_fit(slices / "train", "medical_image", overrides={"pretrained": str(tiny_dino)}, out=tmp_path / "model")
    models = Models(tmp_path / "model", tmp_path / "trained", "cpu", False)
    mask, result = FindAnomalies(models)({"image": str(slices / "test/lesion/000.png")})
    assert Image.open(mask).size == (32, 32) and 0 < result["p_value"] <= 1
    assert TrainOnVerdicts(models)(REQUEST, studies)["outcome"]
