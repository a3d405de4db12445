"""What every reader returns, and the checks that they share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monai_ood.errors import InputError

MAX_VOXELS = 2**31
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


class UnreadableError(Exception):
    """Why an input cannot be read. `naming` puts the input's name before it."""


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    spacing: tuple[float, ...] = ()  # in mm
    volumes: int = 1
    data_files: tuple[Path, ...] = ()  # where the voxels lie apart from the header
    sampling_rate: float | None = None

    def details(self) -> dict[str, str]:
        details = {"shape": by(self.shape)}
        if self.spacing:
            details["spacing"] = "x".join(f"{step:.3g}" for step in self.spacing)
        if self.sampling_rate:
            details["sampling_rate"] = f"{self.sampling_rate:g}"
        return details


@dataclass(frozen=True)
class Decoded:
    """Channel-first values: (C, T) for a signal, (C, rows, columns) for a picture, (C, I, J, K) for a volume."""

    values: np.ndarray
    affine: np.ndarray | None = None  # to RAS, in mm
    white: float | None = None
    sampling_rate: float | None = None
    channel_names: list[str] | None = None
    sixteen_bits: bool = False  # whether the values were stored as unsigned 16-bit numbers
    microvolts: Sequence[float | None] = ()  # in a unit of each of a signal's channels


def by(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape))


def spacing_of(affine: np.ndarray) -> tuple[float, ...]:
    return tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist())


def check_shape(shape: Sequence[int]) -> None:
    if any(length < 1 for length in shape):
        raise UnreadableError(f"it is empty: its shape is {by(shape)}")
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise UnreadableError(f"its shape {by(shape)} is above the limit of {MAX_VOXELS:,} voxels")


def check_bytes(needed: int, present: int) -> None:
    if needed > present:
        raise UnreadableError(f"truncated: the header calls for {needed:,} bytes and the file has {present:,}")


def explain(error: Exception, path: Path | None = None) -> str:
    """The cause of a failure in one line."""
    if isinstance(error, FileNotFoundError):
        missing = Path(error.filename) if error.filename else path
        return "no such file" if missing == path else f"its file {missing} is missing"
    if isinstance(error, PermissionError):
        return "permission denied"
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it"
    if path is not None and path.is_file() and path.stat().st_size == 0:
        return "the file is empty"
    if isinstance(error, UnreadableError):
        return str(error)
    said = " ".join(str(error).split()) or type(error).__name__
    return f"truncated or damaged ({said[:200]})"


@contextmanager
def naming(name: str, files: Sequence[Path] = ()) -> Iterator[None]:
    """Turn a failure into an `InputError` that names the input. Decoders raise anything at all on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name}: {explain(error, files[0] if files else None)}") from error
