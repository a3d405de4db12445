"""Small files in the formats of the official ones. Picture n of a split has the class n."""

import gzip
import io
import struct
import tarfile
import zipfile

import numpy as np
from PIL import Image
from scipy.io import savemat

COUNT = 4


def pictures(name, split):
    """What a task must hold in the end."""
    grey = name in ("mnist", "fashion", "kmnist", "omniglot")
    shape = (28, 28) if grey else (28, 28, 3) if name == "bloodmnist" else (32, 32, 3)
    values = np.random.default_rng(list(f"{name}{split}".encode())).integers(256, size=(COUNT, *shape), dtype=np.uint8)
    return (values > 200).astype(np.uint8) * 255 if name == "omniglot" else values


def content(name, split, file):
    images, labels, buffer = pictures(name, split), np.arange(COUNT, dtype=np.uint8), io.BytesIO()
    if "idx3" in file:
        return gzip.compress(struct.pack(">4I", 2051, *images.shape) + images.tobytes())
    if "idx1" in file:
        return gzip.compress(struct.pack(">2I", 2049, COUNT) + labels.tobytes())
    if name == "svhn":
        savemat(buffer, {"X": images.transpose(1, 2, 3, 0), "y": np.where(labels, labels, 10)[:, None]})
    elif name == "bloodmnist":
        arrays = {f"{part}_images": pictures(name, part) for part in ("train", "val", "test")}
        np.savez(buffer, **arrays, **{f"{part}_labels": labels[:, None] for part in ("train", "val", "test")})
    elif name.startswith("cifar"):
        _cifar(name, buffer)
    else:
        _zip(name, split, images, buffer)
    return buffer.getvalue()


def _cifar(name, buffer):
    coarse = b"\x13" if name == "cifar100" else b""
    train, test = (
        [
            coarse + bytes([label]) + image.transpose(2, 0, 1).tobytes()
            for label, image in enumerate(pictures(name, split))
        ]
        for split in ("train", "test")
    )
    members = {"train.bin": train, "test.bin": test}
    if name == "cifar10":
        members = {"data_batch_2.bin": train[2:], "test_batch.bin": test, "data_batch_1.bin": train[:2]}
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for member, records in (members | {"batches.meta.txt": [b"airplane"]}).items():
            info = tarfile.TarInfo(f"{name}-binary/{member}")
            info.size = sum(map(len, records))
            archive.addfile(info, io.BytesIO(b"".join(records)))


def _zip(name, split, images, buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("Readme.txt", "")
        for label, image in enumerate(images):
            if name == "omniglot":
                path, picture = f"images/{label}/character01/0001_01.png", Image.fromarray(image == 0)
            else:
                place = f"Training/{label:05d}/00007_00000" if split == "train" else f"Final_Test/Images/{label:05d}"
                path, picture = f"GTSRB/{place}.ppm", Image.fromarray(image)
            picture.save(file := io.BytesIO(), path[-3:])
            archive.writestr(path, file.getvalue())
