"""Whether a GPU gives the CPU's answers, and how fast it is."""

import tempfile
from pathlib import Path

import numpy as np
import typer

import monai_ood
from monai_ood.data.phantoms import write_phantom_task
from speed.throughput import throughput
from speed.tools import Task, print_table, quiet

TOLERANCE = 1e-3  # of the normal scores' spread, as between interfaces


def gpu(tasks: list[str] | None = typer.Argument(None), device: str = "cuda") -> None:  # noqa: B008
    """Checks agreement with the CPU, then runs `throughput` without and with compiling; by default on phantoms."""
    with tempfile.TemporaryDirectory() as folder:
        if not tasks:
            write_phantom_task(Path(folder, "slices"), train=1280, test=300, size=128)
            write_phantom_task(Path(folder, "heads"), train=140, test=20, size=64, dims=3)
            tasks = [f"{Path(folder, 'slices')}:brain_mri_2d", f"{Path(folder, 'heads')}:brain_mri_3d"]
        gaps = [disagreement(Task.named(task), device) for task in tasks]
        rows = [[task, f"{score:.1e}", f"{anomaly:.1e}"] for task, (score, anomaly) in zip(tasks, gaps, strict=True)]
        print_table(["Task", "Largest difference of a score, in spreads", "Of a map"], rows)
        for compiled in (False, True):
            print(f"compile: {compiled}")
            throughput(tasks, device, compiled)
    if not np.max(gaps) <= TOLERANCE:
        raise SystemExit(f"{device} and the CPU differ by more than {TOLERANCE}")


def disagreement(task: Task, device: str, steps: int = 300) -> tuple[float, float]:
    """Of one model, fitted on the device, between its results there and on the CPU."""
    with tempfile.TemporaryDirectory() as model, quiet():
        there = monai_ood.fit(task.train, task.bundle, out=model, steps=steps, device=device)
        both = (detector.score_all(task.folder / "test") for detector in (there, monai_ood.Detector.load(model, "cpu")))
        pairs = [(a, b) for a, b in zip(*both, strict=True) if not (a.failed and b.failed)]
    scores = np.array([(a.score, b.score) for a, b in pairs], float)
    maps = [np.abs(np.subtract(a.map, b.map)).max() for a, b in pairs]  # type: ignore[arg-type]
    return np.abs(np.diff(scores)).max() / there.calibration.normal().std().item(), float(np.max(maps))
