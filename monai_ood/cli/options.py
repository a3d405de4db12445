"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from monai_ood.bundles import bundle_folder, bundle_names, overlay_file, overlay_names


def _probability(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter("it must lie between 0 and 1")
    return value


def _bundle(name: str | None) -> str | None:
    if name is not None:
        bundle_folder(name)
    return name


def _method(name: str | None) -> str | None:
    if name is not None:
        overlay_file("methods", name)
    return name


Inputs = Annotated[list[Path], typer.Argument(help="Files, folders, CSVs or Decathlon data lists.", exists=True)]
Model = Annotated[Path, typer.Argument(help="The folder of a fitted model.", exists=True)]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
_BUNDLE = typer.Option(help=f"{', '.join(bundle_names())}, or a bundle's folder.", callback=_bundle)
_METHOD = typer.Option(help=f"{', '.join(overlay_names('methods'))}, or an overlay; usually incp.", callback=_method)
Bundle = Annotated[str, _BUNDLE]
Method = Annotated[str, _METHOD]
BundleOrModels = Annotated[str | None, _BUNDLE]
MethodOrModels = Annotated[str | None, _METHOD]
Series = Annotated[str | None, typer.Option(help="Use only series whose description or file name matches.")]
Alpha = Annotated[float | None, typer.Option(help="The false-alarm rate: 0.05, or the model's.", callback=_probability)]
Group = Annotated[str | None, typer.Option(help="The scanner or site of cases that do not name one.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Steps = Annotated[int | None, typer.Option(help="Training steps, in place of the bundle's.", min=1)]
Minutes = Annotated[float | None, typer.Option(help="Train for about this long, in place of --steps.")]
Seed = Annotated[int, typer.Option(help="Seeds the split and the training.", min=0)]
Maps = Annotated[bool, typer.Option("--maps", help="Also write anomaly maps, masks and findings.csv.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a finished model.")]
Pseudonymise = Annotated[bool, typer.Option("--pseudonymise", help="Replace paths; the key goes to OUT.key.csv.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Let the model name classes outside monai_ood.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", help="KEY=VALUE in the config, such as loss#gamma=0.")]


def parse_overrides(pairs: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        try:
            overrides[key] = yaml.safe_load(value)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE with a YAML value", param_hint="--set")
    return overrides
