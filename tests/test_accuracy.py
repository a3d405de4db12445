"""Floors for short fits on the real tasks, well under what each reaches, so that a ruinous change is noticed."""

import pytest

import monai_ood
from tests.support import python, read_rows, write_rows

# Task: bundle, training cases, steps, test cases of each kind, and the floors by kind.
FLOORS = {
    "brain_flair": ("brain_mri_2d", 350, 200, 60, {"glioma": {"auroc": 0.8, "pixel_ap": 0.5}}),
    "brain_raw": ("brain_mri_3d", 20, 250, 3, {"small_lesion": {"pixel_ap": 0.2}, "cut_off": {"sensitivity": 0.75}}),
    "fashion": ("natural_image", 1000, 200, 150, {"mnist": {"auroc": 0.9}}),
    "knee": ("medical_image", 60, 30, 40, {"osteoarthritis": {"auroc": 0.65}}),
    "heart": ("volume", 24, 10, 8, {"dilated": {"auroc": 0.7}}),
    "blood": ("blood_cell", 400, 100, 75, {"platelet": {"auroc": 0.85}}),
    "eeg": ("eeg", 280, 100, 50, {"seizure": {"auroc": 0.97}}),
}


@pytest.mark.parametrize("task", FLOORS)
def test_a_short_fit_reaches_its_floor(task, shared_data, tmp_path):
    bundle, cases, steps, tested, floors = FLOORS[task]
    assert python(shared_data.parent / "tools/make_task.py", task, tmp_path).returncode == 0
    listed = tmp_path / "train.csv"
    rows = read_rows(listed) if listed.exists() else [{"image": path} for path in sorted(tmp_path.glob("train/*"))]
    write_rows(listed, _spread(rows, cases))
    tune = [row for row in read_rows(tmp_path / "test.csv") if row["half"] == "tune"]
    by_kind = ([row for row in tune if row["kind"] == kind] for kind in ("normal", *floors))
    write_rows(tmp_path / "test.csv", [row for rows in by_kind for row in _spread(rows, tested)])

    detector = monai_ood.fit(listed, bundle, steps=steps, device="cpu")
    kinds = monai_ood.evaluate(detector, tmp_path, tmp_path / "results", report=False)["kinds"]
    found = {(kind, name): (kinds[kind][name], floor) for kind in floors for name, floor in floors[kind].items()}
    print(found)
    assert all(value >= floor for value, floor in found.values())


def _spread(rows, count):
    return [rows[index * len(rows) // count] for index in range(count)] if count < len(rows) else rows
