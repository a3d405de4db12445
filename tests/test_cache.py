"""The store of preprocessed cases, and the cache that keeps it between fits."""

import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from monai_ood import InputError
from monai_ood.data import store
from monai_ood.data.phantoms import phantom
from tests.data.writers import PATIENT, write_dicom
from tests.eeg.signals import background, write_edf
from tests.support import all_bytes, quick_fit

HIT = "from the cache"


@pytest.fixture
def data(slices, tmp_path):
    return shutil.copytree(slices / "train", tmp_path / "data")


@pytest.mark.parametrize("budget", [100, 10**6])
def test_a_store_gives_back_what_it_took_within_and_beyond_its_budget(budget, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BUDGET", budget)
    cases, kept = [torch.rand(count, 4, 2, 3).transpose(1, 2) for count in (1, 3, 2)], store.ItemStore()
    for case in cases:
        kept.add(case)
        assert torch.equal(kept.case(0), cases[0])
    assert all(map(torch.equal, map(kept.case, range(3)), cases, strict=True)) and kept.counts.tolist() == [1, 3, 2]
    assert torch.equal(torch.cat(list(kept.chunks())), torch.cat(cases))
    assert torch.equal(kept[torch.tensor([5, 0, 5])], torch.cat(cases)[[5, 0, 5]])
    assert (kept.file.name is None) == (budget > 1000)


@pytest.mark.parametrize("bundle", ["natural_image", "brain_mri_3d", "eeg"])
def test_a_fit_from_the_cache_equals_one_from_the_files(bundle, data, volumes, tmp_path, capsys):
    Image.new("L", (32, 32)).save(data / "000_blank.png")
    recording = write_edf(tmp_path / "rest.edf", background(120, 0))
    inputs = {"natural_image": data, "brain_mri_3d": volumes / "train", "eeg": recording}[bundle]
    first = quick_fit(inputs, bundle, cache_dir=tmp_path / "cache")
    assert HIT not in capsys.readouterr().out
    second = quick_fit(inputs, bundle, cache_dir=tmp_path / "cache")
    assert HIT in capsys.readouterr().out
    assert torch.equal(first.calibration.normal(), second.calibration.normal()) and first.about == second.about
    assert [r.score for r in first.score_all(inputs)] == [r.score for r in second.score_all(inputs)]


def _replace_keeping_size_and_date(data):
    path, before = data / "same size.npy", (data / "same size.npy").stat()
    np.save(path, np.load(path)[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "content": _replace_keeping_size_and_date,
    "removal": lambda data: (data / "003.png").unlink(),
    "setting": lambda data: {"overrides": {"preprocessing#longest_side": 24}},
    "seed": lambda data: {"seed": 1},
    "damage": lambda data: os.truncate(next(data.parent.glob("cache/*/normal.items")), 100),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_invalidates_the_cache(change, data, tmp_path, capsys):
    np.save(data / "same size.npy", phantom(np.random.default_rng(9), 32)[0])
    quick_fit(data, cache_dir=tmp_path / "cache")
    options = CHANGES[change](data) or {}
    cached = quick_fit(data, cache_dir=tmp_path / "cache", **options)
    assert HIT not in capsys.readouterr().out
    assert torch.equal(cached.calibration.normal(), quick_fit(data, **options).calibration.normal())


def test_images_in_memory_are_never_taken_from_the_cache(tmp_path):
    for seed in (0, 1):
        images = list(np.random.default_rng(seed).random((40, 16, 16)))
        cached = quick_fit(images, cache_dir=tmp_path)
    assert torch.equal(cached.calibration.normal(), quick_fit(images).calibration.normal())


def test_the_cache_is_private_and_holds_no_identifiers(tmp_path, capsys):
    for number in range(40):
        pixels = phantom(np.random.default_rng(number), 32)[0]
        write_dicom(tmp_path / f"data/{number}.dcm", pixels, PatientID=f"{PATIENT['PatientID']}{number}")
    for _ in range(2):
        quick_fit(tmp_path / "data", cache_dir=tmp_path / "data")
    assert HIT in capsys.readouterr().out
    [cache] = (tmp_path / "data").glob(".*")
    assert cache.stat().st_mode & 0o077 == 0
    assert not any(PATIENT["PatientID"].encode() in content for content in all_bytes(cache).values())


def test_the_cache_may_not_lie_in_the_model(data, tmp_path):
    with pytest.raises(InputError, match="must lie outside the model"):
        quick_fit(data, out=tmp_path / "model", cache_dir=tmp_path / "model/cache")
