"""A benchmark's results as a picture, and what its other pictures share."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from monai_ood.support.storage import atomic_file


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Yields a figure of so many inches, and saves it."""
    drawn = Figure((width, height), dpi=100, layout="constrained")
    yield drawn
    with atomic_file(path) as partial:
        drawn.savefig(partial, format="png")


def plain(name: str) -> str:
    """Between two dollar signs Matplotlib would read a formula."""
    return name.replace("$", r"\$")


def plot_results(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Each method's AUROC and interval, in one panel for each task and kind. Seeds lie side by side."""
    panels: dict[str, dict[str, list[Mapping[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if "auroc" in row:
            panels[f"{row['task']}: {row['kind']}"][row["method"]].append(row)
    if not panels:
        return
    heights = [0.8 + 0.21 * len(methods) for methods in panels.values()]
    with figure(path, 8, sum(heights)) as drawn:
        grid = drawn.subplots(len(panels), squeeze=False, height_ratios=[len(item) + 1 for item in panels.values()])
        for axes, (title, methods) in zip(grid[:, 0], panels.items(), strict=True):
            for place, seeds in enumerate(methods.values()):
                for height, row in zip(place + np.linspace(-0.5, 0.5, len(seeds) + 2)[1:-1], seeds, strict=True):
                    axes.plot(row["auroc_ci"], [height] * 2, color="C0")
                    axes.plot(row["auroc"], height, "o", color="C0", markersize=4)
                if "published_auroc" in seeds[0]:
                    (mark,) = axes.plot(seeds[0]["published_auroc"], place, "x", color="C3")
                    axes.legend([mark], ["published"], loc="lower left")
            axes.axvline(0.5, color="grey", linewidth=0.8)
            axes.grid(axis="y", alpha=0.3)
            axes.set_yticks(range(len(methods)), map(plain, methods), fontsize=9)
            axes.set(title=plain(title), xlim=(-0.02, 1.02), ylim=(len(methods) - 0.5, -0.5))
        grid[-1, 0].set_xlabel("AUROC, with its 95% interval")
