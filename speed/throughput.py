"""Training and scoring, as ratios to stock MONAI within one run."""

import tempfile
from pathlib import Path
from statistics import median

import monai_ood
from speed.steps import ceiling, default_steps
from speed.stock import stock_scoring, stock_training, training_files
from speed.tools import STEPS, Task, afresh, print_hardware, print_table, seconds

_ROUNDS = 3


def throughput(tasks: list[str], device: str = "cpu", compile: bool = False) -> None:
    """Samples and files a second, beside stock MONAI's VAE and the hardware's ceiling."""
    print_hardware(device)
    titles = ["Task", "Samples/s: stock", "Ours", "Ceiling, GFLOP/s", "Our share", "Negatives; engine"]
    print_table([*titles, "Files/s: stock", "Ours"], (_row(Task.named(task), device, compile) for task in tasks))


def _row(task: Task, device: str, compile: bool) -> list[str]:
    """A shared machine's speed drifts, so the two take turns at scoring, and the ceiling is the highest seen."""
    stock, ceilings = afresh(stock_training, task.folder, device), [ceiling(device)]
    steps, rounds = afresh(default_steps, task, {"device": device, "compile": compile}), []
    with tempfile.TemporaryDirectory() as model:
        afresh(_fit, task, device, model)
        for _ in range(_ROUNDS):
            ceilings.append(ceiling(device))
            rounds.append((afresh(stock_scoring, task.folder, device), afresh(_files_a_second, task, device, model)))
    theirs, ours = map(median, zip(*rounds, strict=True))
    shares = [f"{steps.flops / max(ceilings):.0%}", f"{steps.negatives:.0%}; {steps.engine:.0%}"]
    training = [*_beside(stock, steps.samples_a_second), f"{max(ceilings) / 1e9:,.0f}", *shares]
    return [f"`{task.folder.name}`", *training, *_beside(theirs, ours)]


def _beside(stock: float, ours: float) -> tuple[str, str]:
    return f"{stock:,.1f}", f"{ours:,.1f} ({ours / stock:.2f}×)"


def _fit(task: Task, device: str, model: str) -> None:
    monai_ood.fit(training_files(task.folder)[:200], task.bundle, out=model, steps=STEPS, device=device)


def _files_a_second(task: Task, device: str, model: str) -> float:
    """With the report, as by default."""
    detector = monai_ood.Detector.load(model, device)
    files = sum(path.is_file() for path in (task.folder / "test").rglob("*"))
    with tempfile.TemporaryDirectory() as out:
        return files / seconds(lambda: monai_ood.score(detector, task.folder / "test", Path(out)))
