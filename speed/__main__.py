"""Each command prints Markdown tables. A TASK is a task folder and its bundle, as in tasks/heads:brain_mri_3d."""

import typer

from speed.fits import fits
from speed.gpu import gpu
from speed.integrations import integrations
from speed.interfaces import interfaces
from speed.scale import scale
from speed.throughput import throughput

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (throughput, fits, interfaces, integrations, scale, gpu):
    app.command()(command)

if __name__ == "__main__":
    app()
