"""How long a fit takes, and how accurate it is by then."""

import json
import tempfile
from functools import partial
from pathlib import Path

from speed.releases import checked_out
from speed.tools import Task, print_hardware, print_table, run_module, seconds

_FIGURES = {"auroc": "AUROC", "pixel_ap": "pixel AP"}


def fits(
    task: str,
    steps: list[int],
    half: str = "report",
    commit: str = "HEAD",
    method: str = "incp",
    kind: list[str] | None = None,
) -> None:
    """For each number of steps: the time of `monai-ood fit` at a commit, and the model's accuracy on these kinds."""
    print_hardware("cpu")
    chosen = Task.named(task)
    kinds = kind or sorted({own.name for own in chosen.folder.glob("test/*")} - {"normal"})

    def row(count: int) -> list[str]:
        with tempfile.TemporaryDirectory() as work, checked_out(commit) as code:
            model, out, run = Path(work, "model"), Path(work, "out"), partial(run_module, "monai_ood", folder=code)
            options = ("--bundle", chosen.bundle, "--steps", count, "--device", "cpu", "--out", model)
            peer = ("--method", method, "--keep-training-data") if method != "incp" else ()
            spent = seconds(partial(run, "fit", chosen.train.resolve(), *options, *peer))
            run("evaluate", model, chosen.folder.resolve(), "--half", half, "--out", out)
            found = json.loads((out / "metrics.json").read_bytes())["kinds"]
        figures = (f"{found[own][name]:.3f}" if name in found[own] else "" for own in kinds for name in _FIGURES)
        return [f"{count:,}", f"{spent:.0f}", *figures]

    print_table(
        ["Steps", "Seconds", *(f"{own}: {name}" for own in kinds for name in _FIGURES.values())], map(row, steps)
    )
