import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

import monai_ood
from monai_ood import InputError
from monai_ood.auditing import crossfitting
from monai_ood.auditing.review_list import COLUMNS, review_rows
from monai_ood.data.finding import find_cases
from monai_ood.engines import OODTrainer
from monai_ood.support.tables import write_table
from tests.data.writers import noise, write_dicom_series, write_nifti
from tests.support import SMALL, all_bytes, command, quick_fit, read_rows, write_rows


def test_the_odd_cases_come_first_and_the_tables_go_straight_to_fit(slices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = shutil.copytree(slices / "train", Path("data"))
    for index in range(3):
        shutil.copy(slices / f"test/lesion/00{index}.png", data / f"odd{index}.png")
    (data / "broken.png").touch()
    small = [f"--set={key}={value}" for key, value in SMALL.items()]
    done = command("audit", data, "--bundle", "brain_mri_2d", "--out", "out", "--steps", 700, *small)

    review, kept, scores = (read_rows(f"out/{name}.csv") for name in ("audit", "without_suspects", "scores"))
    suspects = [Path(row["image"]).stem for row in review if row["suspect"] == "true"]
    assert len(suspects) == 6 and {"odd0", "odd1", "odd2"} <= set(suspects) and kept == review[6:]
    assert done.exit_code == 1 and len(scores) == 64 and "the file is empty" in scores[-1]["status"]
    assert Path("out/report.html").read_text("utf-8").count("data:image/jpeg") == 7
    assert sum(quick_fit("out/audit.csv").about["cases"].values()) == 63
    assert sum(quick_fit("out/without_suspects.csv").about["cases"].values()) == 57


def test_no_case_is_judged_by_a_model_that_saw_its_subject_and_it_all_costs_less_than_a_fit(
    slices, tmp_path, monkeypatch
):
    paths = sorted(slices.glob("train/*"))
    table = write_rows(tmp_path / "in.csv", [{"image": path, "subject": f"s{n // 3}"} for n, path in enumerate(paths)])
    fits, judged, run, judge = [], [], OODTrainer.run, crossfitting._judge
    monkeypatch.setattr(OODTrainer, "run", lambda trainer: fits.append(trainer) or run(trainer))
    monkeypatch.setattr(crossfitting, "_judge", lambda *given: judged.append(given[2]) or judge(*given))
    found = monai_ood.audit(table, "brain_mri_2d", steps=40, overrides=SMALL)
    learned = [{index for part in trainer.dataset.split for index in part} for trainer in fits]
    for seen, unseen in zip(learned, judged, strict=True):
        assert not {index // 3 for index in seen} & {index // 3 for index in unseen}
    assert len(learned[0] | learned[1]) == 60 and len(learned[2] | learned[3]) == 48
    assert sum(trainer.steps for trainer in fits) < 20
    assert len(found.kept) == 54 and {row["subject"] for row in found.review} == {f"s{n}" for n in range(20)}


def test_series_channels_and_4d_files_come_back_from_the_table(tmp_path):
    write_dicom_series(tmp_path / "in/series", noise(4, 4, 3))
    for name, shape in (("in/4d", (4, 4, 3, 2)), ("t1", (4, 4, 3)), ("t2", (4, 4, 3))):
        write_nifti(tmp_path / f"{name}.nii", noise(*shape))
    table = write_rows(tmp_path / "pair.csv", [{"image": "t1.nii", "image_2": "t2.nii", "group": "GE"}])
    for inputs in (table, tmp_path / "in"):
        cases = find_cases(inputs).cases
        write_table(tmp_path / "audit.csv", review_rows(cases, dict.fromkeys(cases, 0), [], 0.1).values(), COLUMNS)
        again = find_cases(tmp_path / "audit.csv").cases
        assert [(c.sources, c.subject, c.group) for c in again] == [(c.sources, c.subject, c.group) for c in cases]
    assert hashlib.sha256(b"MRN4711").hexdigest()[:16] not in (tmp_path / "audit.csv").read_text()
    assert len(review_rows(cases, dict.fromkeys(cases[1:], 0), cases[:1], 0.1)) == 1  # one time point failed


def test_a_reviewed_table_is_not_overwritten(slices, tmp_path):
    monai_ood.audit(slices / "train", out=tmp_path, steps=4, overrides=SMALL)
    write_rows(tmp_path / "audit.csv", read_rows(tmp_path / "audit.csv")[2:])
    before = all_bytes(tmp_path)
    with pytest.raises(InputError, match="may hold your review"):
        monai_ood.audit(slices / "train", out=tmp_path, steps=4, overrides=SMALL)
    assert all_bytes(tmp_path) == before


def test_too_few_cases_are_refused():
    with pytest.raises(InputError, match="needs 30 usable cases"):
        monai_ood.audit(list(np.random.default_rng(0).random((12, 16, 16))))
