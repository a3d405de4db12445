"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from monai_ood.errors import InputError

_INCOMING, _READY = ".incoming", ".ready"
_FLUSHED = (".pt", ".json", ".csv", ".items")  # flushing thousands of maps would cost more than making them


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(folder: Path, replaces: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a folder to fill; its files enter `folder` together or not at all.

    One rename commits them. They are then moved into place, those at the top level last; until then `current` finds
    them. `replaces` lists files of an earlier run that must not outlive this one; they go first, in order.
    """
    incoming = folder / _INCOMING
    settle(folder)
    shutil.rmtree(incoming, ignore_errors=True)
    incoming.mkdir(parents=True)
    try:
        yield incoming
        for path in incoming.rglob("*"):
            if path.suffix in _FLUSHED:
                _flush(path)
        for path in replaces:
            path.unlink(missing_ok=True)
        for emptied in {path.parent for path in replaces} - {folder}:
            with suppress(OSError):
                emptied.rmdir()
        incoming.rename(folder / _READY)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)
    settle(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two runs in one folder would mix their files."""
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder}: another run is writing to it") from None
    with held:
        yield


def current(folder: Path, name: str) -> Path:
    """The latest committed version of a file that `atomic_folder` wrote."""
    waiting = folder / _READY / name
    return waiting if waiting.exists() else folder / name


def settle(folder: Path) -> None:
    """Finish moving what a killed run had committed."""
    ready = folder / _READY
    if not ready.exists():
        return
    for path in sorted((path for path in ready.rglob("*") if path.is_file()), key=lambda path: -len(path.parts)):
        target = folder / path.relative_to(ready)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    shutil.rmtree(ready)


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
