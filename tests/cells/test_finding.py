import math
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from monai_ood.cells import Cells, canvas
from monai_ood.cells.drawing import GLASS, NUCLEUS, RED, draw_smear
from monai_ood.data.finding import find_cases
from tests.cells.conftest import fit_cells
from tests.cells.files import save, write_planar_slide, write_slide
from tests.support import read_rows


def cells_in(sources, **settings):
    return Cells(**settings).divide(find_cases(sources).cases, fitting=False)


def assert_found(cases, drawn, within):
    assert len(cases) == len(drawn)
    for _, *centre in drawn:
        assert min(math.dist(centre, (case.place["x"], case.place["y"])) for case in cases) < within


@pytest.mark.parametrize("red_cell", [14, 45])
def test_large_pale_misshapen_and_touching_cells_are_found_at_any_magnification(red_cell):
    places = [("giant", 3, 3), ("pale", 8, 2), ("elongated", 12, 3), ("lobed", 3, 8), ("round", 8, 7), ("round", 8, 9)]
    places += [("pale", 11.3, 8), ("pale", 12.75, 8), ("platelet", 6, 5)]
    drawn = [(kind, x * red_cell, y * red_cell) for kind, x, y in places]
    cases = cells_in(draw_smear(drawn, 15 * red_cell, 11 * red_cell, red_cell))
    assert_found(cases, drawn[:-1], within=red_cell / 3)
    assert cases[0].place["side"] == pytest.approx(3 * red_cell, rel=0.08)
    assert len({case.name for case in cases}) == len(cases) and {case.subject for case in cases} == {"array 0"}


def restained(picture, glass, red_cell, nucleus):
    """The last two are optical densities."""
    density = np.log(np.divide(GLASS, picture.clip(1)))
    amounts = density @ np.linalg.pinv(np.log(np.divide(GLASS, [RED, NUCLEUS])))
    values = glass * np.exp(-amounts @ np.array([red_cell, nucleus]))
    return (values + np.random.default_rng(0).normal(0, 1.5, values.shape)).clip(0, 255).astype(np.uint8)


def through_an_eyepiece(picture, rim, fading):
    """The field is as high as the picture. Its rim is `rim` pixels wide, and `fading` darker than its middle."""
    radius = len(picture) / 2
    distance = np.hypot(*(np.indices(picture.shape[:2]).T - np.divide(picture.shape[:2], 2)).T)[..., None]
    light = ((radius - distance) / rim).clip(0, 1) * (1 - fading * (distance / radius) ** 2)
    return (8 + light * (picture - 8.0)).astype(np.uint8)


DRAWN = [("round", 150, 70), ("lobed", 230, 160), ("platelet", 130, 190)]
MAGENTA = (240, 190, 180), (0.1, 0.55, 0.13), (0.5, 2.6, 0.5)
GREY_BLUE = (200, 195, 205), (0.35, 0.4, 0.22), (0.9, 1.5, 0.6)


@pytest.mark.parametrize("stain", [MAGENTA, GREY_BLUE])
def test_other_stains_give_the_same_cells(stain):
    assert_found(cells_in(restained(draw_smear(DRAWN, 360, 280), *stain)), DRAWN[:2], within=4)


@pytest.mark.parametrize(("rim", "fading"), [(1, 0), (12, 0.4)])
def test_a_photo_through_an_eyepiece(rim, fading):
    drawn = [*DRAWN[:2], ("round", 54, 140)]
    cases = cells_in(through_an_eyepiece(restained(draw_smear(drawn, 360, 280), *MAGENTA), rim, fading))
    assert_found(cases, drawn, within=8)
    assert {case.place["x"] < 100: case.place["at_edge"] for case in cases} == {True: True, False: False}
    at_rim = Cells().read(next(case for case in cases if case.place["at_edge"]))
    assert at_rim[:, :, 0].mean(1).tolist() == pytest.approx(MAGENTA[0], rel=0.12)


