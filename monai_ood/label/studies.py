"""MONAI Label's datastore, made safe for a folder of the user's own files that several processes work on."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from monailabel.datastore.local import LocalDatastore

from monai_ood.data.formats import suffix_of
from monai_ood.data.walking import OUTPUT_MARKERS
from monai_ood.errors import InputError
from monai_ood.label.uploads import WHOLE_IMAGE_SUFFIXES, require_self_contained
from monai_ood.support.storage import atomic_file


class Studies(LocalDatastore):
    """Each process holds a copy of the index and writes all of it, so each change starts from the latest one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._turn = folder, FileLock(folder / ".index.lock")
        self._listed: list[list[str]] = []
        with self._turn:
            super().__init__(str(folder), extensions=())
        (folder / "labels" / OUTPUT_MARKERS[-1]).touch()  # or `fit` and `score` would take the labels for cases

    def catch_up(self) -> None:
        """Notice new files, and what other processes have written."""
        self._init_from_datastore_file()
        listed = [self._list_files(path) for path in (self.folder, *self.folder.glob("labels/*/"))]
        if listed != self._listed:
            self._listed = listed
            self.refresh()

    def refresh(self) -> None:
        with self._changing():
            super().refresh()

    def add_image(self, image_id: str, image_filename: str, image_info: dict[str, Any]) -> str:
        _require_plain_name(image_id)
        _require_image(Path(image_filename))
        with self._changing():
            if self.get_image_uri(image_id):
                raise InputError(f"there is already a study {image_id!r}; upload under another name")
            return super().add_image(image_id, image_filename, image_info)

    def remove_image(self, image_id: str) -> None:
        raise InputError("this server deletes no study; move the file out of the folder instead")

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]) -> str:
        _require_plain_name(label_tag)
        _require_image(Path(label_filename))
        with self._changing():
            return super().save_label(image_id, label_filename, label_tag, label_info)

    def update_label_info(self, label_id: str, label_tag: str, info: dict[str, Any]) -> None:
        with self._changing():
            super().update_label_info(label_id, label_tag, info)

    def update_image_info(self, image_id: str, info: dict[str, Any]) -> None:
        with self._changing():
            super().update_image_info(image_id, info)

    def update_images(self, infos: Mapping[str, Mapping[str, Any]]) -> None:
        """Many at once, passing over those that have gone meanwhile."""
        with self._changing():
            for image_id in infos.keys() & self._datastore.objects.keys():
                self._datastore.objects[image_id].image.info.update(infos[image_id])
            self._update_datastore_file()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._turn:
            self._config_ts = 0.0  # two writes can share a time stamp
            self._init_from_datastore_file()
            yield

    def _update_datastore_file(self, lock: bool = True) -> None:
        """MONAI Label writes in place, and stops a task by killing it."""
        with atomic_file(Path(self._datastore_config_path)) as partial:
            partial.write_text(json.dumps(self.json(), indent=2, default=str))

    def _list_files(self, path: str | Path, patterns: Any = None) -> list[str]:
        """Suffixes in either case, and no hidden files such as the `._` twins that macOS leaves."""
        names = sorted(file.name for file in Path(path).iterdir() if file.is_file())
        return [name for name in names if suffix_of(name) in WHOLE_IMAGE_SUFFIXES and not name.startswith(".")]

    def _to_id(self, file: str) -> tuple[str, str]:
        end = len(file) - len(suffix_of(file))
        return file[:end], file[end:]


def _require_plain_name(name: Any) -> None:
    if not isinstance(name, str) or not name or name.startswith(".") or any(mark in name for mark in "/\\:\0"):
        raise InputError(f"{name!r} is not a plain name")


def _require_image(file: Path) -> None:
    if suffix_of(file.name) not in WHOLE_IMAGE_SUFFIXES:
        raise InputError(f"the file must be one of {', '.join(WHOLE_IMAGE_SUFFIXES)}")
    require_self_contained(file)
