"""What the viewer shows of pictures and volumes."""

import re

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from selenium.webdriver import Keys

import monai_ood
from monai_ood import Result
from monai_ood.data.finding import find_cases
from monai_ood.data.phantoms import phantom
from monai_ood.report import review
from monai_ood.report.colours import OUTLINE
from monai_ood.report.gallery import Card
from monai_ood.report.page import write_page
from monai_ood.transforms import Preprocessing
from tests.report.reader import image_in, places_of
from tests.support import read_rows

HEAD = phantom(np.random.default_rng(0), 48, 3)[0].astype(np.float32)


class AsStored(Preprocessing):
    spatial_dims = 3


def page_of(folder, images, reason="local finding", anomaly=None):
    """Of images that a model has flagged for that reason, with that map."""
    rows, cards = [], []
    for case in find_cases(images).cases:
        affine = case.read(3).affine.numpy() if anomaly is not None else None
        result = Result(case, affine=affine, map_threshold=0.5, make_map=lambda: anomaly, reason=reason)
        cards.append(Card.of(case.name, result, AsStored()))
        rows.append({"path": case.name, "status": "ok", "score": 1.0, "is_ood": True, "reason": reason})
    write_page(folder / "report.html", rows, cards, title="Scores", about={}, alpha=0.05)
    return folder / "report.html"


def slices_shown(reader):
    return [int(number) for number in re.findall(r"(\d+) of", reader.text("#review .own figcaption"))]


def test_a_picture_is_the_files_own_with_its_map_zoom_window_and_a_typical_case(reader, slice_model, slices, tmp_path):
    values = np.array(Image.open(lesion := slices / "test/lesion/000.png"))
    monai_ood.score(slice_model, [lesion, slices / "test/normal"], tmp_path / "out", maps=True)
    reader.visit(tmp_path / "out/report.html")
    row, finding = (read_rows(tmp_path / "out" / name)[0] for name in ("scores.csv", "findings.csv"))
    assert reader.text("#review .why") == row["explanation"] != ""
    assert reader.text(".findings").startswith(f"{finding['pixels']} pixels")

    outline = places_of(reader.pictures()[0], OUTLINE)
    masked = np.argwhere(np.array(Image.open(tmp_path / "out" / row["mask"])))[:, 0]
    ends = (masked.min() / 32, (masked.max() + 1) / 32)
    assert (outline[:, 0].min(), outline[:, 0].max()) == pytest.approx(ends, abs=0.06)
    reader.press("+")
    assert np.ptp(places_of(reader.pictures()[0], OUTLINE), axis=0) == pytest.approx(
        1.5 * np.ptp(outline, axis=0), rel=0.1
    )
    reader.press("0m")
    reader.choose("preset", "Full range")
    low, high = int(values.min()), int(values.max())
    assert np.abs(image_in(reader.pictures()[0], (32, 32)) - (values - low) / (high - low) * 255).max() <= 1
    reader.press("c")
    own, typical = reader.pictures()
    name = re.search(r"The typical case is (.*png)", reader.text(".lacks"))[1]
    shown, stored = image_in(typical, (32, 32)), np.array(Image.open(next(slices.glob(f"test/normal/{name[-7:]}"))))
    assert np.corrcoef(shown.ravel(), stored.ravel())[0, 1] > 0.99 and not len(places_of(own, OUTLINE))


@pytest.mark.parametrize("axes", ["RAS", "SPL", "AIR"])
def test_a_volume_opens_at_its_finding_with_the_right_on_the_left(axes, reader, tmp_path):
    anomaly = np.zeros_like(HEAD)
    anomaly[32:37, 30:35, 28:33] = 1  # right, anterior, superior
    turn = nib.orientations.ornt_transform([[0, 1], [1, 1], [2, 1]], nib.orientations.axcodes2ornt(axes))
    head, stored = (nib.Nifti1Image(own, np.diag([2, 2, 2, 1.0])).as_reoriented(turn) for own in (HEAD, anomaly))
    reader.visit(page_of(tmp_path, head, anomaly=stored.get_fdata()))
    assert reader.text(".findings") == "1 ml, about 12 mm across: upper, front, right (axial slice 18)"
    assert all((places_of(plane, OUTLINE).mean(0) < 0.42).all() for plane in reader.pictures())

    reader.press("m")
    reader.click_picture("#review figure:nth-child(2) canvas", 0.51, 0.51)
    reader.press(Keys.DOWN, Keys.DOWN)
    assert slices_shown(reader) == [25, 18, 25]
    upright = HEAD[::-1, ::-1, ::-1].T
    for plane, expected in zip(reader.pictures(), (upright[24], upright[:, 17], upright[:, :, 24]), strict=True):
        assert np.corrcoef(image_in(plane, (48, 48))[4:-4, 4:-4].ravel(), expected[4:-4, 4:-4].ravel())[0, 1] > 0.999
    reader.press("f")
    assert slices_shown(reader) == [18, 16, 14]


