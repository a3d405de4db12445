"""Smears on the page."""

import numpy as np
import pytest

import monai_ood
from monai_ood.cells.canvas import Slide
from monai_ood.cells.drawing import draw_crop, draw_smear
from monai_ood.cells.overview import overview
from tests.cells.conftest import crops, detector  # noqa: F401
from tests.cells.files import save, write_slide
from tests.report.reader import places_of
from tests.support import read_rows

FLAGGED, STAINED = (232, 17, 45), (10, 88, 255)
WIDTH, HEIGHT = 720, 400


def test_a_field_of_many_cells_has_its_verdict_and_its_flagged_cells_in_place(reader, detector, tmp_path):  # noqa: F811
    grid = [(60 + 85 * column, 50 + 75 * row) for row in range(5) for column in range(8)]
    odd = grid[6:8] + grid[14:16]  # at the upper right
    cells = [("elongated" if at in odd else ("round", "lobed")[n % 2], *at) for n, at in enumerate(grid)]
    save(draw_smear(cells, WIDTH, HEIGHT), tmp_path / "in/many.png")
    healthy = np.hstack([draw_crop(kind, 500 + seed) for seed, kind in enumerate(["round", "lobed"] * 2)])
    save((healthy * [0.8, 0.9, 1]).astype(np.uint8), tmp_path / "in/blue.png")
    save(draw_smear([], 340, 130), tmp_path / "in/red only.png")
    monai_ood.score(detector, tmp_path / "in", tmp_path / "out")
    reader.visit(tmp_path / "out/report.html")
    fields = {row["path"].rpartition("/")[2]: row["verdict"] for row in read_rows(tmp_path / "out/fields.csv")}
    assert dict(zip(reader.column("fields", "Field"), reader.column("fields", "Verdict"), strict=True)) == fields

    reader.click("fields", "blue.png")
    assert "The stain is unusual" in reader.text("#fields .why") and len(
        places_of(reader.pictures("fields")[0], STAINED)
    )
    reader.click("fields", "red only.png")
    assert "not known to be normal" in reader.text("#fields .why")
    reader.click("fields", "many.png")
    rows = [row for row in read_rows(tmp_path / "out/scores.csv") if "many.png" in row["path"]]
    flagged = [row for row in rows if row["is_ood"] == "true"]
    assert reader.text("#fields .why").startswith(f"{len(flagged)} of 40 cells flagged") and 4 <= len(flagged) < 36
    (picture,) = reader.pictures("fields")
    scale = np.array([HEIGHT, HEIGHT * picture.shape[1] / picture.shape[0]])  # the field fills the canvas's height
    red = (places_of(picture, FLAGGED) - 0.5) * scale + [HEIGHT / 2, WIDTH / 2]
    for row in rows:
        offsets = np.abs(red - [int(row["y"]), int(row["x"])]).max(1) / int(row["side"])
        assert (((offsets > 0.47) & (offsets < 0.53)).sum() > 500) == (row in flagged)

    chosen = flagged[0]
    reader.click_picture("#fields canvas", 0.5 + (int(chosen["x"]) - WIDTH / 2) / scale[1], int(chosen["y"]) / HEIGHT)
    assert chosen["path"].endswith(reader.text("#review .name"))
    reader.press("a")
    again = {own.path: own for own in detector.score_all(reader.saved_marks())}
    assert [name for name, own in again.items() if own.case.columns["kind"] == "abnormal"] == [chosen["path"]]
    assert [again[row["path"]].score for row in rows] == pytest.approx([float(row["score"]) for row in rows], abs=1e-3)
    assert len(again) == 44 and len({own.case.subject for own in again.values()}) == 2


def test_a_slide_is_shown_whole_and_smaller(tmp_path):
    pytest.importorskip("openslide")
    slide = np.full((600, 4500, 3), 200, np.uint8)
    slide[300:, 4200:] = 20
    picture, shrink = overview(Slide(write_slide(slide, tmp_path / "slide.tif")))
    assert shrink == 3 and np.abs(picture.astype(int) - slide[1::3, 1::3]).mean() < 0.2
