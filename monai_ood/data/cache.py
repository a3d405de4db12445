"""Keeping a preprocessed training set on disk, for the next fit on the same files."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from monai_ood.data.case import Case
from monai_ood.data.store import ItemStore
from monai_ood.support.storage import atomic_folder, settle

_INDEX = "index.pt"
Entry = tuple[dict[str, ItemStore], dict[str, Any]]


def cache_key(cases: Iterable[Case], settings: Any) -> str | None:
    """Changes with any file, row or setting, and with this package. None if a case has no file to watch."""
    digest = hashlib.sha256(json.dumps([version("monai-ood"), settings]).encode())
    for case in cases:
        try:
            # The time of the last change of status also reveals a file that was replaced with its old date.
            stamps = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, case.files)]
        except OSError:
            return None
        if not stamps or not all(source.files for source in case.sources):
            return None
        digest.update(repr((case, stamps)).encode(errors="backslashreplace"))
    return digest.hexdigest()


class Cache:
    """Holds one training set, in a subfolder of its own that only its owner can open. Another set replaces it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(str(folder)).expanduser() / ".monai-ood-cache"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Of several processes the first fills the cache, and the others wait for it."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            settle(self.folder)
            yield

    def get(self, key: str) -> Entry | None:
        if not (self.folder / _INDEX).exists():
            return None
        index = torch.load(self.folder / _INDEX, weights_only=True)
        paths = {name: self.folder / f"{name}.items" for name in index["stores"]}
        if index["key"] != key or not all(path.exists() for path in paths.values()):
            return None
        stores = {name: ItemStore(path.open("rb"), *index["stores"][name]) for name, path in paths.items()}
        whole = all(paths[name].stat().st_size == len(store) * store.item_bytes for name, store in stores.items())
        return (stores, index["facts"]) if whole else None

    def put(self, key: str, stores: Mapping[str, ItemStore], facts: dict[str, Any]) -> None:
        with atomic_folder(self.folder, [self.folder / _INDEX, *self.folder.glob("*.items")]) as incoming:
            for name, store in stores.items():
                store.file.seek(0)
                with (incoming / f"{name}.items").open("wb") as file:
                    shutil.copyfileobj(store.file, file)
            layouts = {name: (store.counts.tolist(), store.shape) for name, store in stores.items()}
            torch.save({"key": key, "stores": layouts, "facts": facts}, incoming / _INDEX)