def test_a_zipper_is_shown_where_it_lies_and_not_at_the_maps_peak(reader, tmp_path):
    zipped, anomaly = HEAD.copy(), np.zeros_like(HEAD)
    zipped[:, 12, 30:44] += np.random.default_rng(0).normal(0, 60, (48, 14))
    anomaly[20:24, 30:34, 8:12] = 1
    reader.visit(page_of(tmp_path, nib.Nifti1Image(zipped, np.eye(4)), "noise", anomaly))
    axial, coronal, _ = slices_shown(reader)
    assert coronal == 36 and 5 <= axial <= 18 and reader.texts(".findings li")[0] == "A noisy band in coronal slice 36"
    roughness = np.abs(np.diff(image_in(reader.pictures()[0], (48, 48)))).mean(1)
    assert roughness.argmax() == 35 and not reader.all("[name=map]")[0].is_selected()


def test_in_a_picture_a_noisy_line_is_named_and_the_edge_of_the_head_is_not(reader, tmp_path):
    random = np.random.default_rng(1)
    clean = phantom(random, 96)[0].astype(np.float32)
    lined = clean + (np.arange(96) == 60) * random.normal(0, 40, clean.shape)
    for name, values in (("lined", lined), ("clean", clean)):
        Image.fromarray(np.abs(values).clip(0, 255).astype(np.uint8)).save(tmp_path / f"{name}.png")
    reader.visit(page_of(tmp_path, [tmp_path / f"{name}.png" for name in ("lined", "clean")], "noise"))
    assert reader.texts(".findings li") == ["A noisy band in column 61"]
    reader.press(Keys.RIGHT)
    assert reader.text("#review .name") == "clean.png" and reader.texts(".findings li") == []


def test_a_ghost_opens_in_a_window_that_shows_the_air(reader, tmp_path):
    head = nib.Nifti1Image(HEAD + 0.08 * np.roll(HEAD, 24, 1), np.eye(4))
    air = []
    for reason in ("ghosting", "blur"):
        reader.visit(page_of(tmp_path, head, reason))
        air.append(image_in(reader.pictures()[0], (48, 48))[:3, 14:22].mean())
    assert air[0] > 50 > 2 * air[1]


def test_a_ct_keeps_its_soft_tissue_contrast_and_each_channel_can_be_seen(reader, tmp_path):
    ct = np.select([HEAD > 140, HEAD > 20], [1500, 40], -1000) + np.linspace(0, 40, 48)[:, None, None]
    ct[0, 0, 0] = 30_000  # metal
    for name, values in (("ct", ct), ("pet", HEAD)):
        nib.save(nib.Nifti1Image(values.astype(np.float32), np.eye(4)), tmp_path / f"{name}.nii")
    reader.visit(page_of(tmp_path, {"image": [tmp_path / "ct.nii", tmp_path / "pet.nii"]}))
    reader.choose("preset", "Soft tissue")
    index = 48 - slices_shown(reader)[0]
    expected = ((ct[::-1, ::-1, index].T + 160) / 400 * 255).clip(0, 255)
    assert np.abs(image_in(reader.pictures()[0], (48, 48)) - expected)[4:-4, 4:-4].max() <= 2
    reader.choose("layer", "Channel 2")
    reader.choose("preset", "Usual")
    shown = image_in(reader.pictures()[0], (48, 48))[4:-4, 4:-4]
    assert np.corrcoef(shown.ravel(), HEAD[::-1, ::-1, index].T[4:-4, 4:-4].ravel())[0, 1] > 0.999


def test_heads_that_do_not_fit_keep_their_resolution_and_say_what_is_left_out(reader, tmp_path, monkeypatch):
    """Three heads get the room that each of a hundred has."""
    monkeypatch.setattr(review, "_ALL_BYTES", 3 * review._ALL_BYTES // 100)
    large = ndimage.zoom(HEAD, 4, order=1) + np.random.default_rng(0).normal(0, 5, (192,) * 3).astype(np.float32)
    reader.visit(page := page_of(tmp_path, [nib.Nifti1Image(large, np.eye(4))] * 3))
    assert 0.3e6 < page.stat().st_size / 3 < 0.48e6 and re.search(r"\d\d of 192 axial", reader.text(".lacks"))
    first = slices_shown(reader)[0]
    reader.all("#review canvas")[0].send_keys(Keys.DOWN * 4)
    shown, stored = image_in(reader.pictures()[0], (192, 192)), large[::-1, ::-1, 192 - slices_shown(reader)[0]].T
    grain = [np.diff(values[20:-20, 20:-20], 2).ravel() for values in (shown, stored)]
    assert slices_shown(reader)[0] > first + 4 and np.corrcoef(*grain)[0, 1] > 0.5


def test_a_file_that_has_gone_keeps_its_score_and_can_be_marked(reader, tmp_path):
    Image.fromarray(HEAD[24].astype(np.uint8)).save(file := tmp_path / "gone.png")
    cases = find_cases(file).cases
    file.unlink()
    reader.visit(page_of(tmp_path, cases))
    reader.press("u")
    assert "could not be read again" in reader.text(".lacks") and reader.column("cases", "Your mark") == ["unsure"]
