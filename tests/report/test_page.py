"""The answer, the tables and the curves, as a browser shows them."""

import shutil
import time

import numpy as np
import pytest
from PIL import Image

import monai_ood
from monai_ood.cohort.drift import Drift
from monai_ood.report.page import write_page
from tests.support import command, read_rows, write_rows

MARKUP = '<img src=x onerror="document.title=1"> & <!--<script>.png'


def ranked_rows(folder):
    rows = [row for row in read_rows(folder / "scores.csv") if row["status"] == "ok"]
    return sorted(rows, key=lambda row: (float(row["p_value"]), -float(row["score"])))


def test_cases_are_ranked_sorted_and_filtered_and_names_stay_text(reader, slice_model, slices, tmp_path, monkeypatch):
    data = shutil.copytree(slices / "test", tmp_path / "my data")
    (data / "lesion/000.png").rename(data / MARKUP)
    (data / f"broken {MARKUP}").write_text("no picture")
    monkeypatch.chdir(tmp_path)
    monai_ood.score(slice_model, "my data", "out")
    rows = ranked_rows(tmp_path / "out")
    ranked = [row["path"].removeprefix("my data/") for row in rows]
    flagged = [name for name, row in zip(ranked, rows, strict=True) if row["is_ood"] == "true"]
    reader.visit(shutil.move(tmp_path / "out/report.html", tmp_path / "alone.html"))

    assert reader.text("h1") == f"{len(flagged)} of 16 cases flagged" and "1 failed" in reader.text("header")
    assert "cases flagged" not in reader.text("section .note")  # no second answer
    assert reader.column("cases", "Case") == ranked and reader.column("failed", "Case") == [f"broken {MARKUP}"]
    reader.click("cases", "<img")
    assert reader.text("#review .name") == MARKUP and reader.browser.title.startswith("Scores")
    reader.click("cases", "Score")
    assert reader.column("cases", "Case") == ranked[::-1]
    reader.click("cases", "Score")
    one = data / "normal/003.png"
    for pasted in ("NORMAL/003 ", f' "{one}"', one.as_uri(), r".\my data\normal\003.png"):
        reader.filter("cases", pasted)
        assert reader.column("cases", "Case") == ["normal/003.png"], pasted
    reader.filter("cases", " ")
    reader.click("cases", "Flagged only")
    assert reader.column("cases", "Case") == flagged and reader.column("cases", "Your mark") == [""] * len(flagged)


def test_an_imperfect_evaluation_of_several_kinds_has_its_operating_points(reader, slice_model, slices, tmp_path):
    normal, lesions = sorted(slices.glob("test/normal/*")), sorted(slices.glob("test/lesion/*"))
    kinds = {"normal": [*normal[:5], lesions[0]], "clear": lesions[1:5], "subtle": [*normal[5:], *lesions[5:]]}
    rows = [
        {"image": path, "kind": kind, "subject": f"{kind} {n // 2}"}
        for kind in kinds
        for n, path in enumerate(kinds[kind])
    ]
    metrics = monai_ood.evaluate(slice_model, write_rows(tmp_path / "task.csv", rows), tmp_path / "out")
    reader.visit(tmp_path / "out/report.html")

    reports = [metrics["overall"], *metrics["kinds"].values()]
    assert reader.column("accuracy", "Kind") == ["all kinds", "clear", "subtle"] and 0 < reports[2]["sensitivity"] < 1
    assert [text[:5] for text in reader.column("accuracy", "AUROC")] == [f"{own['auroc']:.3f}" for own in reports]
    for plot, report in zip(reader.all(".curves svg:first-of-type"), reports, strict=True):
        frame, dot = (plot.find_element("css selector", part).rect for part in ("g .rule", "circle"))
        across, down = ((dot[at] + dot[by] / 2 - frame[at]) / frame[by] for at, by in (("x", "width"), ("y", "height")))
        assert (across, 1 - down) == pytest.approx(
            (metrics["normal"]["false_alarm_rate"], report["sensitivity"]), abs=0.02
        )
    assert "95% interval" in reader.text(".legend") and "AUROC how often" in reader.text("#accuracy .terms")
    truth = {str(row["image"]): row["kind"] for row in rows}
    assert reader.column("cases", "True kind") == [truth[row["path"]] for row in ranked_rows(tmp_path / "out")]
    subjects = read_rows(tmp_path / "out/subjects.csv")
    assert reader.column("subjects", "Subject") == [row["subject"] for row in subjects] and len(subjects) == 8
    reader.click("subjects", "Unusual only")
    assert reader.column("subjects", "Subject") == [row["subject"] for row in subjects if row["is_ood"] == "true"]


