"""Times scoring through each interface, on generated heads: `python -m monai_ood.benchmark.timing`."""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import torch
from scipy import ndimage

from monai_ood.api import fit, score
from monai_ood.data.phantoms import FIELD_OF_VIEW, phantom, write_phantom_task


def _seconds(job: Callable[[], object]) -> str:
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f}"


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)


def _rows(work: Path, bundle: str, inputs: dict[str, Path]) -> list[str]:
    """Speed does not depend on the weights, so the default network is fitted for a few steps only."""
    model, out, rows = work / "model", work / "out", []
    detector = fit(work / "train", bundle, steps=20, out=model)
    run = ("monai.bundle", "run", "--config_file", model / "configs/inference.json", "--bundle_root", model)
    for name, path in inputs.items():
        jobs = (
            partial(detector.score_all, path),
            partial(score, detector, path, out, maps=True),
            partial(_python, "monai_ood", "score", model, path, "--out", out, "--maps"),
            partial(_python, *run, "--dataset_dir", path, "--output_dir", out, "--maps", "true"),
        )
        rows.append(f"| `{bundle}` | {name} | {' | '.join(map(_seconds, jobs))} |")
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        flat, solid = Path(folder, "2d"), Path(folder, "3d")
        write_phantom_task(flat, train=40, test=500, size=128)
        write_phantom_task(solid, train=30, test=10, size=80, dims=3)
        large = ndimage.zoom(phantom(np.random.default_rng(1), 64, 3)[0], 4, order=1)
        nib.save(nib.Nifti1Image(large, np.diag([FIELD_OF_VIEW / 256] * 3 + [1])), solid / "large.nii.gz")
        slices = {"1 slice of 128²": flat / "test/lesion/000.png", "1,000 slices": flat / "test"}
        heads = {"20 heads of 80³": solid / "test", "1 head of 256³": solid / "large.nii.gz"}
        rows = _rows(flat, "brain_mri_2d", slices) + _rows(solid, "brain_mri_3d", heads)
    print(f"Seconds, with {torch.get_num_threads()} threads\n")
    print("| Bundle | Input | `score_all` | `monai_ood.score` | `monai-ood score` | `monai.bundle run` |")
    print("|---" * 6 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
