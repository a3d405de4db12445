"""Clocks, fresh processes, generated heads and tables."""

import io
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from pydicom.uid import generate_uid
from scipy import ndimage

from monai_ood.data.phantoms import FIELD_OF_VIEW, phantom
from tests.data.writers import write_dicom_series, write_nifti

T = TypeVar("T")
STEPS = 20  # where only what follows a fit is timed: that does not depend on the weights


class Task(NamedTuple):
    folder: Path
    bundle: str

    @classmethod
    def named(cls, text: str) -> Task:
        folder, _, bundle = text.rpartition(":")
        return cls(Path(folder), bundle)

    @property
    def train(self) -> Path:
        table = self.folder / "train.csv"
        return table if table.exists() else self.folder / "train"


def clock() -> float:
    """The time at which all work given so far is done."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(job: Callable[[], object]) -> float:
    start = clock()
    job()
    return clock() - start


@contextmanager
def quiet() -> Iterator[None]:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        yield


def afresh[T](job: Callable[..., T], *arguments: Any) -> T:
    """In a new process, so that no job gains from another's caches or allocator settings."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_quietly, job, *arguments).result()


def _quietly[T](job: Callable[..., T], *arguments: Any) -> T:
    with quiet():
        return job(*arguments)


def run_module(*arguments: object, folder: Path | None = None) -> None:
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True, cwd=folder)


def write_head(path: Path, side: int) -> Path:
    return write_nifti(path, *_head(side, 0))


def write_series(folder: Path, side: int, patient: int = 0) -> None:
    study = {"StudyInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid()}
    write_dicom_series(folder, *_head(side, patient), PatientID=str(patient), **study)


def _head(side: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    values = ndimage.zoom(phantom(np.random.default_rng(seed + 1), 80, 3)[0], side / 80, order=1)
    return values.astype(np.uint16), np.diag([FIELD_OF_VIEW / side] * 3 + [1])


def print_hardware(device: str) -> None:
    name = torch.cuda.get_device_name(device) if device.startswith("cuda") else torch.backends.cpu.get_cpu_capability()
    print(f"{name}, {torch.get_num_threads()} threads of {os.cpu_count()} cores, torch {torch.__version__}\n")


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in chain([titles, ["---"] * len(titles)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()
