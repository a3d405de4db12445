"""An earlier commit of this repository, to be timed beside today's code and with today's libraries."""

import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

FIRST_RELEASE = "b6bbd6a"


@contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    """A folder in which `python -m monai_ood` runs that commit."""
    archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True, cwd=Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder)
        yield Path(folder)
