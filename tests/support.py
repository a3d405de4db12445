"""Shared by the tests."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

import monai_ood
from monai_ood.benchmark.plan import CORE_METHODS
from monai_ood.bundles import overlay_file
from monai_ood.cli import app

ROOT = Path(__file__).resolve().parents[1]
SMALL = {"network_def#channels": [12, 16, 16], "network_def#decoder_channels": [8, 8, 8], "batch_size": 16}


def glance(examples, steps):
    polarity = {"_target_": "monai_ood.scores.Polarity", "steps": steps}
    return {
        "statistics#glance#examples": examples,
        "statistics#glance#steps": steps,
        "statistics#glance#polarity": polarity,
    }


GLIMPSE = glance(16, 4)  # a whole glance takes longer than all else in a short fit


def as_options(overrides, prefix="--set="):
    """For `monai-ood`; with the prefix "--", for `monai.bundle run`."""
    return [f"{prefix}{key}={json.dumps(value)}" for key, value in overrides.items()]


def quick_fit(inputs, bundle="natural_image", steps=4, overrides=None, **options):
    """For tests of everything but accuracy."""
    options = {"device": "cpu"} | options
    score = overlay_file("scores", options["score"]).read_text("utf-8") if "score" in options else ""
    own_statistics = options.get("method", "incp") in CORE_METHODS and "statistics:" not in score
    if bundle not in ("brain_mri_3d", "volume", "blood_cell", "eeg") and own_statistics:
        overrides = (GLIMPSE if steps < 10 else glance(400, 400)) | (overrides or {})
    return monai_ood.fit(inputs, bundle, steps=steps, overrides=SMALL | (overrides or {}), **options)


def command(*arguments):
    """Run `monai-ood` in this process. An InputError is raised, not printed."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def all_bytes(folder):
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
