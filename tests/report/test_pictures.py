import io
import re
import shutil

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import monai_ood
from monai_ood import Detector, Result
from monai_ood.data.case import Case
from monai_ood.model import aggregation
from monai_ood.report.colours import Scales
from monai_ood.report.curves import GRID, curve_bands
from monai_ood.report.drawing import draw_sheet
from monai_ood.report.views import TILE, cut_views, views_of
from tests.support import command


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)


def hot(picture):
    return picture[..., 0] - picture[..., 2] > 60


@pytest.mark.parametrize("axes", ["RAS", "LPS", "SAL", "PIR"])
def test_planes_pass_through_the_peak_with_the_patients_right_on_the_left(axes):
    anomaly = np.zeros((20, 30, 10), np.float32)
    anomaly[16, 24, 8] = 1  # right, anterior, superior
    stored = nib.Nifti1Image(anomaly, np.diag([1, 1, 3, 1.0]))
    stored = stored.as_reoriented(
        nib.orientations.ornt_transform([[0, 1], [1, 1], [2, 1]], nib.orientations.axcodes2ornt(axes))
    )
    values = stored.get_fdata()[None]
    views = cut_views({"image": values, "map": values}, stored.affine)
    assert [(view.label, view.sides) for view in views] == [("axial", "RL"), ("coronal", "RL"), ("sagittal", "AP")]
    assert [view.layers["map"].shape[1:] for view in views] == [(224, 149), (224, 149), (224, 224)]
    for view in views:
        plane = view.layers["map"][0]
        assert plane.max() > 0.9 and (np.unravel_index(plane.argmax(), plane.shape) < np.divide(plane.shape, 4)).all()


def test_sides_are_drawn_only_where_the_file_gives_them():
    layers = {"image": np.zeros((1, 8, 8, 8))}
    marked, unmarked = (np.asarray(draw_sheet(cut_views(layers, a), Scales(0, 1, 1))) for a in (np.eye(4), None))
    edge = np.s_[100:170, :20]
    assert marked[edge].max() > 200 and unmarked[edge].max() == 0


def test_a_colour_picture_keeps_its_colours_and_shape():
    image = np.zeros((3, 10, 40))
    image[1] = 1
    sheet = np.asarray(draw_sheet(cut_views({"image": image}, None), Scales(0, 1, 1)))
    assert (sheet == (0, 255, 0)).all(2).sum() == TILE * TILE // 4


def test_of_a_long_signal_only_the_stretch_about_the_peak_is_read():
    anomaly, asked = np.zeros(1_000_000, np.float32), []
    anomaly[750_000:750_010] = 1

    def restore(case):
        asked.append(range(*case.place.values()))
        return np.sin(np.tile(asked[-1], (12, 1)) / 20), np.zeros((12, len(asked[-1])))

    result = Result(Case("night.edf"), score=1.0, map_threshold=0.5, make_map=lambda: anomaly)
    sheet = np.asarray(draw_sheet(views_of(result, restore), Scales(-1, 1, 1))).astype(int)
    assert len(asked[0]) == 2000 and 750_005 in asked[0]
    assert np.nonzero(hot(sheet[-7]))[0].mean() == pytest.approx(0.75 * sheet.shape[1], abs=3)


def test_the_curves_agree_with_the_metric_and_widen_with_few_subjects():
    abnormal = np.arange(400) >= 200
    scores = np.random.default_rng(0).normal(size=20).repeat(20) + abnormal
    (roc, precision), (by_case, _) = (curve_bands(scores, abnormal, np.arange(400) // size) for size in (20, 1))
    assert roc[0].mean() == pytest.approx(roc_auc_score(abnormal, scores), abs=0.01)
    assert precision[0][GRID == 1] == abnormal[scores >= scores[abnormal].min()].mean()
    assert np.ptp(roc, axis=0).mean() > 2 * np.ptp(by_case, axis=0).mean() > 0


def test_a_perfect_curve_from_few_subjects_still_has_a_band():
    roc, _ = curve_bands(np.arange(20.0), np.arange(20) >= 10, np.arange(20))
    assert roc[0].min() == 1 and roc[1].max() < 0.7


def test_only_the_drawn_cases_get_a_map_and_none_without_a_report(slice_model, slices, tmp_path, monkeypatch):
    made, make = [], aggregation._on_input_grid
    monkeypatch.setattr(aggregation, "_on_input_grid", lambda *given: made.append(1) or make(*given))
    drawn = monai_ood.score(slice_model, slices / "train", tmp_path).state.flagged + 13
    assert len(made) == drawn
    command("score", slice_model, slices / "train", "--out", tmp_path, "--no-report")
    assert len(made) == drawn and not (tmp_path / "report.html").exists()


def test_a_normal_case_looks_quiet(slice_model, slices):
    results = sorted(Detector.load(slice_model).score_all(slices / "test"), key=lambda result: result.map.max())
    assert hot(pixels(results[-1]._repr_png_())).sum() > 300 > 10 * hot(pixels(results[0]._repr_png_())).sum()


def test_a_result_shows_itself_in_jupyter(slice_model, slices):
    detector = Detector.load(slice_model)
    result = detector.score(np.array(Image.open(slices / "test/lesion/000.png")))
    picture = pixels(result._repr_png_())
    assert picture.shape[1] // TILE == 3
    drawn = np.argwhere(hot(picture[-TILE:, -TILE:])).mean(0) / TILE
    assert drawn == pytest.approx((np.argwhere(result.mask).mean(0) + 0.5) / 32, abs=0.08)


def test_results_show_as_a_table_in_jupyter(slice_model, slices, tmp_path):
    (tmp_path / "broken.png").touch()
    lesion = shutil.copy(slices / "test/lesion/000.png", tmp_path / "<b>.png")
    results = Detector.load(slice_model).score_all([slices / "test/normal/000.png", lesion, tmp_path / "broken.png"])
    table = results._repr_html_()
    assert re.findall(r"<th>(\d)</th>", table) == ["2", "1", "0"] and "&lt;b&gt;.png" in table
    assert results[2]._repr_png_() is None
