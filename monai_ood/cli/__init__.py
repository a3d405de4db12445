"""The `monai-ood` command. Each subcommand imports what it needs when it runs, so that help and errors are instant."""

import io
import pkgutil
import sys
from importlib import import_module

import typer

from monai_ood.errors import InputError
from monai_ood.support.memory import tune_own_process

app = typer.Typer(
    help="Learn from normal images; say whether a new one is like them, how surely, and where it differs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(__path__):
    for name, command in getattr(import_module(f"{__name__}.{module.name}"), "COMMANDS", {}).items():
        app.command(name)(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names may hold what the terminal cannot show
    tune_own_process()
    try:
        app()
    except (InputError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