def test_a_thin_part_of_a_smear_takes_its_colours_from_the_rest():
    picture = np.full((300, 1400, 3), GLASS, np.uint8)
    picture[:, :360] = draw_smear(DRAWN, 360, 300)
    picture[100:160, 1200:1260] = picture[:60, :60]
    assert_found(cells_in(restained(picture, *MAGENTA), red_cell_pixels=22), DRAWN[:2], within=4)


def with_bluish_red_cells(picture, corners, side):
    for top, left in corners:
        picture[top : top + side, left : left + side] = (190, 175, 205)
    return picture


def test_bluish_red_cells_and_black_dirt_are_no_cells():
    picture = with_bluish_red_cells(draw_smear(DRAWN, 360, 280), [(30, 30), (220, 280)], 22)
    picture[100:125, 40:65] = np.multiply(GLASS, 0.25)
    assert_found(cells_in(picture), DRAWN[:2], within=4)


def test_where_cells_cannot_be_told_the_row_says_why():
    smear = draw_smear(DRAWN, 360, 280)
    clumps = with_bluish_red_cells(smear.copy(), [(10, 10), (10, 300), (230, 10), (230, 300), (120, 40)], 32)
    unstained = restained(smear, GLASS, (0.2, 0.4, 0.2), (0.2, 0.4, 0.2))
    dark_field = (2 * np.abs(np.subtract(GLASS, smear))).clip(0, 255).astype(np.uint8)
    causes = ["cannot be told from red cells", "no nucleus stands out", "its background is dark"]
    for case, cause in zip(cells_in([clumps, unstained, dark_field]), causes, strict=True):
        assert cause in case.error


def test_a_cell_in_a_field_is_judged_as_its_crop_is(detector):
    drawn = [("round", 100, 80), ("lobed", 250, 90), ("giant", 200, 220), ("round", 395, 280)]
    results = detector.score(draw_smear(drawn, 400, 320, red_cell=33))
    assert [result.parts["nearest_class"] for result in results[:2]] == ["round", "lobed"]
    assert results[2].score > max(results[0].score, results[1].score) + 3
    assert [result.row()["at_edge"] for result in results] == [False, False, False, True]
    assert results[3].map.shape == (results[3].row()["side"],) * 2


def test_fitting_on_fields_keeps_each_field_whole_and_leaves_out_empty_ones():
    drawn = [("round", x, y) for x in (40, 100, 160) for y in (35, 95)]
    detector = fit_cells([draw_smear(drawn * (seed > 0), 200, 130, seed=seed) for seed in range(8)], 2)
    assert detector.about["cases"]["calibration"] == 42 and detector.about["calibration_subjects"] == 7
    assert detector.preprocessing.usual_red_cell == pytest.approx(22, rel=0.08)


@pytest.mark.parametrize("name", ["slide.tif", "slide.svs"])
def test_a_slide_gives_each_cell_once_even_on_a_seam(name, tmp_path):
    seam = 32 * 16
    drawn = [("round", seam, seam), ("lobed", seam + 2, 100), ("giant", 200, seam - 3), ("round", 700, 580)]
    picture = draw_smear(drawn, 760, 620, red_cell=16)
    write_slide(picture, tmp_path / name)
    cases = cells_in(tmp_path, red_cell_pixels=16)
    assert_found(cases, drawn, within=4)
    x, y = cases[0].place["x"], cases[0].place["y"]
    np.testing.assert_array_equal(Cells().read(cases[0]).permute(1, 2, 0), picture[y - 24 : y + 24, x - 24 : x + 24])


