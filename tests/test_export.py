import shutil
from dataclasses import replace

import monai.bundle
import numpy as np
import onnxruntime
import pytest
import torch

from monai_ood import Detector, InputError
from monai_ood.data.finding import find_cases
from monai_ood.export import ScoreGraph
from monai_ood.grids import averaged, shrink
from tests.support import quick_fit


def exported(model, folder, monkeypatch):
    """As the documentation says, in a copy: a model must work wherever it is moved."""
    monkeypatch.chdir(shutil.copytree(model, folder / "moved"))
    monai.bundle.onnx_export(args_file="configs/onnx.json", filepath=str(folder / "model.onnx"))
    return onnxruntime.InferenceSession((folder / "model.onnx").read_bytes())


def check_against_python(session, detector, inputs):
    cases = find_cases(inputs).cases
    prepared = [detector.preprocessing(detector.preprocessing.read(case)) for case in cases]
    images = torch.cat([item.items for item in prepared]).numpy()
    scores, maps = session.run(["score", "map"], {"image": images})
    normal = detector.calibration.normal().numpy()
    for result, item, score, anomaly in zip(detector.score(cases), prepared, scores, maps, strict=True):
        assert score == pytest.approx(result.score, rel=1e-4, abs=1e-3)
        assert (1 + (normal >= score).sum()) / (1 + len(normal)) == result.p_value
        np.testing.assert_allclose(item.to_input(torch.from_numpy(anomaly[None]))[0], result.map, atol=1e-4)
    assert session.run(["score"], {"image": images[-1:]})[0] == pytest.approx(scores[-1:], rel=1e-4, abs=1e-3)


def test_a_2d_graph_gives_pythons_scores(slices, tiny_dino, tmp_path, monkeypatch):
    # The general score uses sampled noise. Untrained, its statistics would vary little more than their rounding.
    overrides = {"pretrained": str(tiny_dino), "train#dataset#cross_fit": False}
    overrides["score#whole#1"] = {"_target_": "monai_ood.scores.Atypical", "names": ["residuals", "spectrum"]}
    detector = quick_fit(slices / "train", "medical_image", 60, overrides, out=tmp_path / "model")
    check_against_python(exported(tmp_path / "model", tmp_path, monkeypatch), detector, slices / "test")


def test_a_3d_graph_gives_pythons_scores(volume_model, volumes, tmp_path, monkeypatch):
    """Exporting is slow, so with one fold and one of each kind of evidence."""
    detector = Detector.load(volume_model, "cpu")
    detector = replace(
        detector, **{name: getattr(detector, name).members[0] for name in ("network", "statistics", "scorer")}
    )
    for side in ("local", "whole"):
        setattr(detector.scorer, side, [*{type(own): own for own in getattr(detector.scorer, side)}.values()])
    detector.save(tmp_path / "model")
    check_against_python(exported(tmp_path / "model", tmp_path, monkeypatch), detector, volumes / "test")


def test_the_slices_of_a_volume_get_one_score(volumes, tmp_path):
    detector = quick_fit(volumes / "train", "brain_mri_2d", out=tmp_path)
    (case,) = find_cases(volumes / "test/lesion/000.nii.gz").cases
    items = detector.preprocessing(detector.preprocessing.read(case)).items
    scores, maps = ScoreGraph(tmp_path)(items)
    assert scores.tolist() == pytest.approx([detector.score(case).score], rel=1e-4, abs=1e-3)
    assert len(maps) == len(items) > 1


@pytest.mark.parametrize(("old", "new"), [((37,), (10,)), ((8, 12), (4, 3))])
def test_pooling_is_replaced_by_its_equal(old, new):
    batch = torch.rand(2, 3, *old)
    torch.testing.assert_close(averaged(batch, new), shrink(batch, new))


def test_other_weights_than_the_calibrated_ones_are_refused(slice_model, tmp_path, monkeypatch):
    weights = torch.load(slice_model / "models/model.pt")
    torch.save({name: 2 * value for name, value in weights.items()}, other := tmp_path / "other.pt")
    monkeypatch.chdir(slice_model)
    with pytest.raises(InputError, match="--ckpt_file"):
        monai.bundle.onnx_export(args_file="configs/onnx.json", filepath=tmp_path / "x.onnx", ckpt_file=str(other))
