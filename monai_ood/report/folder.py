"""A folder of results: replaced as a whole, and never at the cost of anything that the user has made."""

import hashlib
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
def results_folder(folder: Path, inputs: Iterable[Path], overwrite: bool = False) -> Iterator[Path]:
    """Yield a folder to write results to. At the end they replace those of the last run in `folder`.

    If the user has edited one of those, the run is refused, unless `overwrite`.
    """
    if folder.is_file():
        raise InputError(f"{folder}: it is a file, and results need a folder")
    with locked(folder):
        settle(folder)
        earlier = _earlier_files(folder, overwrite)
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
            _require_ours(written, folder, _earlier_files(folder, overwrite))  # one may have been edited meanwhile
            (incoming / _MANIFEST).write_text(
                json.dumps({path.as_posix(): _digest(incoming / path) for path in written})
            )


def _earlier_files(folder: Path, overwrite: bool) -> list[Path]:
    """Those at the top level first, so that a table never outlives the maps that it names."""
    manifest = folder / _MANIFEST
    written = json.loads(manifest.read_bytes()) if manifest.exists() else {}
    inside = [name for name in written if not Path(name).is_absolute() and ".." not in Path(name).parts]
    for name in () if overwrite else inside:
        if (path := folder / name).is_file() and path.name != _MARKER:
            # Where a run has listed only names, the time must tell.
            by_content = isinstance(written, dict)
            if _digest(path) != written[name] if by_content else path.stat().st_mtime > manifest.stat().st_mtime:
                raise InputError(f"{path}: it has been edited, and this run would replace it; choose another --out")
    return [folder / name for name in sorted(inside, key=lambda name: len(Path(name).parts))]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _require_ours(names: list[Path], folder: Path, earlier: list[Path]) -> None:
    ours = set(earlier)
    for path in (folder / name for name in names if name.name != _MARKER):
        if path.exists() and path not in ours:
            raise InputError(f"{path}: it is not from an earlier run and would be overwritten; choose another --out")
