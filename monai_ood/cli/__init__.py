"""The `monai-ood` command. Each subcommand imports what it needs when it runs, so that help and errors are instant."""

import io
import sys

import typer

from monai_ood.cli import fitting, inspecting, scoring, trying
from monai_ood.errors import InputError

app = typer.Typer(
    help="Learn from normal images; say whether a new one is like them, how surely, and where it differs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (trying.demo, fitting.fit, scoring.score, scoring.evaluate, trying.benchmark):
    app.command()(command)
app.command("list")(inspecting.list_cases)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names may hold what the terminal cannot show
    try:
        app()
    except (InputError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
