"""Commands for a new site, and for cases that nobody has labelled."""

from pathlib import Path
from typing import Annotated

import typer

import monai_ood
from monai_ood.cli import options as o


def calibrate(
    model: o.Model,
    inputs: o.Inputs,
    out: o.Out,
    alpha: o.Alpha = None,
    series: o.Series = None,
    overwrite: o.Overwrite = False,
    device: o.Device = "auto",
    trust_code: o.TrustCode = False,
) -> None:
    """Adapt a model to a new site from a few dozen of its normal cases, without training. OUT is the new model."""
    monai_ood.calibrate(
        model, inputs, out, overwrite=overwrite, alpha=alpha, series=series, device=device, trust_code=trust_code
    )


def audit(
    inputs: o.Inputs,
    bundle: o.Bundle,
    out: o.Out = Path("audit"),
    suspects: Annotated[float, typer.Option(help="The share that may be abnormal.", min=0, max=0.5)] = 0.1,
    method: o.Method = "incp",
    series: o.Series = None,
    steps: Annotated[int | None, typer.Option(help="The steps of a fit; the audit takes a share.", min=1)] = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier audit.")] = False,
    overrides: o.Overrides = None,
) -> None:
    """Rank the odd cases among unlabelled ones, within each group, to mark in OUT/report.html and hand to `fit`."""
    settings = o.parse_overrides(overrides)
    found = monai_ood.audit(
        inputs, bundle, out, overwrite=overwrite, suspects=suspects, method=method, series=series,
        steps=steps, seed=seed, device=device, overrides=settings,
    )  # fmt: skip
    raise typer.Exit(1 if found.failed else 0)


COMMANDS = {"calibrate": calibrate, "audit": audit}
