"""Where each data set's official files are, and their MD5 sums."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from monai_ood.datasets import formats

Files = Mapping[str, str]  # the MD5 sum of each name
_NONE: Files = {}


class Source(NamedTuple):
    """Without an `address`, its terms of use require the user to fetch it."""

    read: Callable[[Sequence[Path], str], list[formats.Sample]]
    side: int
    address: str = ""
    train: Files = _NONE
    test: Files = _NONE


def _like_mnist(address: str, *sums: str) -> Source:
    names = [f"{split}-{part}-ubyte.gz" for split in ("train", "t10k") for part in ("images-idx3", "labels-idx1")]
    files = list(zip(names, sums, strict=True))
    return Source(formats.idx, 28, address, dict(files[:2]), dict(files[2:]))


_CIFAR = "https://www.cs.toronto.edu/~kriz"
_CIFAR10 = {"cifar-10-binary.tar.gz": "c32a1d4ab5d03f1284b67883e8d87530"}
_CIFAR100 = {"cifar-100-binary.tar.gz": "03b5dce01913d631647c71ecec9e9cb8"}
_BLOOD = {"bloodmnist.npz": "7053d0359d879ad8a5505303e11de1dc"}

SOURCES = {
    "mnist": _like_mnist(
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
    "fashion": _like_mnist(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
    "kmnist": _like_mnist(
        "http://codh.rois.ac.jp/kmnist/dataset/kmnist",
        "bdb82020997e1d708af4cf47b453dcf7",
        "e144d726b3acfaa3e44228e80efcd344",
        "5c965bf0a639b31b8f53240b1b52f4d7",
        "7320c461ea6c1c855c0b718fb2a4b134",
    ),
    "omniglot": Source(
        formats.omniglot,
        28,
        "https://github.com/brendenlake/omniglot/raw/master/python",
        {"images_background.zip": "68d2efa1b9178cc56df9314c21c6e718"},
        {"images_evaluation.zip": "6b91aef0f799c5bb55b94e3f2daec811"},
    ),
    "cifar10": Source(formats.cifar, 32, _CIFAR, _CIFAR10, _CIFAR10),
    "cifar100": Source(partial(formats.cifar, labels=2), 32, _CIFAR, _CIFAR100, _CIFAR100),
    "svhn": Source(
        formats.svhn,
        32,
        "http://ufldl.stanford.edu/housenumbers",
        {"train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373"},
        {"test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3"},
    ),
    "gtsrb": Source(
        formats.gtsrb,
        32,
        "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370",
        {"GTSRB-Training_fixed.zip": "513f3c79a4c5141765e10e952eaa2478"},
        {"GTSRB_Final_Test_Images.zip": "c7e4e6327067d32654124b0fe9e82185"},
    ),
    "bloodmnist": Source(formats.medmnist, 28, "https://zenodo.org/records/10519652/files", _BLOOD, _BLOOD),
    "celeba": Source(formats.celeba, 32),
    "imagenet": Source(formats.imagenet, 32),
}
