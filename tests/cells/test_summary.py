import numpy as np
import pytest

import monai_ood
from monai_ood.cells import summarise_fields
from monai_ood.cells.drawing import draw_crop, draw_smear
from tests.cells.files import save
from tests.support import all_bytes, read_rows, write_rows


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Jane Doe")
    healthy = [draw_crop(kind, 500 + seed) for seed, kind in enumerate(["round", "lobed"] * 2)]
    save(np.hstack(healthy), folder / "healthy.png")
    for name, kinds in {"odd": ["elongated"] * 4, "red only": []}.items():
        drawn = [(kind, 50 + 80 * place, 60) for place, kind in enumerate(kinds)]
        save(draw_smear(drawn, 340, 130), folder / f"{name}.png")
    save(np.full((200, 300, 3), 240, np.uint8), folder / "white.png")
    return folder


def test_each_field_gets_a_verdict_and_an_empty_one_is_not_normal(detector, fields, tmp_path):
    monai_ood.score(detector, fields, tmp_path)
    rows = read_rows(tmp_path / "fields.csv")
    assert [(row["verdict"], row["cells"], row["is_ood"]) for row in rows] == [
        ("within chance", "4", "false"),
        ("more than chance", "4", "true"),
        ("no cells", "0", ""),
        ("no cells", "0", ""),
    ]
    for empty in read_rows(tmp_path / "scores.csv")[-2:]:
        assert "no cells found" in empty["status"] and empty["is_ood"] == ""
    summaries = summarise_fields(detector, detector.score_all(fields))
    assert [(item.name, str(item.flagged)) for item in summaries] == [(row["path"], row["flagged"]) for row in rows]
    assert not (tmp_path / "subjects.csv").exists()


def test_a_subject_is_summed_over_its_files_and_pseudonyms_hide_it(detector, fields, tmp_path):
    images = [fields / "odd.png", save(draw_crop("giant", 0), tmp_path / "crop.png")]
    table = write_rows(tmp_path / "cells.csv", [{"image": image, "subject": "Jane Doe"} for image in images])
    monai_ood.score(detector, table, tmp_path / "out", pseudonymise=True)
    (subject,), (field,) = (read_rows(tmp_path / "out" / name) for name in ("subjects.csv", "fields.csv"))
    assert (field["path"], subject["cells"], field["cells"]) == ("case-00001", "5", "4")
    assert not any(b"Jane" in content for content in all_bytes(tmp_path / "out").values())
