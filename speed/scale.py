"""Time and peak memory for a data set, and for one ten times as large."""

import re
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import monai_ood
from monai_ood.data.phantoms import write_phantom_task
from speed.tools import afresh, print_hardware, print_table

_STEPS = 100


def scale(volumes: bool = False, cases: int | None = None) -> None:
    """On 20,000 generated pictures of 28², or 140 volumes of 64³, and on ten times as many. Linux only."""
    print_hardware("cpu")
    bundle, size, dims, usual = ("brain_mri_3d", 64, 3, 140) if volumes else ("natural_image", 28, 2, 20_000)
    rows = []
    for count in (cases or usual, 10 * (cases or usual)):
        with tempfile.TemporaryDirectory() as folder:
            task, model, cache, out = (Path(folder, name) for name in ("task", "model", "cache", "out"))
            write_phantom_task(task, train=count, test=count // 2, size=size, dims=dims)
            fit = partial(
                monai_ood.fit, task / "train", bundle, out=model, overwrite=True, steps=_STEPS, cache_dir=cache
            )
            costs = [afresh(_cost, job) for job in (fit, fit, partial(monai_ood.evaluate, model, task, out))]
        rows.append([f"{count:,} {'volumes' if volumes else 'pictures'}", *costs])
    print_table(["Cases", f"`fit`, {_STEPS} steps", "Again, from the cache", "`evaluate`, with masks"], rows)


def _cost(job: Callable[[], object]) -> str:
    start = time.process_time()
    job()
    # Not `getrusage`, whose peak a new process inherits from its parent.
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return f"{time.process_time() - start:,.0f} s, {kilobytes / 1024:,.0f} MB"
