"""The page as a browser shows it."""

import shutil
import time

import numpy as np
from PIL import Image

import monai_ood
from monai_ood.report.histogram import score_histogram
from monai_ood.report.page import write_page
from tests.support import read_rows

MARKUP = '<img src=x onerror="document.title=1"> & <!--<script>.png'


def visit(browser, page):
    browser.get(page.as_uri())
    assert browser.get_log("browser") == []  # no script error, and nothing that the page's policy had to block


def select(browser, selector):
    return browser.find_elements("css selector", selector)


def column(browser, table, title):
    script = "return [...document.querySelectorAll(arguments[0])].map(cell => cell.textContent)"
    place = browser.execute_script(script, f"#{table} th").index(title) + 1
    return browser.execute_script(script, f"#{table} td:nth-child({place})")


def click(browser, table, text):
    browser.find_element("xpath", f"//*[@id='{table}']//button[.='{text}']").click()


def test_cases_are_ranked_drawn_and_sortable_and_names_stay_text(browser, slice_model, slices, tmp_path):
    data = shutil.copytree(slices / "test", tmp_path / "data")
    (data / "lesion/000.png").rename(data / MARKUP)
    (data / f"broken {MARKUP}").write_text("no picture")
    monai_ood.score(slice_model, data, tmp_path / "out")
    rows = [row for row in read_rows(tmp_path / "out/scores.csv") if row["status"] == "ok"]
    rows.sort(key=lambda row: (float(row["p_value"]), -float(row["score"])))
    ranked = [row["path"].removeprefix(f"{data}/") for row in rows]
    visit(browser, shutil.move(tmp_path / "out/report.html", tmp_path / "alone.html"))

    assert column(browser, "cases", "Case") == ranked and MARKUP in ranked[:12]
    assert column(browser, "failed", "Case") == [f"broken {MARKUP}"] and column(browser, "failed", "Cause")[0]
    captions = [caption.text for caption in select(browser, ".card b")]
    assert captions[:12] == ranked[:12] and captions[12].startswith("normal/")
    assert [picture.get_property("naturalWidth") for picture in select(browser, "img")] == [680] * 13
    assert browser.title.startswith("Scores") and select(browser, "rect.normal") and select(browser, "rect.flagged")
    click(browser, "cases", "Score")
    assert column(browser, "cases", "Case") == ranked[::-1]
    click(browser, "cases", "Score")
    assert column(browser, "cases", "Case") == ranked
    select(browser, "#cases input")[0].send_keys("NORMAL/")
    assert column(browser, "cases", "Case") == [name for name in ranked if name.startswith("normal/")]


def test_an_evaluation_has_curves_with_intervals(browser, slice_model, slices, tmp_path):
    metrics = monai_ood.evaluate(slice_model, slices, tmp_path)
    visit(browser, tmp_path / "report.html")
    assert column(browser, "accuracy", "Dice")[0].startswith(f"{metrics['overall']['dice']:.3f} (")
    assert [len(select(browser, f".curves .{part}")) for part in ("line", "band")] == [2, 2]
    assert all(line.rect["width"] > 150 for line in select(browser, ".curves .line"))


def test_ten_thousand_cases_are_small_and_open_quickly(browser, slice_model, tmp_path):
    scores = np.random.default_rng(0).normal(size=10_000)
    rows = [
        {"path": f"{index}/{'long name ' * 15}.png", "status": "ok", "score": score, "p_value": 0.5, "is_ood": False}
        for index, score in enumerate(scores.tolist())
    ]
    page, histogram = tmp_path / "report.html", score_histogram(rows, scores[:100])
    write_page(page, rows, [], None, None, title="Scores", about={}, histogram=histogram, calibration_cases=100)
    start = time.perf_counter()
    visit(browser, page)
    click(browser, "cases", "Score")
    assert column(browser, "cases", "Case")[0].startswith(f"{scores.argmin()}/")
    assert time.perf_counter() - start < 10 and page.stat().st_size < 3e6
    click(browser, "cases", "Next")
    assert column(browser, "cases", "Rank")[0] == "9,975" and len(select(browser, "tbody tr")) == 25


def test_a_run_in_which_every_case_failed_has_a_page(browser, slice_model, tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "empty.png")
    monai_ood.score(slice_model, tmp_path / "empty.png", tmp_path / "out")
    visit(browser, tmp_path / "out/report.html")
    assert column(browser, "failed", "Cause") == ["it is blank: every value is 0"]
