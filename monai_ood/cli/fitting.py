"""Commands that make a model."""

from pathlib import Path
from typing import Annotated

import typer

import monai_ood
from monai_ood.bundles import overlay_names
from monai_ood.cli import options as o

KeepTrainingData = Annotated[
    bool, typer.Option("--keep-training-data", help="Allow a method whose model holds training cases, such as knn.")
]


def fit(
    inputs: o.Inputs,
    out: o.Out,
    bundle: o.BundleOrModels = None,
    method: o.MethodOrModels = None,
    abnormal: Annotated[list[Path] | None, typer.Option(help="Cases known to be abnormal.", exists=True)] = None,
    from_model: Annotated[Path | None, typer.Option("--from", help="Go on from this model.", exists=True)] = None,
    score: Annotated[str | None, typer.Option(help=f"Another score: {', '.join(overlay_names('scores'))}.")] = None,
    simple: Annotated[list[Path] | None, typer.Option(help="A simple set for bigeminal.", exists=True)] = None,
    series: o.Series = None,
    steps: o.Steps = None,
    minutes: o.Minutes = None,
    alpha: o.Alpha = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    overwrite: o.Overwrite = False,
    overrides: o.Overrides = None,
    keep_training_data: KeepTrainingData = False,
    cache_dir: Annotated[Path | None, typer.Option(help="Keep the preprocessed cases here, for the next fit.")] = None,
) -> None:
    """Fit a detector on normal cases. Run again after a crash, it resumes."""
    if not (bundle or from_model):
        raise typer.BadParameter("choose one, or go on from a model with --from", param_hint="--bundle")
    settings = o.parse_overrides(overrides)
    monai_ood.fit(
        inputs, bundle, method=method, score=score, out=out, overwrite=overwrite, simple=simple, series=series,
        steps=steps, minutes=minutes, alpha=alpha, seed=seed, device=device, overrides=settings,
        keep_training_data=keep_training_data, cache_dir=cache_dir, abnormal=abnormal or None, from_model=from_model,
    )  # fmt: skip


COMMANDS = {"fit": fit}
