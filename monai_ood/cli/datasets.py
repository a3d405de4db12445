"""The command that turns public data sets into a task."""

from pathlib import Path
from typing import Annotated

import typer

from monai_ood.cli import options as o

_NAMES = "mnist, fashion, kmnist, omniglot, cifar10, cifar100, svhn, gtsrb, bloodmnist, celeba=DIR or imagenet=DIR"


def make_task(
    normal: Annotated[str, typer.Argument(help=f"The normal set: {_NAMES}.")],
    out: o.Out,
    abnormal: Annotated[list[str] | None, typer.Option(help="A set to tell from it; give it once for each.")] = None,
    simple: Annotated[list[str] | None, typer.Option(help="A simple set for bigeminal; likewise.")] = None,
    limit: Annotated[int | None, typer.Option(help="At most so many pictures of each split.", min=1)] = None,
    cache: Annotated[Path, typer.Option(help="Where the official files are kept.")] = Path("~/.cache/monai_ood"),
    mirror: Annotated[str | None, typer.Option(help="Download from MIRROR/NAME/FILE instead.")] = None,
) -> None:
    """Download public data sets, and write them as a task for evaluate and benchmark."""
    from monai_ood.datasets.loading import DataSet
    from monai_ood.datasets.tasks import write_task

    sets = [[DataSet.parse(text) for text in texts or ()] for texts in ([normal], abnormal, simple)]
    write_task(
        out, sets[0][0], sets[1], sets[2], lambda item, split: item.samples(split, cache.expanduser(), mirror), limit
    )


COMMANDS = {"make-task": make_task}
