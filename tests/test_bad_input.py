import shutil

import numpy as np
import pytest
from PIL import Image

from monai_ood import InputError
from monai_ood.data.phantoms import phantom
from tests.data.writers import write_dicom_series, write_nifti
from tests.support import command, python, quick_fit, read_rows

CAUSES = {"empty.png": "empty", "cut.png": "truncated", "nan.npy": "NaN", "volume.nii.gz": "it is a volume"}


@pytest.fixture
def mixed(slices, tmp_path):
    folder = shutil.copytree(slices / "train", tmp_path / "mixed")
    (folder / "empty.png").touch()
    (folder / "cut.png").write_bytes((folder / "000.png").read_bytes()[:300])
    np.save(folder / "nan.npy", np.full((32, 32), np.nan))
    write_nifti(folder / "volume.nii.gz", np.random.default_rng(0).random((8, 8, 8)), np.eye(4))
    Image.new("L", (32, 32), 7).save(folder / "blank.png")
    for stray in (".DS_Store", "._000.png", "README"):
        (folder / stray).write_text("not an image")
    return folder


def test_score_gives_every_case_a_row_and_exits_non_zero(slice_model, mixed, tmp_path):
    done = python("-m", "monai_ood", "score", slice_model, mixed, "--out", tmp_path / "out")
    assert done.returncode == 1 and "Traceback" not in done.stderr and "Passed over 3 files" in done.stdout
    rows = {row["path"].rpartition("/")[2]: row for row in read_rows(tmp_path / "out/scores.csv")}
    assert sum(row["status"] == "ok" for row in rows.values()) == 60 and len(rows) == 65
    for name, cause in (CAUSES | {"blank.png": "blank"}).items():
        status = rows[name]["status"]
        assert name in status and cause in status.partition(": ")[2] and "\n" not in status
        assert rows[name]["is_ood"] == rows[name]["score"] == ""


def test_fit_lists_every_bad_file_before_it_trains(mixed, tmp_path, capsys):
    with pytest.raises(InputError, match="4 cases cannot be used") as caught:
        quick_fit(mixed, out=tmp_path / "model")
    assert all(name in str(caught.value) for name in CAUSES)
    assert "Left out 1 blank image" in capsys.readouterr().out and not (tmp_path / "model").exists()


def test_two_inputs_of_one_name_do_not_share_a_map(slice_model, slices, tmp_path):
    command("score", slice_model, slices / "test", "--out", tmp_path, "--maps")
    maps = [row["map"] for row in read_rows(tmp_path / "scores.csv")]
    assert len({(tmp_path / name).read_bytes() for name in maps}) == len(maps) == 16


@pytest.fixture
def export(tmp_path):
    head = phantom(np.random.default_rng(0), 24, 3)[0].astype(np.int16)
    for number, (name, repetition, echo) in enumerate([("T1 MPRAGE", 8, 3), ("T2 TSE", 4000, 100)], start=1):
        tags = {"SeriesDescription": name, "SeriesNumber": number, "RepetitionTime": repetition, "EchoTime": echo}
        write_dicom_series(tmp_path / "export" / str(number), head, np.diag([8, 8, 8, 1.0]), **tags)
    return tmp_path / "export"


def test_list_shows_the_series_without_torch(export):
    done = python("-X", "importtime", "-m", "monai_ood", "list", export, "--series", "t1")
    assert done.returncode == 0 and " torch" not in done.stderr
    first, second = done.stdout.splitlines()[1:3]
    assert "T1 MPRAGE" in first and first.endswith("ok") and "4000" in second and second.endswith("skipped")


def test_series_that_are_not_selected_are_skipped_and_no_failure(volume_model, export, tmp_path):
    assert command("score", volume_model, export, "--series", "T1", "--out", tmp_path / "out").exit_code == 0
    assert [row["status"] for row in read_rows(tmp_path / "out/scores.csv")] == ["ok", "skipped"]


def test_fit_refuses_a_mix_of_sequences(export):
    with pytest.raises(InputError, match="--series"):
        quick_fit(export, "brain_mri_3d")
