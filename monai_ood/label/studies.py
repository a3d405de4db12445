"""MONAI Label's datastore, made safe for a folder of the user's own files that several processes work on."""

import filecmp
import json
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock
from monailabel.datastore.local import DataModel, ImageLabelModel, LocalDatastore
from monailabel.interfaces.datastore import DefaultLabelTag

from monai_ood.data.walking import OUTPUT_MARKERS
from monai_ood.errors import InputError
from monai_ood.label.catalogue import LABELS, MODELS, Study, files_under, find_studies, split_suffix
from monai_ood.label.uploads import WHOLE_IMAGE_SUFFIXES, require_self_contained
from monai_ood.support.storage import atomic_file

_ALIAS = "uploaded_as"  # in a study's info
_NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]+')


class Studies(LocalDatastore):
    """Each process holds a copy of the index and writes all of it, so each change starts from the latest one.

    Args:
        as_volumes: whether a DICOM series is one study.
    """

    def __init__(self, folder: Path, as_volumes: bool = True) -> None:
        self.folder, self.as_volumes, self._turn = folder, as_volumes, FileLock(folder / ".index.lock")
        self._studies: dict[str, Study] = {}
        self._image_files: list[str] | None = None
        self._label_files: list[str] = []
        (folder / LABELS).mkdir(exist_ok=True)
        (folder / LABELS / OUTPUT_MARKERS[-1]).touch()  # or the labels would be taken for cases
        with self._turn:
            super().__init__(str(folder), extensions=())

    def catch_up(self) -> None:
        """Notice new files, and what other processes have written."""
        self._init_from_datastore_file()
        if self._listing() != (self._image_files, self._label_files):
            self.refresh()

    def refresh(self) -> None:
        with self._changing():
            self._reconcile_datastore()

    def study(self, image_id: str) -> Study:
        if image_id not in self._studies:
            self.catch_up()
        if image_id not in self._studies:
            raise InputError(f"there is no study or upload {image_id!r}")
        return self._studies[image_id]

    def get_image_uri(self, image_id: str) -> str:
        if image_id not in self._studies:
            return ""
        with suppress(InputError):  # its score's `status` has the cause
            self._studies[image_id].viewable()
        return str(self._studies[image_id].file)

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        study = self._studies.get(image_id)
        return super().get_image_info(image_id) | ({"path": str(study.file)} if study else {})

    def datalist(self, full_path: bool = True) -> list[dict[str, Any]]:
        return [
            {"image": self.get_image_uri(name), "label": self.get_label_uri(name, DefaultLabelTag.FINAL)}
            for name in self.get_labeled_images()
        ]

    def meant_by(self, name: str) -> str:
        """3D Slicer goes on calling an upload by its own name for it, whatever ID it was given."""
        uploads = (own for own, entry in self._datastore.objects.items() if entry.image.info.get(_ALIAS) == name)
        return next(uploads, name)

    def release(self, name: str) -> None:
        """From now on this name means the study that has it as its ID."""
        with self._changing():
            if (entry := self._datastore.objects.get(self.meant_by(name))) and entry.image.info.pop(_ALIAS, None):
                self._update_datastore_file()

    def add_image(self, image_id: str, image_filename: str, image_info: dict[str, Any]) -> str:
        """No study is replaced: one of the same name, or its label, makes this one take a number."""
        suffix = _suffix_of_image(Path(image_filename))
        with self._changing():
            self._reconcile_datastore()
            name = self.meant_by(image_id)
            earlier = self._studies.get(name)
            if not (earlier and earlier.file.is_file() and filecmp.cmp(earlier.file, image_filename, shallow=False)):
                name = self._free_name(image_id)
                with atomic_file(self.folder / f"{name}{suffix}") as partial:
                    shutil.copy(image_filename, partial)
                self._reconcile_datastore()
            self.release(image_id)
            self.update_image_info(name, image_info | {_ALIAS: image_id})
            return name

    def remove_image(self, image_id: str) -> None:
        raise InputError("this server deletes no study; move the file out of the folder instead")

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]) -> str:
        if not isinstance(label_tag, str) or _plain(label_tag) != label_tag:
            raise InputError(f"{label_tag!r} is not a plain name")
        _suffix_of_image(Path(label_filename))
        self.study(image_id)
        with self._changing():
            Path(self._datastore.label_path(label_tag), image_id).parent.mkdir(parents=True, exist_ok=True)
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

    def _listing(self) -> tuple[list[str], list[str]]:
        index = Path(self._datastore_config_path).name
        images = [name for name in files_under(self.folder, (LABELS, MODELS)) if name != index]
        return images, files_under(self.folder / LABELS)

    def _reconcile_datastore(self) -> None:
        """Bring the index up to date with the folder."""
        entries, (images, self._label_files) = self._datastore.objects, self._listing()
        if images != self._image_files:
            known = {(name, entry.image.ext) for name, entry in entries.items()}
            self._studies, self._image_files = find_studies(self.folder, self.as_volumes, known), images
        self._datastore.objects = entries = {
            name: entries.get(name) or ImageLabelModel(image=_new_entry(name, study.suffix))
            for name, study in self._studies.items()
        }
        present = set(self._label_files)
        for name, entry in entries.items():
            entry.labels = {tag: label for tag, label in entry.labels.items() if f"{tag}/{name}{label.ext}" in present}
        for tag, _, file in (path.partition("/") for path in self._label_files):
            name, suffix = split_suffix(file)
            if suffix and name in entries:
                entries[name].labels.setdefault(tag, _new_entry(name, suffix))
        self._update_datastore_file()

    def _update_datastore_file(self, lock: bool = True) -> None:
        """MONAI Label writes in place, and stops a task by killing it."""
        with atomic_file(Path(self._datastore_config_path)) as partial:
            partial.write_text(json.dumps(self.json(), indent=2, default=str))

    def _free_name(self, wanted: str) -> str:
        files = [*(self._image_files or ()), *(path.partition("/")[2] for path in self._label_files)]
        taken = {name.casefold() for name in (*self._studies, *(split_suffix(file)[0] for file in files))}
        names = (_plain(wanted) + f" ({number})" * (number > 1) for number in count(1))
        return next(name for name in names if name.casefold() not in taken)

    def _to_id(self, file: str) -> tuple[str, str]:
        return split_suffix(file)


def _new_entry(name: str, suffix: str) -> DataModel:
    """A viewer saves a download under its `name`."""
    return DataModel(ext=suffix, info={"ts": int(time.time()), "name": _plain(name) + suffix})


def _plain(name: str) -> str:
    """As a file may be called on any system."""
    return _NOT_IN_FILE_NAMES.sub("_", name).strip(" .")[:120] or "upload"


def _suffix_of_image(file: Path) -> str:
    if not (suffix := split_suffix(file.name)[1]):
        raise InputError(f"the file must be one of {', '.join(WHOLE_IMAGE_SUFFIXES)}")
    require_self_contained(file)
    return suffix
