"""A folder of results: replaced as a whole, and never at the cost of a file that an earlier run did not write."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from monai_ood.errors import InputError
from monai_ood.support.storage import atomic_folder, locked, settle

_MANIFEST = ".written.json"
_MARKER = ".monai-ood"  # a folder with this file is not searched for cases
_ALWAYS_WRITTEN = "scores.csv"


@contextmanager
def results_folder(folder: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """Yield a folder to write results to. At the end they replace those of the last run in `folder`."""
    if folder.is_file():
        raise InputError(f"{folder}: it is a file, and results need a folder")
    with locked(folder):
        settle(folder)
        earlier = _earlier_files(folder)
        _require_ours([Path(_ALWAYS_WRITTEN)], folder, earlier)
        names, resolved = {path.name for path in earlier}, {path.resolve() for path in earlier}
        if any(file.name in names and file.resolve() in resolved for file in inputs):
            raise InputError(f"{folder}: inputs of this run are among its earlier results; choose another --out")
        with atomic_folder(folder, earlier) as incoming:
            yield incoming
            for inner in incoming.glob("*/"):
                if not (folder / inner.name).exists() or (folder / inner.name / _MARKER).exists():
                    (inner / _MARKER).touch()
                elif any((folder / inner.name).iterdir()):
                    raise InputError(f"{folder / inner.name}: it holds your own files; choose another --out")
            written = sorted(path.relative_to(incoming) for path in incoming.rglob("*") if path.is_file())
            _require_ours(written, folder, earlier)
            (incoming / _MANIFEST).write_text(json.dumps([path.as_posix() for path in written]))


def require_own_key(path: Path) -> None:
    if path.exists() and not path.read_bytes().startswith(b"pseudonym,path"):
        raise InputError(f"{path}: it is not from an earlier run and would be overwritten; choose another --out")


def _earlier_files(folder: Path) -> list[Path]:
    """Those at the top level first, so that a table never outlives the maps that it names."""
    names = json.loads((folder / _MANIFEST).read_bytes()) if (folder / _MANIFEST).exists() else []
    inside = [Path(name) for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts]
    return [folder / name for name in sorted(inside, key=lambda name: len(name.parts))]


def _require_ours(names: list[Path], folder: Path, earlier: list[Path]) -> None:
    ours = set(earlier)
    for path in (folder / name for name in names if name.name != _MARKER):
        if path.exists() and path not in ours:
            raise InputError(f"{path}: it is not from an earlier run and would be overwritten; choose another --out")
