"""Commands that fit and measure in one go."""

from pathlib import Path
from typing import Annotated

import typer

from monai_ood.bundles import overlay_names
from monai_ood.cli import options as o
from monai_ood.cli.fitting import KeepTrainingData


def demo(out: o.Out = Path("demo"), steps: o.Steps = None) -> None:
    """Fit and score generated head phantoms, and draw what was found. Nothing is downloaded."""
    from monai_ood.benchmark.demo import run_demo

    run_demo(out, steps)


def benchmark(
    plan: Annotated[
        str, typer.Argument(help=f"A task's folder, a YAML plan, or {', '.join(overlay_names('benchmarks'))}.")
    ],
    out: o.Out,
    tasks: Annotated[Path, typer.Option(help="The folder that holds a plan's tasks.", exists=True)] = Path(),
    bundle: Annotated[str, typer.Option(help="The bundle for a task's folder.")] = "natural_image",
    method: Annotated[list[str] | None, typer.Option(help="A method to run; give it once for each.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Run only this task of the plan.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds.", min=1)] = None,
    half: Annotated[str | None, typer.Option(help="The half of the test set, in place of the plan's.")] = None,
    steps: o.Steps = None,
    device: o.Device = "auto",
    keep_training_data: KeepTrainingData = False,
    trust_code: o.TrustCode = False,
) -> None:
    """Compare methods × tasks × seeds, and write tables and plots to OUT. Run again, it resumes."""
    from monai_ood.benchmark.plan import load_plan, plan_for_task, read_plan

    folder = Path(plan)
    is_task = (folder / "test").is_dir() or (folder / "test.csv").is_file()
    content, root = plan_for_task(folder, bundle, method) if is_task else (plan, tasks)
    runs = read_plan(content, root, methods=method, tasks=task, seeds=seeds, half=half, steps=steps)

    from monai_ood.benchmark.running import Options, run_benchmark

    typer.echo(run_benchmark(load_plan(content), runs, out, Options(device, keep_training_data, trust_code)))


COMMANDS = {"demo": demo, "benchmark": benchmark}