@pytest.mark.parametrize(("red_cell", "compression", "loss"), [(16, "zlib", 0), (40, "jpeg", 16)])
def test_a_slide_with_a_page_for_each_colour(red_cell, compression, loss, tmp_path):
    picture = draw_smear(DRAWN[:2], 360, 280, red_cell)
    cases = cells_in(write_planar_slide(picture, tmp_path / "a.ome.tif", compression=compression))
    assert_found(cases, DRAWN[:2], within=5)
    x, y, side = (cases[0].place[key] for key in ("x", "y", "side"))
    window = picture[y - side // 2 :, x - side // 2 :][:side, :side]
    np.testing.assert_allclose(Cells().read(cases[0]).permute(1, 2, 0), window, atol=loss)


def test_unreadable_slides_keep_a_row_with_the_cause(tmp_path, monkeypatch):
    (tmp_path / "damaged.svs").write_bytes(b"not a slide")
    (damaged,) = cells_in(tmp_path / "damaged.svs")
    assert "damaged.svs: truncated or damaged" in damaged.error
    monkeypatch.setitem(sys.modules, "openslide", None)
    (case,) = cells_in(write_slide(draw_smear([], 300, 300), tmp_path / "slide.tif"))
    assert "monai-ood[slides]" in case.error


def test_crops_and_fields_can_be_declared(tmp_path):
    small = save(draw_smear([("round", 30, 30), ("round", 110, 60)], 150, 100), tmp_path / "small.png")
    assert [len(cells_in(small)), len(cells_in(small, inputs="fields"))] == [1, 2]
    large = draw_smear([("round", 30, 30), ("round", 200, 60)], 250, 150)
    assert [len(cells_in(large)), len(cells_in(large, inputs="crops"))] == [2, 1]


def test_a_second_whole_cell_makes_a_field_of_a_crop():
    drawn = [("lobed", 120, 120), ("round", 40, 170)]
    (crop,) = cells_in(draw_smear(drawn[:1], 240, 240, 44))
    assert not crop.place and not crop.error
    assert_found(cells_in(draw_smear(drawn, 240, 240, 44)), drawn, within=6)


@pytest.mark.parametrize(
    ("name", "centres"),
    [
        ("magenta_151722.jpg", [(243, 170)]),
        ("eyepiece_151722.jpg", [(743, 320)]),
        ("vignette_only.jpg", [(537, 386)]),
        ("two_cells_small_field.png", [(122, 127), (42, 174)]),
        ("planar_pyramid.ome.tif", [(376, 266)]),
        ("references/rgb_pyramid.ome.tif", [(376, 266)]),
    ],
)
def test_other_labs_photos(shared_data, name, centres):
    assert_found(cells_in(shared_data / "misread/smears" / name), [(name, *centre) for centre in centres], within=15)


def recall_and_precision(points, boxes):
    """A second point in a box counts as false."""
    left = list(points)
    for image, x0, y0, x1, y1 in boxes:
        inside = [point for point in left if point[0] == image and x0 <= point[1] <= x1 and y0 <= point[2] <= y1]
        left = [point for point in left if point not in inside[:1]]
    return (len(points) - len(left)) / len(boxes), 1 - len(left) / len(points)


@pytest.fixture
def smears(shared_data):
    rows = read_rows(shared_data / "smears" / "leukocytes.csv")
    boxes = [(row["image"], *(int(row[key]) for key in ("x0", "y0", "x1", "y1"))) for row in rows]
    return sorted((shared_data / "smears").glob("*.jpg")), boxes


def test_real_leukocytes_are_found(smears):
    files, boxes = smears
    points = [(case.files[0].name, case.place["x"], case.place["y"]) for case in cells_in(files) if case.place]
    recall, precision = recall_and_precision(points, boxes)
    assert recall >= 0.95 and precision >= 0.9


def test_a_slide_of_real_fields_is_searched_in_bounded_memory(smears, tmp_path):
    files, boxes = smears
    fields = [np.asarray(Image.open(file)) for file in files]
    picture = np.vstack([np.hstack(fields[row * 8 : row * 8 + 8]) for row in range(10)])
    slide = write_slide(picture, tmp_path / "slide.tif")
    canvas.Slide(slide)  # so that importing OpenSlide is not counted
    tracemalloc.start()
    cases = cells_in(slide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    places = [(divmod(case.place["x"], 640), divmod(case.place["y"], 480)) for case in cases]
    points = [(files[8 * row + column].name, x, y) for (column, x), (row, y) in places]
    recall, precision = recall_and_precision(points, boxes)
    assert recall >= 0.95 and precision >= 0.9
    assert peak < picture.nbytes / 2
