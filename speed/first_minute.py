"""How accurate a short fit is."""

import tempfile
from pathlib import Path

import monai_ood
from speed.tools import Task, clock, print_hardware, print_table, quiet


def first_minute(task: str, steps: list[int], half: str | None = None) -> None:
    """For each number of steps: the whole fit's time, from files to a saved model, and its accuracy."""
    print_hardware("cpu")
    chosen, rows = Task.named(task), []
    for count in steps:
        with tempfile.TemporaryDirectory() as folder, quiet():
            start = clock()
            detector = monai_ood.fit(chosen.train, chosen.bundle, steps=count, out=Path(folder, "model"), device="cpu")
            spent = clock() - start
            found = monai_ood.evaluate(detector, chosen.folder, Path(folder, "out"), half=half)["overall"]
        figures = (f"{found[name]:.3f}" if name in found else "" for name in ("auroc", "pixel_ap"))
        rows.append([f"{count:,}", f"{spent:.0f}", *figures])
    print_table(["Steps", "Seconds", "AUROC", "Pixel AP"], rows)
