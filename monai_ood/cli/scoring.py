"""Commands that use a model."""

from pathlib import Path
from typing import Annotated

import typer

import monai_ood
from monai_ood.cli import options as o
from monai_ood.report.summary import summary_lines

# What is not given stays None, and so keeps the bundle's own value.
Report = Annotated[bool | None, typer.Option("--report/--no-report", help="Write OUT/report.html (the default).")]
Shown = Annotated[int | None, typer.Option(help="Draw this many of the oddest cases, not just the flagged.", min=0)]
Fdr = Annotated[float | None, typer.Option(help="The false-discovery rate of `is_discovery`: 0.1.", min=0, max=1)]
SamplingRate = Annotated[float | None, typer.Option(help="In Hz, of recordings whose files state none.")]
DicomSeg = Annotated[
    bool | None,
    typer.Option("--dicom-seg", help="Also write masks as DICOM SEG, with the patients' identifiers."),
]


def score(
    model: o.Model,
    inputs: o.Inputs,
    out: o.Out,
    maps: o.Maps = False,
    alpha: o.Alpha = None,
    series: o.Series = None,
    group: o.Group = None,
    sampling_rate: SamplingRate = None,
    fdr: Fdr = None,
    report: Report = None,
    shown: Shown = None,
    dicom_seg: DicomSeg = None,
    pseudonymise: o.Pseudonymise = False,
    device: o.Device = "auto",
    trust_code: o.TrustCode = False,
) -> None:
    """Score new cases and write OUT/scores.csv and report.html. The exit status is 1 if any case failed."""
    engine = monai_ood.score(
        model, inputs, out, maps=maps, alpha=alpha, series=series, group=group, fdr=fdr, report=report,
        dicom_seg=dicom_seg, pseudonymise=pseudonymise, device=device, trust_code=trust_code,
        sampling_rate=sampling_rate, shown=shown,
    )  # fmt: skip
    raise typer.Exit(1 if engine.state.failed else 0)


def evaluate(
    model: o.Model,
    task: Annotated[Path, typer.Argument(help="A folder with test.csv, or test/<kind>/.", exists=True)],
    out: o.Out,
    half: Annotated[str | None, typer.Option(help="Use only the rows with this in their `half` column.")] = None,
    maps: o.Maps = False,
    alpha: o.Alpha = None,
    series: o.Series = None,
    sampling_rate: SamplingRate = None,
    fdr: Fdr = None,
    report: Report = None,
    shown: Shown = None,
    dicom_seg: DicomSeg = None,
    pseudonymise: o.Pseudonymise = False,
    device: o.Device = "auto",
    trust_code: o.TrustCode = False,
) -> None:
    """Measure a model on labelled cases and write OUT/metrics.json and report.html."""
    metrics = monai_ood.evaluate(
        model, task, out, half=half, maps=maps, alpha=alpha, series=series, fdr=fdr, report=report,
        dicom_seg=dicom_seg, pseudonymise=pseudonymise, device=device, trust_code=trust_code,
        sampling_rate=sampling_rate, shown=shown,
    )  # fmt: skip
    typer.echo("\n".join(summary_lines(metrics)))
    raise typer.Exit(1 if metrics["failed"] else 0)


COMMANDS = {"score": score, "evaluate": evaluate}
