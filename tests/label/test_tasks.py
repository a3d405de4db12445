"""The app's parts, without a server."""

import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from filelock import FileLock
from PIL import Image

from monai_ood import InputError
from monai_ood.data.finding import find_cases
from monai_ood.label.inference import FindAnomalies
from monai_ood.label.models import Models
from monai_ood.label.ranking import MostAnomalousFirst, score_studies
from monai_ood.label.studies import Studies
from monai_ood.label.training import TrainOnVerdicts
from monai_ood.label.verdicts import judged_cases
from tests.data.writers import noise, write_dicom_series, write_picture

REQUEST = {"strategy": "most_anomalous"}


@pytest.fixture
def studies(slices, tmp_path):
    (folder := tmp_path / "studies").mkdir()
    for name, kind in (("a.png", "normal"), ("b v1.2.PNG", "lesion")):
        shutil.copy(slices / "test" / kind / "000.png", folder / name)
    return Studies(folder)


@pytest.fixture
def models(slice_model, tmp_path):
    return Models(slice_model, tmp_path / "trained", "cpu", False)


def test_a_pictures_mask_is_not_transposed(models, slices, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    picture = slices / "test/lesion/000.png"
    file, _ = FindAnomalies(models)({"image": str(picture), "result_extension": ".nrrd"})
    expected = models.latest().detector.score(picture).mask
    assert (expected != expected.T).any()
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(file)), expected)


def test_a_scoring_process_does_not_undo_a_mark_made_meanwhile(models, studies):
    in_task = Studies(studies.folder)
    studies.update_image_info("a", {"normal": True})
    in_task.update_images({"a": {"ood": {}}})
    studies.update_image_info("a", {"subject": "s1"})
    assert Studies(studies.folder).get_image_info("a").keys() >= {"normal", "ood", "subject"}


def test_only_a_changed_file_is_scored_again(models, studies, slices):
    assert [score_studies(models.latest(), studies) for _ in range(2)] == [2, 0]
    shutil.copy(slices / "test/lesion/001.png", studies.folder / "a.png")
    assert score_studies(models.latest(), studies) == 1


def test_the_strategy_does_not_wait_for_a_scoring_task(models, studies):
    with FileLock(studies.folder / ".scoring.lock"):
        assert MostAnomalousFirst(models)(REQUEST, studies)["unscored"] == 2
    assert MostAnomalousFirst(models)(REQUEST, studies) == {"id": "b v1.2", "unscored": 0}


def test_marked_and_labelled_studies_are_not_served(models, studies, slices):
    studies.update_image_info("b v1.2", {"normal": True})
    assert MostAnomalousFirst(models)(REQUEST, studies)["id"] == "a"
    studies.save_label("a", str(slices / "masks/lesion/000.png"), "final", {})
    assert MostAnomalousFirst(models)(REQUEST, studies) is None
    assert len(find_cases(studies.folder).cases) == 2, "the label was taken for a case"


def test_a_studys_info_overrules_an_empty_label_and_gives_its_subject(studies, tmp_path):
    Image.new("L", (32, 32)).save(tmp_path / "empty.png")
    for name, info in (("a", {"subject": 7, "group": "GE"}), ("b v1.2", {"normal": False})):
        studies.save_label(name, str(tmp_path / "empty.png"), "final", {})
        studies.update_image_info(name, info)
    normal, abnormal = judged_cases(studies, tmp_path)
    assert [(case.files[0].name, case.subject, case.group) for case in normal + abnormal] == [("a.png", "7", "GE")]


def test_training_opens_no_config_that_the_model_names(slice_model, studies, tmp_path):
    model = shutil.copytree(slice_model, tmp_path / "model")
    recipe = json.loads((model / "recipe.json").read_text())
    recipe["about"]["method"] = str(model / "configs/guard.yaml")
    (model / "recipe.json").write_text(json.dumps(recipe))
    with pytest.raises(InputError, match="not a shipped"):
        TrainOnVerdicts(Models(model, tmp_path, "cpu", False))({}, studies)


def test_an_upload_replaces_no_study_and_stays_in_the_folder(studies, slices):
    before, other = (studies.folder / "a.png").read_bytes(), str(slices / "test/normal/001.png")
    assert [studies.add_image(name, other, {}) for name in ("a", "a", "../up")] == ["a (2)", "a (2)", "_up"]
    assert (studies.folder / "a.png").read_bytes() == before and (studies.folder / "_up.png").exists()
    assert Studies(studies.folder).meant_by("a") == "a (2)"
    studies.release("a")
    assert studies.meant_by("a") == "a"


def test_studies_are_found_at_any_depth_and_a_newcomer_takes_no_label(studies, slices):
    studies.save_label("a", str(slices / "masks/lesion/000.png"), "final", {})
    for name in ("a.bmp", "site/a.png"):
        write_picture(studies.folder / name)
    write_dicom_series(studies.folder / "site/scan", noise(4, 4, 2), suffix="")
    studies.catch_up()
    assert sorted(studies.list_images()) == ["a", "a.bmp", "b v1.2", "site/a", "site/scan"]
    assert studies.get_labeled_images() == ["a"] and studies.get_image_uri("a").endswith("a.png")
    assert {"site/scan/IM0", "site/scan/IM1"} < set(Studies(studies.folder, as_volumes=False).list_images())
