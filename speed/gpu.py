"""Whether a GPU gives the CPU's answers, and how fast it is."""

import tempfile
from pathlib import Path

import numpy as np
import typer

from monai_ood.data.phantoms import write_phantom_task
from speed.throughput import throughput
from speed.tools import Task, print_table, quiet
from tests.devices import TOLERANCE, disagreement


def gpu(tasks: list[str] | None = typer.Argument(None), device: str = "cuda") -> None:  # noqa: B008
    """Checks agreement with the CPU, then runs `throughput` without and with compiling; by default on phantoms."""
    with tempfile.TemporaryDirectory() as folder:
        if not tasks:
            write_phantom_task(Path(folder, "slices"), train=1280, test=300, size=128)
            write_phantom_task(Path(folder, "heads"), train=140, test=20, size=64, dims=3)
            tasks = [f"{Path(folder, 'slices')}:brain_mri_2d", f"{Path(folder, 'heads')}:brain_mri_3d"]
        with quiet():
            gaps = [
                disagreement(task.train, task.folder / "test", task.bundle, device) for task in map(Task.named, tasks)
            ]
        rows = [[task, f"{score:.1e}", f"{anomaly:.1e}"] for task, (score, anomaly) in zip(tasks, gaps, strict=True)]
        print_table(["Task", "Largest difference of a score, in spreads", "Of a map"], rows)
        for compiled in (False, True):
            print(f"compile: {compiled}")
            throughput(tasks, device, compiled)
    if not np.max(gaps) <= TOLERANCE:
        raise SystemExit(f"{device} and the CPU differ by more than {TOLERANCE}")
