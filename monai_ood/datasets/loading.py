"""From a data set's name to its samples, through a cache of the official files."""

from dataclasses import dataclass
from pathlib import Path

from monai.apps import download_url

from monai_ood.datasets.catalogue import SOURCES
from monai_ood.datasets.formats import Sample
from monai_ood.errors import InputError


@dataclass(frozen=True)
class DataSet:
    """A set of the catalogue. `folder` holds one that cannot be downloaded."""

    name: str
    folder: Path | None = None

    @classmethod
    def parse(cls, text: str) -> DataSet:
        """NAME, or NAME=FOLDER."""
        name, _, folder = text.partition("=")
        if name not in SOURCES:
            raise InputError(f"there is no data set {name!r}: choose {', '.join(SOURCES)}")
        if SOURCES[name].address and folder:
            raise InputError(f"{name} takes no folder: to use files that you have, put them in CACHE/{name}/")
        if not SOURCES[name].address and not (folder and Path(folder).expanduser().is_dir()):
            raise InputError(f"{name} must be fetched by hand, under its terms of use; then give it as {name}=FOLDER")
        return cls(name, Path(folder).expanduser() if folder else None)

    def samples(self, split: str, cache: Path, mirror: str | None = None) -> list[Sample]:
        """`split` is "train" or "test". A mirror is laid out as the cache is: NAME/FILE."""
        source = SOURCES[self.name]
        address = f"{mirror.rstrip('/')}/{self.name}" if mirror else source.address
        sums = source.train if split == "train" else source.test
        files = [_fetched(f"{address}/{name}", cache / self.name / name, md5) for name, md5 in sums.items()]
        if samples := source.read([self.folder] if self.folder else files, split):
            return samples
        raise InputError(f"{self.folder or self.name}: it holds no {split} pictures in the layout of {self.name}")


def _fetched(url: str, path: Path, md5: str) -> Path:
    """A file enters the cache only when it is whole and its sum is right."""
    try:
        download_url(url, path, md5, "md5")
    except (OSError, RuntimeError, ValueError) as error:
        if path.exists():
            raise InputError(f"{path}: it is not the official file, for its MD5 sum differs; delete it") from error
        raise InputError(f"{url}: {error}. Try again, give --mirror, or put the file at {path}") from error
    return path
