import pytest

from monai_ood.cells.drawing import draw_crop
from tests.cells.files import save
from tests.support import quick_fit, write_rows


def fit_cells(inputs, steps, **options):
    return quick_fit(inputs, "blood_cell", steps, {"preprocessing#size": 32, "batch_size": 8}, **options)


@pytest.fixture(scope="session")
def crops(tmp_path_factory):
    """A table of drawn cells of two classes."""
    folder = tmp_path_factory.mktemp("crops")
    rows = [
        {"image": save(draw_crop(kind, seed), folder / f"{seed}.png").name, "class": kind}
        for seed, kind in enumerate(["round", "lobed"] * 60)
    ]
    return write_rows(folder / "train.csv", rows)


@pytest.fixture(scope="session")
def detector(crops):
    return fit_cells(crops, 60)
