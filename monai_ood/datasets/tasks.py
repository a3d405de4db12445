"""Writing data sets as a task's folder."""

import hashlib
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageOps

from monai_ood.data.task import NORMAL
from monai_ood.datasets.catalogue import SOURCES
from monai_ood.datasets.formats import Sample
from monai_ood.datasets.loading import DataSet
from monai_ood.errors import InputError
from monai_ood.support.console import count, progress, say
from monai_ood.support.storage import atomic_folder
from monai_ood.support.tables import write_table


def write_task(
    out: Path,
    normal: DataSet,
    abnormal: Sequence[DataSet],
    simple: Sequence[DataSet],
    samples_of: Callable[[DataSet, str], list[Sample]],
    limit: int | None = None,
) -> None:
    """The normal set's two splits, the test split of each abnormal set, and the training split of each simple one.

    Args:
        limit: at most so many pictures of each, drawn at random.
    """
    names = [item.name for item in (normal, *abnormal, *simple)]
    if len(set(names)) < len(names):
        raise InputError("a data set can have only one role: normal, abnormal or simple")
    if out.exists() and any(not path.name.startswith(".") for path in out.iterdir()):
        raise InputError(f"{out}: it is not empty; choose another folder")
    parts = {"train": samples_of(normal, "train"), f"test/{NORMAL}": samples_of(normal, "test")}
    parts |= {f"test/{item.name}": samples_of(item, "test") for item in abnormal}
    parts |= {f"simple/{item.name}": samples_of(item, "train") for item in simple}
    with atomic_folder(out) as folder:
        writer, test = _Writer(folder, SOURCES[normal.name].side), []
        for part, samples in parts.items():
            chosen = sorted(random.Random(0).sample(range(len(samples)), min(limit or len(samples), len(samples))))
            written = list(writer.write(part, [samples[index] for index in chosen]))
            if part == "train":
                rows = [{"image": path, "class": item.label, "subject": item.subject} for path, item in written]
                write_table(folder / "train.csv", ({key: row[key] for key in row if row[key]} for row in rows))
            elif (kind := part.removeprefix("test/")) != part:
                test += [(path, kind, f"{kind}_{item.subject or Path(path).stem}") for path, item in written]
        subjects = sorted({subject for _, _, subject in test})
        halves = {subject: ("tune", "report")[place % 2] for place, subject in enumerate(subjects)}
        columns = ("image", "kind", "subject", "half")
        write_table(folder / "test.csv", (dict(zip(columns, (*row, halves[row[2]]), strict=True)) for row in test))


class _Writer:
    """Leaves out what `evaluate` would refuse: blank pictures, and copies of training pictures."""

    def __init__(self, folder: Path, side: int) -> None:
        self.folder, self.side, self._trained_on = folder, side, set[bytes]()

    def write(self, part: str, samples: Sequence[Sample]) -> Iterator[tuple[str, Sample]]:
        (self.folder / part).mkdir(parents=True)
        kept = 0
        for sample in progress(samples, part, "picture"):
            picture = ImageOps.fit(sample.picture(), (self.side, self.side), Image.Resampling.BILINEAR)
            digest = hashlib.sha256(picture.convert("RGB").tobytes()).digest()
            if picture.getcolors(1) or (part != "train" and digest in self._trained_on):
                continue
            if part == "train":
                self._trained_on.add(digest)
            picture.save(self.folder / (path := f"{part}/{kept:07d}.png"), compress_level=1)
            kept += 1
            yield path, sample
        left_out = f"; left out {len(samples) - kept:,} that are blank or in the training set"
        say(f"{part}: {count(kept, 'picture')}{left_out if kept < len(samples) else ''}")
