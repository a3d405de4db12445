import os
import shutil
import subprocess

import pytest
import yaml
from PIL import Image

from monai_ood import InputError
from tests.support import GLIMPSE, ROOT, SMALL, as_options, command, python, read_rows


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"], ["fit", ".", "--bundle", "nope", "--out", "x"]])
def test_help_and_argument_errors_do_not_import_torch(arguments):
    done = python("-X", "importtime", "-m", "monai_ood", *arguments)
    assert "typer" in done.stderr and " torch" not in done.stderr and "Traceback" not in done.stderr
    assert done.returncode == ("nope" in arguments)


def test_the_demo_ends_with_a_picture(tmp_path):
    assert command("demo", "--out", tmp_path, "--steps", 3).exit_code == 0
    assert len(Image.open(tmp_path / "demo.png").getcolors(2**20)) > 200
    assert len(read_rows(tmp_path / "results/scores.csv")) == 40


def test_a_benchmark_resumes(slices, tmp_path):
    plan = {"steps": 2, "set": SMALL | GLIMPSE, "tasks": {"heads": {"folder": slices.name}}}
    plan["methods"] = {"vae": None, "γ=0": {"method": "incp", "set": {"loss#gamma": 0}}}
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan))
    arguments = ["benchmark", tmp_path / "plan.yaml", "--tasks", slices.parent, "--out", tmp_path / "out"]
    assert command(*arguments).output.count("Saved the model") == 2
    first = read_rows(tmp_path / "out/results.csv")
    assert command(*arguments, "--seeds", 2).output.count("Saved the model") == 2
    rows = read_rows(tmp_path / "out/results.csv")
    assert [row for row in rows if row["seed"] == "0"] == first and len(rows) == 4
    assert "| heads | lesion | γ=0 |" in (tmp_path / "out/results.md").read_text()
    assert command(*arguments, "--method", "vae", "--steps", 3).output.count("Saved the model") == 1


def test_a_benchmark_runs_on_a_task_folder(slices, tmp_path):
    command("benchmark", slices, "--method", "bigeminal", "--steps", 2, "--out", tmp_path)
    assert [(row["method"], row["kind"]) for row in read_rows(tmp_path / "results.csv")] == [("bigeminal", "lesion")]
    with pytest.raises(InputError, match="not among the methods"):
        command("benchmark", slices, "--method", "nope", "--out", tmp_path)


def test_installed_from_git_it_fits_and_scores_outside_the_checkout(slices, tmp_path):
    source = tmp_path / "source"
    for name in ("monai_ood", "bundles", "configs"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m."],
    ):
        subprocess.run(["git", *step], cwd=source, check=True, capture_output=True)
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "site"]
    installed = python("-m", "pip", "install", *options, f"git+{source.as_uri()}")
    assert installed.returncode == 0, installed.stderr
    shutil.rmtree(source)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert str(tmp_path) in python("-c", "import monai_ood.bundles as b; print(b.SHIPPED)", **outside).stdout
    script = tmp_path / "site/bin/monai-ood"
    quickly = ["--bundle=natural_image", "--steps=2", *as_options(GLIMPSE)]
    fitted = python(script, "fit", slices / "train", *quickly, "--out=model", **outside)
    scored = python(script, "score", "model", slices / "test", "--out=out", **outside)
    assert (fitted.returncode, scored.returncode) == (0, 0), fitted.stderr + scored.stderr
    assert "leaked" not in fitted.stderr + scored.stderr
    assert len(read_rows(tmp_path / "out/scores.csv")) == 16
