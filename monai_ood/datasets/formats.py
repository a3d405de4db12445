"""Readers of the official files. Each takes a split's files and its name; nothing is unpickled or unpacked to disk."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy.io import loadmat

from monai_ood.errors import InputError

_CIFAR_SHAPE = (3, 32, 32)


class Sample(NamedTuple):
    picture: Callable[[], Image.Image]  # decoded only if it is chosen
    label: str = ""
    subject: str = ""


def idx(files: Sequence[Path], split: str) -> list[Sample]:
    """MNIST and its kin: a magic number that ends in the number of axes, their big-endian lengths, then bytes."""
    arrays = []
    for file in files:
        data = gzip.decompress(file.read_bytes())
        shape = np.frombuffer(data, ">u4", data[3], 4)
        arrays.append(np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape.tolist()))
    return _samples(*arrays)


def cifar(files: Sequence[Path], split: str, labels: int = 1) -> list[Sample]:
    """The binary version: each record is `labels` bytes, the finest last, and three colour planes."""
    parts, starts = {}, ("data_batch", "train") if split == "train" else ("test",)
    with tarfile.open(files[0]) as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if name.startswith(starts) and name.endswith(".bin") and (content := archive.extractfile(member)):
                parts[name] = content.read()
    data = np.frombuffer(b"".join(parts[name] for name in sorted(parts)), np.uint8)
    records = data.reshape(-1, labels + np.prod(_CIFAR_SHAPE))
    return _samples(np.moveaxis(records[:, labels:].reshape(-1, *_CIFAR_SHAPE), 1, 3), records[:, labels - 1])


def svhn(files: Sequence[Path], split: str) -> list[Sample]:
    """The pictures lie along the last axis, and the digit 0 is called 10."""
    content = loadmat(files[0])
    return _samples(np.moveaxis(content["X"], 3, 0), content["y"] % 10)


def medmnist(files: Sequence[Path], split: str) -> list[Sample]:
    with np.load(files[0]) as content:
        return _samples(content[f"{split}_images"], content[f"{split}_labels"])


def omniglot(files: Sequence[Path], split: str) -> list[Sample]:
    """Inverted to white on black, like MNIST. The class is the alphabet."""

    def inverted(picture: Callable[[], Image.Image]) -> Image.Image:
        return ImageOps.invert(picture().convert("L"))

    return [Sample(partial(inverted, picture), path.parts[-3]) for path, picture in _zipped(files[0], ".png")]


def gtsrb(files: Sequence[Path], split: str) -> list[Sample]:
    """Training pictures are CLASS/TRACK_FRAME.ppm. A track's frames show one sign, which is their subject."""
    pictures = _zipped(files[0], ".ppm")
    if split != "train":
        return [Sample(picture) for _, picture in pictures]
    return [
        Sample(picture, str(int(path.parent.name)), f"{path.parent.name}_{path.stem.partition('_')[0]}")
        for path, picture in pictures
    ]


def celeba(files: Sequence[Path], split: str) -> list[Sample]:
    """A folder with img_align_celeba/ and list_eval_partition.txt; identity_CelebA.txt gives the subjects."""
    folder, wanted = files[0], "0" if split == "train" else "2"
    identities = _pairs(path) if (path := folder / "identity_CelebA.txt").exists() else {}
    return [
        Sample(partial(_opened, folder / "img_align_celeba" / name), subject=identities.get(name, ""))
        for name, part in _pairs(folder / "list_eval_partition.txt").items()
        if part == wanted
    ]


def imagenet(files: Sequence[Path], split: str) -> list[Sample]:
    """A folder with train/CLASS/ and val/, which serves as the test set."""
    paths = sorted((files[0] / ("train" if split == "train" else "val")).rglob("[!.]*.[jJ][pP][eE][gG]"))
    return [Sample(partial(_opened, path), path.parent.name if split == "train" else "") for path in paths]


def _samples(images: np.ndarray, labels: np.ndarray) -> list[Sample]:
    pairs = zip(images, labels.ravel(), strict=True)
    return [Sample(partial(Image.fromarray, image), str(label)) for image, label in pairs]


def _zipped(file: Path, suffix: str) -> list[tuple[PurePosixPath, Callable[[], Image.Image]]]:
    archive = zipfile.ZipFile(io.BytesIO(file.read_bytes()))

    def picture(name: str) -> Image.Image:
        return Image.open(io.BytesIO(archive.read(name)))

    paths = map(PurePosixPath, sorted(archive.namelist()))
    return [(path, partial(picture, str(path))) for path in paths if path.suffix == suffix and path.name[0] != "."]


def _opened(path: Path) -> Image.Image:
    try:
        with Image.open(path) as picture:
            return picture.convert("RGB")
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error})") from error


def _pairs(path: Path) -> dict[str, str]:
    words = path.read_text("utf-8").split()
    return dict(zip(words[::2], words[1::2], strict=True))
