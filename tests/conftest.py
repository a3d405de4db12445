import gc
from pathlib import Path

import pytest
from hypothesis import settings

import monai_ood
from monai_ood.data.phantoms import write_phantom_task
from monai_ood.support.memory import tune_own_process
from tests.support import SMALL
from tests.tiny_dino import write_tiny_dino

settings.register_profile("seeded", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    tune_own_process()
    gc.freeze()  # or every full collection would go through all of torch and MONAI


def pytest_sessionfinish():
    gc.unfreeze()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def slices(tmp_path_factory):
    """A task of 32×32 head phantoms."""
    folder = tmp_path_factory.mktemp("slices")
    write_phantom_task(folder, train=60, test=8, size=32)
    return folder


@pytest.fixture(scope="session")
def volumes(tmp_path_factory):
    """A task of 24×24×24 head phantoms."""
    folder = tmp_path_factory.mktemp("volumes")
    write_phantom_task(folder, train=40, test=3, size=24, dims=3)
    return folder


@pytest.fixture(scope="session")
def slice_model(slices, tmp_path_factory):
    """The folder of a small model that finds the lesions in `slices`. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("slice_model")
    overrides = SMALL | {"loss#local#darker": 0.5}  # as the phantoms' lesions are
    monai_ood.fit(slices / "train", "brain_mri_2d", out=folder, steps=200, device="cpu", overrides=overrides)
    return folder


@pytest.fixture(scope="session")
def volume_model(volumes, tmp_path_factory):
    """The same for `volumes`."""
    folder = tmp_path_factory.mktemp("volume_model")
    overrides = SMALL | {"batch_size": 4, "loss#local#spot_radius": [10, 25]}
    monai_ood.fit(volumes / "train", "brain_mri_3d", out=folder, steps=250, device="cpu", overrides=overrides)
    return folder


@pytest.fixture(scope="session")
def tiny_dino(tmp_path_factory):
    return write_tiny_dino(tmp_path_factory.mktemp("dino"))
