"""Files that clients send. None of them may lead the server to another file."""

import mmap
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile
from monailabel.utils.sessions import Sessions

from monai_ood.data.formats import IMAGE_SUFFIXES, suffix_of
from monai_ood.data.tables import TABLE_SUFFIXES
from monai_ood.errors import InputError

_HEADERS_ONLY = (".hdr", ".hdr.gz", ".nhdr", ".mhd")
WHOLE_IMAGE_SUFFIXES = [suffix for suffix in IMAGE_SUFFIXES if suffix not in _HEADERS_ONLY]
_DATA_FILE = re.compile(rb"data ?file\s*[:=]\s*(?!\s|LOCAL\r?\n)", re.IGNORECASE)


def require_self_contained(path: Path) -> None:
    """A table, or an NRRD, MetaImage or OME-TIFF header, can name any file on this machine."""
    for file in path.iterdir() if path.is_dir() else [path]:
        suffix = suffix_of(file.name)
        points_away = {"itk": _names_data_file, "tiff": _names_other_folder}.get(IMAGE_SUFFIXES.get(suffix, ""))
        if suffix in (*TABLE_SUFFIXES, *_HEADERS_ONLY) or (points_away and points_away(file)):
            raise InputError(f"{file.name}: it points to other files; send an image that holds its own voxels")


class Uploads(Sessions):
    """Images that a client works on without adding them to the studies."""

    def add_session(self, data_file: str, expiry: int = 0, uncompress: bool = False, session_id: Any = None) -> Any:
        if uncompress:  # an archive can hold links, and paths that leave its folder
            raise InputError("archives are not unpacked: send the files themselves")
        return super().add_session(data_file, expiry)

    def get_session(self, session_id: str, update_ts: bool = True, fetch_cache: bool = True) -> Any:
        """MONAI Label would take an unknown ID for a path."""
        return super().get_session(session_id, update_ts) if session_id in self else None


def _names_data_file(file: Path) -> bool:
    if not file.stat().st_size:
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(_DATA_FILE.search(content))


def _names_other_folder(file: Path) -> bool:
    """An OME-TIFF lists the files that hold its planes: usually itself."""
    try:
        with tifffile.TiffFile(file) as tiff:
            elements = list(ElementTree.fromstring(tiff.ome_metadata or "<none/>").iter())
    except Exception:  # then the reader can follow nothing either, and will say what is wrong
        return False
    return any(re.search(r"[/\\:]", element.get("FileName", "")) for element in elements)