def test_every_flagged_case_is_drawn_and_a_cap_is_stated(reader, slice_model, slices, tmp_path):
    inputs = [slices / "test/lesion"] * 3 + [slices / "train"]
    flagged = monai_ood.score(slice_model, inputs, tmp_path).state.flagged
    reader.visit(tmp_path / "report.html")
    assert len(reader.texts(".queue li")) == flagged > 20 and "Every flagged case is drawn" in reader.text(".drawn")
    reader.click("review", "Further ranks")
    assert len(reader.texts(".queue li")) == flagged + 12
    for shown, sentence in ((5, f"Only the oddest 5 of the {flagged} flagged"), (70, f"{70 - flagged} further ranks")):
        command("score", slice_model, *inputs, "--out", tmp_path, "--shown", shown)
        reader.visit(tmp_path / "report.html")
        assert len(reader.all(".queue li")) == shown and sentence in reader.text(".drawn")


def test_where_nothing_can_be_flagged_the_answer_is_not_zero(reader, slice_model, slices, tmp_path):
    monai_ood.score(slice_model, slices / "test/lesion", tmp_path, alpha=0.001)
    reader.visit(tmp_path / "report.html")
    assert reader.text("h1") == "No answer: 8 cases undecided" and "999 normal subjects" in reader.text("header")
    assert {row["kind"] for row in read_rows(reader.saved_marks())} == {"unsure"}


@pytest.mark.parametrize(
    ("shift", "p_value", "start"),
    [
        (0.7, 0.011, "The batch may have"),
        (0.56, 0.001, "No clear"),
        (0.7, 0.2, "No clear"),
        (0.7, 0.009, "The batch as"),
    ],
)
def test_no_drift_is_never_said_beside_a_small_p_value(shift, p_value, start):
    test = Drift("score", shift, p_value, 30, True)
    assert test.statement().startswith(start) and ("p =" in test.statement()) == test.drifted


def test_ten_thousand_cases_are_small_and_open_quickly(reader, tmp_path):
    scores = np.random.default_rng(0).normal(size=10_000)
    rows = [
        {"path": f"{index}/{'long name ' * 15}.png", "status": "ok", "score": score, "p_value": 0.5, "is_ood": False}
        for index, score in enumerate(scores.tolist())
    ]
    rows = [row | {"source": {"image": f"/data/{row['path']}"}} for row in rows]
    write_page(page := tmp_path / "report.html", rows, title="Scores", about={}, alpha=0.05)
    start = time.perf_counter()
    reader.visit(page)
    reader.click("cases", "Score")
    assert reader.column("cases", "Case")[0].startswith(f"{scores.argmin()}/")
    assert time.perf_counter() - start < 10 and page.stat().st_size < 4e6
    reader.click("cases", "Next")
    assert reader.column("cases", "Rank")[0] == f"{scores.argsort()[25] + 1:,}" and len(reader.all("tbody tr")) == 25


def test_a_run_in_which_every_case_failed_has_a_page(reader, slice_model, tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "empty.png")
    monai_ood.score(slice_model, tmp_path / "empty.png", tmp_path / "out")
    reader.visit(tmp_path / "out/report.html")
    assert reader.text("h1") == "No case could be scored"
    assert reader.column("failed", "Cause") == ["it is blank: every value is 0"]
