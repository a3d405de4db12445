"""Commands for MONAI Label."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from monai_ood.cli import options as o


def label(
    model: o.Model,
    studies: Annotated[Path, typer.Option(help="A folder of pictures or volumes.", exists=True, file_okay=False)],
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.", min=0, max=65535)] = 8000,
    device: o.Device = "auto",
    trust_code: o.TrustCode = False,
) -> None:
    """Start a MONAI Label server, for 3D Slicer and other viewers."""
    from monai_ood.label.installing import require_install

    require_install()
    from monai_ood.label.launcher import serve

    with suppress(KeyboardInterrupt):
        serve(model, studies, host, port, device, trust_code)


def install_label() -> None:
    """Install what the label command needs into this Python environment."""
    from monai_ood.label.installing import install

    install()
    typer.echo("MONAI Label is installed. Start it with: monai-ood label MODEL --studies DIR")


COMMANDS = {"label": label, "install-label": install_label}
