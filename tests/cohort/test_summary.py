import hashlib
import json

import numpy as np
import pytest
from PIL import Image

import monai_ood
from monai_ood import Detector
from tests.data.writers import write_dicom
from tests.support import all_bytes, command, read_rows, write_rows


@pytest.fixture
def table(slices, tmp_path):
    """Quimby has eight lesions, and Ramona eight normal slices and a missing one."""
    rows = [{"image": path, "subject": "Quimby"} for path in sorted(slices.glob("test/lesion/*"))]
    rows += [{"image": path, "subject": "Ramona"} for path in [*sorted(slices.glob("test/normal/*")), "Ramona.png"]]
    return write_rows(tmp_path / "cases.csv", rows)


def test_the_tables_and_python_give_the_same_answers(slice_model, table, tmp_path):
    done = command("score", slice_model, table, "--out", tmp_path / "out", "--alpha", 0.2, "--fdr", 0.01)
    rows, subjects = (read_rows(tmp_path / "out" / name) for name in ("scores.csv", "subjects.csv"))
    assert [[row[name] for name in ("subject", "cases", "failed", "is_ood")] for row in subjects] == [
        ["Quimby", "8", "0", "true"],
        ["Ramona", "9", "1", "false"],
    ]
    assert all(row["is_ood"] == str(float(row["p_value"]) <= 0.2).lower() for row in rows[:16])
    assert [row["is_discovery"] for row in rows] == ["undecided"] * 16 + [""] and "too small" in done.output
    detector = Detector.load(slice_model)
    cohort = monai_ood.summarise(detector, detector.score_all(table, alpha=0.2), fdr=0.01, alpha=0.2)
    assert cohort.to_json() == json.loads((tmp_path / "out/cohort.json").read_text())
    assert cohort.to_pandas(by_subject=True).p_value.tolist() == [float(row["p_value"]) for row in subjects]
    assert monai_ood.summarise(detector, detector.score_all(table), fdr=0.2).to_pandas().is_discovery[:8].all()


def test_another_scanner_is_drift_and_the_same_one_is_not(slice_model, slices):
    detector, random = Detector.load(slice_model), np.random.default_rng(0)
    heads = [np.array(Image.open(path)) for path in slices.glob("test/normal/*")]
    noisy = [np.abs(head + random.normal(0, 20, head.shape)) for head in heads]
    assert [monai_ood.summarise(detector, detector.score_all(batch)).drifted for batch in (heads, noisy)] == [
        False,
        True,
    ]


def test_pseudonyms_replace_subjects_too(slice_model, table, tmp_path):
    done = command("score", slice_model, table, "--out", tmp_path / "out", "--pseudonymise", "--maps")
    written = b"".join(all_bytes(tmp_path / "out").values()).decode("latin-1")
    assert not any(secret in written for secret in ("Quimby", "Ramona", ".png", "lesion", str(tmp_path.parent)))
    assert "Ramona" not in done.output and "subject-00002" in (tmp_path / "out/report.html").read_text("utf-8")
    key = {row["subject_pseudonym"]: row["subject"] for row in read_rows(tmp_path / "out.key.csv")}
    assert [key[row["subject"]] for row in read_rows(tmp_path / "out/subjects.csv")] == ["Quimby", "Ramona"]


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_the_hash_of_a_patient_id_is_never_written(pseudonymise, slice_model, slices, tmp_path):
    for index, path in enumerate(sorted(slices.glob("test/normal/*"))[:4]):
        write_dicom(tmp_path / f"in/{index}.dcm", np.array(Image.open(path)), PatientID=f"MRN{index % 2}")
    monai_ood.score(slice_model, tmp_path / "in", tmp_path / "made/out", pseudonymise=pseudonymise)
    assert [row["cases"] for row in read_rows(tmp_path / "made/out/subjects.csv")] == ["2", "2"]
    assert hashlib.sha256(b"MRN0").hexdigest()[:16].encode() not in b"".join(all_bytes(tmp_path / "made").values())
