"""Looking at inputs before using them."""

from typing import Annotated

import typer

from monai_ood.cli import options as o
from monai_ood.support.console import count


def list_cases(
    inputs: o.Inputs,
    series: o.Series = None,
    signals: Annotated[bool, typer.Option("--signals", help="Look for recordings and not for images.")] = False,
) -> None:
    """Show what would be read, without reading any pixels."""
    from monai_ood.data.finding import describe, find_cases
    from monai_ood.data.suggesting import suggest_bundle

    listing = find_cases(inputs, series, signals)
    details = [dict(describe(case)) for case in listing.cases]
    statuses = [
        item.pop("error", "skipped" if case.skipped else "ok")
        for case, item in zip(listing.cases, details, strict=True)
    ]
    columns = list(dict.fromkeys(name for item in details for name, value in item.items() if value))
    rows = [["path", *columns, "status"]]
    for case, item, status in zip(listing.cases, details, statuses, strict=True):
        rows.append([case.name, *(item.get(name, "") for name in columns), status.removeprefix(f"{case.name}: ")])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
    for remark in listing.remarks():
        typer.echo(remark)
    passed = count(listing.passed_over, "other file")
    typer.echo(f"{count(len(listing.cases), 'case')}; {passed} passed over. Subjects: {listing.subject_source}")
    if advice := suggest_bundle(
        [item for item, status in zip(details, statuses, strict=True) if status == "ok"], signals
    ):
        typer.echo(advice)


COMMANDS = {"list": list_cases}
