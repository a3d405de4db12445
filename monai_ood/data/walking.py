"""The files in a folder, to any depth."""

import os
from collections.abc import Iterator
from pathlib import Path

from monai_ood.data import bids
from monai_ood.data.case import Found, failed_case
from monai_ood.data.formats.common import explain

OUTPUT_MARKERS = ("recipe.json", ".monai-ood")
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def is_output_folder(folder: Path) -> bool:
    return any(os.path.lexists(folder / marker) for marker in OUTPUT_MARKERS)


def walk(folder: Path, found: Found, seen: set[str]) -> Iterator[Path]:
    """Files in order of name. Links are followed, each folder once. What is not searched is noted in `found`."""
    real = os.path.realpath(folder)
    if real in seen or is_output_folder(folder):
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        found.cases.append(failed_case(str(folder), explain(error)))
        return
    not_raw = bids.folders_beside_raw_data(entries)
    for name, entry in sorted(entries.items()):
        # Unlike an entry's own tests, these do not raise on a link that leads in a circle.
        if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112
            if entry.is_symlink() or entry.is_file():
                yield folder / name
        elif name in not_raw:
            found.notes.append(f"{folder / name}: BIDS keeps no raw scans there; to read it, give it as the input")
        elif not name.startswith(".") and name not in SYSTEM_FOLDERS and f"{name}.mrxs" not in entries:
            yield from walk(folder / name, found, seen)
