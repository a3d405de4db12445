import numpy as np
import pytest
import torch
from PIL import Image

from monai_ood import InputError
from monai_ood.cells import CellLoss, CellVAE, Malformation
from monai_ood.cells.drawing import draw_crop, draw_smear
from monai_ood.cells.negatives import MALFORMATIONS
from monai_ood.cells.stain import restained, standardised
from tests.cells.conftest import fit_cells
from tests.cells.files import save
from tests.contract import check_contract, check_gross_inputs
from tests.support import quick_fit

KINDS = ["round", "lobed"] * 5
NORMAL = [draw_crop(kind, 1000 + seed) for seed, kind in enumerate(KINDS)]
ODD = [draw_crop(kind, seed) for seed, kind in enumerate(["giant", "elongated", "platelet"])]
BATCH = torch.tensor(np.stack(NORMAL)).permute(0, 3, 1, 2) / 255


def scores(detector, pictures):
    return np.array([result.score for result in detector.score_all(pictures)])


@pytest.mark.parametrize("method", ["incp", "bigeminal"])
def test_the_contract_holds_for_crops_and_fields(method, crops, detector, tmp_path):
    for number, crop in enumerate(NORMAL[:2] + ODD):
        save(crop, tmp_path / "test" / f"{number}.png")
    save(draw_smear([("round", 50, 60), ("lobed", 150, 90)], 200, 140), tmp_path / "test" / "0-field.png")
    check_contract(
        detector if method == "incp" else fit_cells(crops, 10, method=method),
        tmp_path / "test",
        tmp_path,
        method == "incp",
    )


def test_odd_cells_are_flagged_and_normal_ones_get_their_class(detector):
    assert all(result.is_ood for result in detector.score(ODD))
    normal = detector.score(NORMAL)
    assert sum(result.is_ood for result in normal) <= 2
    assert [result.parts["nearest_class"] for result in normal] == KINDS


def test_without_classes_types_are_found(crops):
    detector = fit_cells(sorted(crops.parent.glob("*.png")), 30)
    assert scores(detector, ODD).min() > np.median(scores(detector, NORMAL))
    assert "nearest_class" not in detector.score(NORMAL[0]).parts


def test_a_turned_cell_keeps_its_score_and_its_map_turns(detector):
    upright, turned, mirrored = detector.score([NORMAL[1], np.rot90(NORMAL[1]), NORMAL[1][::-1]])
    assert [turned.score, mirrored.score] == pytest.approx([upright.score] * 2, abs=1e-2)
    np.testing.assert_allclose(turned.map, np.rot90(upright.map), atol=1e-4)


def test_another_stain_shows_in_p_whole_and_not_in_the_decision(detector):
    shifted = [((crop / 255) ** [1.3, 0.8, 1.1] * [0.8, 0.9, 1]).astype(np.float32) for crop in NORMAL]
    before, after = detector.score(NORMAL), detector.score(shifted)
    assert all(result.p_whole <= 0.05 for result in after) and np.median([result.p_whole for result in before]) > 0.2
    assert np.abs(scores(detector, shifted) - scores(detector, NORMAL)).max() < 1


def test_a_crop_of_another_size_or_shape_is_one_cell_with_a_map_of_that_shape(detector):
    for crop in (np.asarray(Image.fromarray(NORMAL[0]).resize((256, 256))), NORMAL[0][6:-6]):
        result = detector.score(crop)
        assert result.map.shape == crop.shape[:2] and result.parts["nearest_class"] == "round"
        assert not result.case.place


def test_a_grey_picture_is_refused(detector):
    with pytest.raises(InputError, match="it is grey"):
        detector.score(NORMAL[0][..., 0])


def test_standardising_can_be_undone():
    standard = standardised(BATCH)
    assert (restained(standard, BATCH) - BATCH).abs().mean() < 0.003 < (standard - BATCH).abs().mean()


@pytest.mark.parametrize("kind", MALFORMATIONS)
def test_every_negative_differs_from_its_cell(kind):
    torch.manual_seed(0)
    change = (standardised(Malformation([kind])(BATCH)) - standardised(BATCH)).abs().flatten(1).amax(1)
    assert change.min() > 0.05


def test_cells_without_a_label_add_nothing_to_the_class_term():
    torch.manual_seed(0)
    network, loss = CellVAE([8, 8], classes=2), CellLoss()
    batch = loss.prepare({"image": BATCH[:4], "label": torch.full((4,), -1)})
    none, some = (loss(network, batch | {"label": labels}) for labels in (batch["label"], torch.tensor([0, 1, -1, -1])))
    assert none["loss"].isfinite() and 0 < none["classes"] < 0.3 < some["classes"]


def test_gross_inputs_are_flagged(crops, tmp_path):
    """At the usual size: halving would average the finest stripes away."""
    for seed in range(20):
        save(draw_crop(("round", "lobed")[seed % 2], 500 + seed), tmp_path / f"{seed}.png")
    check_gross_inputs(quick_fit(crops, "blood_cell", 40, {"batch_size": 8}), tmp_path)
