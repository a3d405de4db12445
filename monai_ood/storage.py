"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_INCOMING, _READY = ".incoming", ".ready"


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
def atomic_folder(folder: Path, replaces: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a folder to fill; its files enter `folder` together or not at all.

    One rename commits them. They are then moved into place, those at the top level last; until then `current` finds
    them. `replaces` names what an earlier run may have left that must not outlive this one.
    """
    incoming = folder / _INCOMING
    _settle(folder)
    shutil.rmtree(incoming, ignore_errors=True)
    incoming.mkdir(parents=True)
    try:
        yield incoming
        for path in incoming.rglob("*"):
            if path.suffix in (".pt", ".json", ".csv"):  # flushing thousands of maps would cost more than making them
                _flush(path)
        for name in replaces:
            if (folder / name).is_dir():
                shutil.rmtree(folder / name)
            (folder / name).unlink(missing_ok=True)
        incoming.rename(folder / _READY)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)
    _settle(folder)


def current(folder: Path, name: str) -> Path:
    """The latest committed version of a file that `atomic_folder` wrote."""
    waiting = folder / _READY / name
    return waiting if waiting.exists() else folder / name


def _settle(folder: Path) -> None:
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
