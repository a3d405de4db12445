"""Training and scoring, as ratios to stock MONAI within one run."""

import tempfile
from pathlib import Path
from statistics import median

import monai_ood
from speed.steps import ceiling, default_steps
from speed.stock import run_stock, training_files
from speed.tools import STEPS, Task, afresh, print_hardware, print_table, seconds


def throughput(tasks: list[str], device: str = "cpu", compile: bool = False) -> None:
    """Samples and files a second, beside stock MONAI's VAE and the hardware's ceiling."""
    print_hardware(device)
    most, settings = ceiling(device), {"device": device, "compile": compile}
    columns = []
    for task in (chosen := list(map(Task.named, tasks))):
        stock = afresh(run_stock, task.folder, device)
        default, files = afresh(default_steps, task, settings), afresh(_files_a_second, task, device)
        columns.append(
            {
                "Stock VAE: input; batch": f"{'×'.join(map(str, stock.shape[1:]))}; {stock.batch_size}",
                "Stock VAE, samples/s": f"{stock.samples_a_second:,.1f}",
                "Default detector, samples/s": f"{default.samples_a_second:,.1f}",
                "Its share of the ceiling": f"{default.flops / most:.0%}",
                "Share of its step: negatives; engine and handlers": f"{default.negatives:.1%}; {default.engine:.1%}",
                "Stock VAE, files/s": f"{stock.files_a_second:,.1f}",
                "Default detector, files/s to `scores.csv`": _beside(files, stock.files_a_second),
            }
        )
    print(f"The ceiling is {most / 1e9:,.0f} GFLOP/s.\n")
    titles = ["", *(f"`{task.folder.name}`" for task in chosen)]
    print_table(titles, [[name, *(column[name] for column in columns)] for name in columns[0]])


def _beside(ours: float, stock: float) -> str:
    return f"{ours:,.1f} ({ours / stock:.2f}×)"


def _files_a_second(task: Task, device: str) -> float:
    """With the report, as by default."""
    detector = monai_ood.fit(training_files(task.folder)[:200], task.bundle, steps=STEPS, device=device)
    files = sum(path.is_file() for path in (task.folder / "test").rglob("*"))
    with tempfile.TemporaryDirectory() as out:
        times = [seconds(lambda: monai_ood.score(detector, task.folder / "test", Path(out))) for _ in range(3)]
    return files / median(times)
