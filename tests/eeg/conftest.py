import numpy as np
import pytest

from monai_ood import Detector
from tests.eeg.signals import background, with_burst, write_edf
from tests.support import quick_fit


@pytest.fixture(scope="session")
def two_minutes(tmp_path_factory):
    return write_edf(tmp_path_factory.mktemp("recording") / "mrs_smith.edf", background(120, 0))


@pytest.fixture(scope="session")
def eeg_model(two_minutes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eeg_model")
    quick_fit(two_minutes, "eeg", 60, out=folder)
    return folder


@pytest.fixture(scope="session")
def detector(eeg_model):
    return Detector.load(eeg_model, "cpu")


@pytest.fixture(scope="session")
def segments(tmp_path_factory):
    """A task of one-channel segments of 1,024 samples, without a rate."""
    folder = tmp_path_factory.mktemp("segments")
    for part, seeds in (("train", range(60)), ("test/normal", range(60, 64)), ("test/burst", range(64, 68))):
        (folder / part).mkdir(parents=True)
        for seed in seeds:
            values = background(10.24, seed, 1)
            np.save(folder / part / f"{seed}.npy", with_burst(values, 2, 6) if "burst" in part else values)
    return folder


@pytest.fixture(scope="session")
def segment_detector(segments):
    return quick_fit(segments / "train", "eeg", 30)
