import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

import monai_ood
from monai_ood import InputError
from monai_ood.auditing import crossfitting
from monai_ood.auditing.review_list import COLUMNS, review_rows
from monai_ood.auditing.standing import standings
from monai_ood.data.finding import find_cases
from monai_ood.data.sites import with_sites
from monai_ood.engines import OODTrainer
from monai_ood.support.tables import write_table
from tests.data.writers import noise, write_dicom_series, write_nifti
from tests.support import GLIMPSE, SMALL, all_bytes, read_rows, write_rows

FIGURES = dict.fromkeys(COLUMNS, 0)


def test_one_sites_good_scans_do_not_crowd_out_the_others_bad_ones():
    random = np.random.default_rng(0)
    usual, other, tiny = random.normal(0, 1, 80), random.normal(20, 2, 20), random.normal(0, 1, 2)
    usual[:2], other[0], tiny[:] = 8, 36, 40
    groups = ["A"] * 80 + ["B"] * 20 + ["C"] * 2
    found = standings([*usual, *other, *tiny], groups, range(102))
    assert [index for index, own in enumerate(found) if own.suspect] == [0, 1, 80, 100, 101]
    assert [found[index].rank_in_group for index in (0, 1, 80, 100)] == [1, 2, 1, 1]
    assert not any(own.suspect for own in standings(usual[2:], groups[2:80], range(78)))


def test_bids_gives_the_site(tmp_path):
    for number in range(1, 7):
        write_nifti(tmp_path / f"sub-0{number}/ses-1/anat/sub-0{number}_ses-1_T1w.nii", noise(4, 4, 3))
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tgroup\tSite\r\nsub-01\tcontrol\tOslo\r\nsub-02\tcontrol\tn/a"
    )
    for name, fields in {
        "T1w": {"Manufacturer": "GE", "ManufacturersModelName": "Signa"},
        "acq-fast_T1w": {"InstitutionName": "of other scans"},
        "sub-01/ses-1/anat/sub-01_ses-1_T1w": {"InstitutionName": "overruled"},
        "sub-02/ses-1/anat/sub-02_ses-1_T1w": {"InstitutionName": "Bergen"},
        "sub-03/sub-03_T1w": {"ManufacturersModelName": "Premier"},
        "sub-04/ses-1/anat/sub-04_ses-1_T2w": {"InstitutionName": "of another scan"},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(fields))
    *cases, last = find_cases(tmp_path).cases
    groups = [case.group for case in with_sites([*cases, replace(last, group="given")])]
    assert groups == ["Oslo", "Bergen", "GE Premier", "GE Signa", "GE Signa", "given"]
    (tmp_path / "T1w.json").write_text("{")
    with pytest.raises(InputError, match="T1w.json: this sidecar"):
        with_sites(cases)


def test_no_case_is_judged_by_a_model_that_saw_its_subject_and_it_all_costs_less_than_a_fit(
    slices, tmp_path, monkeypatch
):
    paths = sorted(slices.glob("train/*"))
    table = write_rows(tmp_path / "in.csv", [{"image": path, "subject": f"s{n // 3}"} for n, path in enumerate(paths)])
    fits, judged, run, judge = [], [], OODTrainer.run, crossfitting._judge
    monkeypatch.setattr(OODTrainer, "run", lambda trainer: fits.append(trainer) or run(trainer))
    monkeypatch.setattr(crossfitting, "_judge", lambda *given: judged.append(given[2]) or judge(*given))
    found = monai_ood.audit(table, "brain_mri_2d", steps=40, overrides=SMALL | GLIMPSE)
    learned = [{index for part in trainer.dataset.split.folds[0] for index in part} for trainer in fits]
    for seen, unseen in zip(learned, judged, strict=True):
        assert not {index // 3 for index in seen} & {index // 3 for index in unseen}
    assert len(learned[0] | learned[1]) == 60 and len(learned[2] | learned[3]) == 48
    assert sum(trainer.steps for trainer in fits) < 20
    assert len(found.kept) == sum(not row["suspect"] for row in found.rows) > 50
    assert {row["subject"] for row in found.review} == {f"s{n}" for n in range(20)}


def test_series_channels_and_4d_files_come_back_from_the_table(tmp_path):
    write_dicom_series(tmp_path / "in/series", noise(4, 4, 3))
    for name, shape in (("in/4d", (4, 4, 3, 2)), ("t1", (4, 4, 3)), ("t2", (4, 4, 3))):
        write_nifti(tmp_path / f"{name}.nii", noise(*shape))
    table = write_rows(tmp_path / "pair.csv", [{"image": "t1.nii", "image_2": "t2.nii", "group": "GE"}])
    for inputs in (table, tmp_path / "in"):
        cases = find_cases(inputs).cases
        write_table(tmp_path / "audit.csv", review_rows(cases, dict.fromkeys(cases, FIGURES), []).values(), COLUMNS)
        again = find_cases(tmp_path / "audit.csv").cases
        assert [(c.sources, c.subject, c.group) for c in again] == [(c.sources, c.subject, c.group) for c in cases]
    assert hashlib.sha256(b"MRN4711").hexdigest()[:16] not in (tmp_path / "audit.csv").read_text()
    assert len(review_rows(cases, dict.fromkeys(cases[1:], FIGURES), cases[:1])) == 1  # one time point failed


def test_a_reviewed_table_is_not_overwritten(slices, tmp_path):
    monai_ood.audit(slices / "train", out=tmp_path, steps=4, overrides=SMALL | GLIMPSE)
    write_rows(tmp_path / "audit.csv", read_rows(tmp_path / "audit.csv")[2:])
    before = all_bytes(tmp_path)
    with pytest.raises(InputError, match="may hold your review"):
        monai_ood.audit(slices / "train", out=tmp_path, steps=4, overrides=SMALL | GLIMPSE)
    assert all_bytes(tmp_path) == before


def test_too_few_cases_are_refused():
    with pytest.raises(InputError, match="needs 30 usable cases"):
        monai_ood.audit(list(np.random.default_rng(0).random((12, 16, 16))))
