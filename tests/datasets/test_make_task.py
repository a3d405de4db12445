import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from monai_ood import InputError
from monai_ood.data.task import Task
from monai_ood.datasets.catalogue import SOURCES
from monai_ood.transforms import Pictures
from tests.datasets.official import COUNT, content, pictures
from tests.support import command, read_rows

DOWNLOADED = [name for name, source in SOURCES.items() if source.address]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server that stands in for every host. Yields its folder and its address."""
    root = tmp_path / "served"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as httpd:
        address = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in DOWNLOADED:
            (root / name).mkdir(parents=True)
            files = {split: getattr(SOURCES[name], split) for split in ("train", "test")}
            for split, names in files.items():
                for file in names:
                    (root / name / file).write_bytes(content(name, split, file))
            sums = {
                split: {file: hashlib.md5((root / name / file).read_bytes()).hexdigest() for file in names}
                for split, names in files.items()
            }
            monkeypatch.setitem(SOURCES, name, SOURCES[name]._replace(address=f"{address}/{name}", **sums))
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield root, address
        httpd.shutdown()


@pytest.fixture
def make_task(server, tmp_path):
    def make(*arguments, out="task"):
        command("make-task", *arguments, "--out", tmp_path / out, "--cache", tmp_path / "cache")
        return tmp_path / out

    return make


def read_all(folder):
    return np.stack([Image.open(path) for path in sorted(folder.glob("*.png"))])


@pytest.mark.parametrize("name", DOWNLOADED)
def test_the_official_format_is_read(name, make_task):
    task = make_task(name)
    np.testing.assert_array_equal(read_all(task / "train"), pictures(name, "train"))
    np.testing.assert_array_equal(read_all(task / "test" / "normal"), pictures(name, "test"))
    rows = read_rows(task / "train.csv")
    assert [row["class"] for row in rows] == ["0", "1", "2", "3"]
    assert rows[1].get("subject") == ("00001_00007" if name == "gtsrb" else None)
    assert name in command("make-task", "--help").output


def test_a_task_has_one_size_and_two_halves(make_task):
    task = make_task("cifar10", "--abnormal", "mnist", "--simple", "omniglot", "--limit", 2)
    assert read_all(task / "test" / "mnist").shape == read_all(task / "simple" / "omniglot").shape == (2, 32, 32)
    for half in ("tune", "report"):
        assert sorted(case.columns["kind"] for case in Task(task, half).cases(Pictures())) == ["mnist", "normal"]


def test_the_cache_is_used_and_checked(make_task, server, tmp_path):
    make_task("svhn")
    (server[0] / "svhn" / "test_32x32.mat").unlink()
    assert len(read_all(make_task("svhn", out="again") / "test" / "normal")) == COUNT
    (tmp_path / "cache" / "svhn" / "test_32x32.mat").write_bytes(b"damaged")
    with pytest.raises(InputError, match="not the official file"):
        make_task("svhn", out="third")


@pytest.mark.parametrize("fault", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_a_failed_download_leaves_nothing(fault, make_task, server, tmp_path):
    fault(server[0] / "bloodmnist" / "bloodmnist.npz")
    with pytest.raises(InputError, match="bloodmnist.npz.*--mirror"):
        make_task("bloodmnist")
    assert not list(tmp_path.glob("cache/*/*")) and not (tmp_path / "task").exists()


def test_a_mirror(make_task, server):
    (server[0] / "copy").mkdir()
    (server[0] / "svhn").rename(server[0] / "copy" / "svhn")
    assert len(read_all(make_task("svhn", "--mirror", f"{server[1]}/copy/") / "train")) == COUNT


def write_photos(folder, names, seed=0):
    for name, image in zip(names, pictures("photos", seed), strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).resize((45, 55)).save(folder / name, "JPEG")


def test_celeba_from_a_folder(make_task, tmp_path):
    write_photos(tmp_path / "faces" / "img_align_celeba", ["1.jpg", "2.jpg", "3.jpg", "4.jpg"])
    (tmp_path / "faces" / "list_eval_partition.txt").write_text("1.jpg 0\n2.jpg 0\n3.jpg 1\n4.jpg 2\n")
    (tmp_path / "faces" / "identity_CelebA.txt").write_text("1.jpg 70\n2.jpg 70\n3.jpg 8\n4.jpg 9\n")
    task = make_task(f"celeba={tmp_path / 'faces'}")
    assert [row["subject"] for row in read_rows(task / "train.csv")] == ["70", "70"]
    assert read_all(task / "test" / "normal").shape == (1, 32, 32, 3)


def test_imagenet_from_a_folder_without_copies_and_blanks(make_task, tmp_path):
    write_photos(tmp_path / "net", ["train/n01/a.JPEG", "train/n02/b.JPEG"])
    write_photos(tmp_path / "net", ["val/copy_of_a.JPEG"])
    write_photos(tmp_path / "net", ["val/new.JPEG"], seed=1)
    Image.new("L", (40, 40)).save(tmp_path / "net" / "val" / "blank.JPEG")
    task = make_task(f"imagenet={tmp_path / 'net'}")
    assert [row["class"] for row in read_rows(task / "train.csv")] == ["n01", "n02"]
    assert len(read_rows(task / "test.csv")) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mnst"], "no data set 'mnst'"),
        (["celeba"], "celeba=FOLDER"),
        (["mnist=."], "takes no folder"),
        (["fashion", "--abnormal", "mnist", "--simple", "mnist"], "only one role"),
    ],
)
def test_a_wrong_request_is_explained(arguments, cause, make_task):
    with pytest.raises(InputError, match=cause):
        make_task(*arguments)


def test_a_folder_with_files_is_left_alone(make_task):
    with pytest.raises(InputError, match="not empty"):
        make_task("mnist", out="served")
