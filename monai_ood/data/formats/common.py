"""What every reader returns, and the checks that they share."""

import errno
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monai_ood.errors import InputError

MAX_VOXELS = 2**31
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_BEST_COMPRESSION = 1032  # that zlib and gzip reach
_NOT_FETCHED = "it is a git-annex link whose content was not fetched; run `datalad get` or `git annex get`"


class UnreadableError(Exception):
    """Why an input cannot be read. `naming` puts the input's name before it."""


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    spacing: tuple[float, ...] = ()  # in mm
    volumes: int = 1  # or the parts of a recording with breaks
    data_files: tuple[Path, ...] = ()  # where the voxels lie apart from the header
    sampling_rate: float | None = None
    start_s: float = 0.0

    def details(self) -> dict[str, str]:
        details = {"shape": by(self.shape)}
        if self.spacing:
            details["spacing"] = "x".join(f"{step:.3g}" for step in self.spacing)
        if self.sampling_rate:
            details["sampling_rate"] = f"{self.sampling_rate:g}"
        if self.start_s:
            details["start_s"] = f"{self.start_s:g}"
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


def check_compressed_bytes(needed: int, present: int) -> None:
    if needed > _BEST_COMPRESSION * present:
        raise UnreadableError(f"truncated: the header calls for {needed:,} bytes, more than the file can hold")


def explain(error: Exception, path: Path | None = None) -> str:
    """The cause of a failure in one line."""
    if isinstance(error, OSError) and path is not None and (cause := _bad_link(path)):
        return cause
    if isinstance(error, FileNotFoundError):
        missing = Path(error.filename) if error.filename else path
        return "no such file" if missing == path else f"its file {missing} is missing"
    if isinstance(error, PermissionError):
        return "permission denied"
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it"
    if path is not None and (cause := _no_content(path)):
        return cause
    if isinstance(error, UnreadableError):
        return str(error)
    said = " ".join(str(error).split()) or type(error).__name__
    return f"truncated or damaged ({said[:200]})"


def _bad_link(path: Path) -> str | None:
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            return "it is a link that leads back to itself"
        if error.errno == errno.ENOENT and path.is_symlink():
            target = path.readlink()
            return _NOT_FETCHED if "annex" in target.parts else f"it is a link to {target}, and there is no such file"
    return None


def _no_content(path: Path) -> str | None:
    """Version control leaves a few lines of text in the place of a large file."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(32)
        if start.startswith(b"version https://git-lfs"):
            return "it is a Git LFS pointer whose content was not fetched; run `git lfs pull`"
        return _NOT_FETCHED if start.startswith(b"/annex/objects/") else None if start else "the file is empty"
    return None


@contextmanager
def naming(name: str, files: Sequence[Path] = ()) -> Iterator[None]:
    """Turn a failure into an `InputError` that names the input. Decoders raise anything at all on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name}: {explain(error, files[0] if files else None)}") from error
