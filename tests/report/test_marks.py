"""From marks on the page to a better model."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.cohort.case_rows import case_row
from monai_ood.data.finding import find_cases
from monai_ood.data.phantoms import write_phantom_task
from monai_ood.data.tables import read_rows as table_rows
from monai_ood.support.tables import write_table
from tests.data.writers import noise, write_dicom_series, write_nifti
from tests.support import GLIMPSE, SMALL, as_options, command, quick_fit, write_rows


def kinds_in(marks):
    return {row.columns["image"]: row.columns["kind"] for row in table_rows(marks, "test")}


def test_score_mark_and_fit_again_makes_fewer_of_the_same_mistakes(reader, slice_model, tmp_path):
    """The new site's scanner is noisier, which is no fault."""
    write_phantom_task(site := tmp_path / "site", train=30, test=12, size=32, seed=5)
    random = np.random.default_rng(0)
    for path in sorted(site.glob("t*/**/*.png")):
        noisy = np.abs(np.array(Image.open(path)) + random.normal(0, 9, (32, 32)))
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path)
    lesions = sorted(site.glob("test/lesion/*"))
    flagged = monai_ood.score(slice_model, [site / "train", *lesions[:4]], tmp_path / "out").state.flagged
    reader.visit(tmp_path / "out/report.html")
    reader.press(*("a" if "lesion" in name else "n" for name in reader.texts(".queue b")))
    assert reader.text(".progress") == f"{flagged} of {flagged} marked"
    marks = reader.saved_marks()

    small = as_options(SMALL | GLIMPSE | {"loss#local#darker": 0.5})
    done = command("fit", marks, "--from", slice_model, "--out", tmp_path / "better", "--steps", 40, *small)
    assert "Abnormal examples: 4 cases" in done.output
    before, after = (
        [
            sum(bool(own.is_ood) for own in Detector.load(model).score_all(new))
            for new in (site / "test/normal", lesions[4:])
        ]
        for model in (slice_model, tmp_path / "better")
    )
    assert before[0] >= 8 and after[0] <= 2 and after[1] >= 6
    assert sum(quick_fit(marks, "brain_mri_2d").about["cases"].values()) >= 30


def test_marks_survive_a_reload_and_evaluate_takes_them(reader, slice_model, slices, tmp_path):
    data = shutil.copytree(slices / "test", tmp_path / 'a, "b"; é')
    table = write_rows(data / "in.csv", [{"image": p, "note": "=1+1"} for p in sorted(data.glob("*/*.png"))])
    flagged = monai_ood.score(slice_model, table, tmp_path / "out").state.flagged
    reader.visit(tmp_path / "out/report.html")
    ranked = [str(data / name) for name in reader.column("cases", "Case")]
    reader.press("anua", Keys.LEFT, "x")
    reader.filter("cases", "nun")  # typing marks nothing, nor does a key while the case is out of sight
    reader.all("#scores h2")[0].click()
    reader.press("a")
    reader.visit(tmp_path / "out/report.html")
    assert reader.column("cases", "Your mark")[:5] == ["abnormal", "normal", "unsure", "", ""]
    assert reader.text("#review .verdict").startswith("4 ")

    marks = reader.saved_marks()
    kinds = ["abnormal", "normal"] + ["unsure"] * (flagged - 2) + ["normal"] * (16 - flagged)
    assert kinds_in(marks) == dict(zip(ranked, kinds, strict=True)) and ",=1+1" not in marks.read_text("utf-8")
    metrics = monai_ood.evaluate(slice_model, marks, tmp_path / "again")
    assert (list(metrics["kinds"]), metrics["normal"]["cases"]) == (["abnormal"], 17 - flagged)
    reader.click("review", "Include the cases")
    assert list(kinds_in(reader.saved_marks())) == ranked[:3]
    reader.visit(tmp_path / "again/report.html")
    assert set(reader.column("cases", "Your mark")) == {""}


def test_a_corrected_task_keeps_its_kinds_and_masks(reader, slice_model, slices, tmp_path):
    monai_ood.evaluate(slice_model, slices, tmp_path)
    reader.visit(tmp_path / "report.html")
    reader.press("an")
    first, second, *_ = cases = find_cases(reader.saved_marks()).cases
    assert (first.columns["kind"], first.mask.exists()) == ("lesion", True) and len(cases) == 16
    assert (second.columns["kind"], second.mask) == ("normal", None) and "lesion" in second.name


def test_pseudonymised_marks_name_nobody_and_lead_back_through_their_own_key(reader, slice_model, slices, tmp_path):
    paths = sorted(slices.glob("test/*/*"))
    for out, order in (("other", paths[::-1]), ("out", paths)):
        table = write_rows(
            tmp_path / "in.csv",
            [{"image": p, "subject": f"Quimby {p.parent.name}", "ward": "Klickitat"} for p in order],
        )
        monai_ood.score(slice_model, table, tmp_path / out, pseudonymise=True)
    reader.visit(tmp_path / "out/report.html")
    marked = reader.text("#review .name")
    reader.press("a")
    marks = reader.saved_marks()
    sent = marks.read_text("utf-8") + (tmp_path / "out/report.html").read_text("utf-8")
    assert not any(secret in sent for secret in ("Quimby", "Klickitat", slices.name, "000.png", tmp_path.name))

    (case,) = (case for case in find_cases(marks).cases if case.columns["kind"] == "abnormal")
    assert (Path(case.name), case.subject) == (paths[int(marked[-5:]) - 1], "Quimby lesion")
    (tmp_path / "out.key.csv").unlink()
    with pytest.raises(InputError, match="is a pseudonym, and no key here has it"):
        find_cases(marks)


def test_a_row_leads_back_to_its_case_alone(tmp_path):
    write_nifti(tmp_path / "in/4d.nii", noise(4, 4, 3, 2))
    for folder, number in (("two", 1), ("two", 2), ("one", 3), ("one/below", 4)):
        tags = {"SeriesNumber": number, "SeriesInstanceUID": f"1.2.{number}"}
        write_dicom_series(tmp_path / "in" / folder, noise(4, 4, 3, seed=number), prefix=f"S{number}", **tags)
    (tmp_path / "list.json").write_text('{"modality": ["T1", "T2"], "training": [{"image": "in/4d.nii"}]}')
    cases = find_cases([tmp_path / "in", tmp_path / "list.json"]).cases
    write_table(tmp_path / "marks.csv", map(case_row, cases[::-1]))
    assert [case.sources for case in find_cases(tmp_path / "marks.csv").cases] == [own.sources for own in cases[::-1]]
    write_rows(tmp_path / "wrong.csv", [{"image": "in/4d.nii", "case_in_file": "volume=3"}])
    assert len(cases) == 7 and "holds no such case" in find_cases(tmp_path / "wrong.csv").cases[0].error
