import numpy as np
import pytest
from PIL import Image

from tests.support import write_rows


@pytest.fixture(scope="session")
def bars(tmp_path_factory):
    """A task of 16×16 pictures: one bar, lying or standing by class. The abnormal ones are bright speckle."""
    folder, random = tmp_path_factory.mktemp("bars"), np.random.default_rng(0)

    def save(name, values):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(folder / name)
        return name

    def bar(index):
        values, start = random.normal(20, 4, (16, 16)), random.integers(5, 8)
        values[start : start + 4] += random.uniform(150, 200)
        return values.T if index % 2 else values

    rows = [{"image": save(f"train/{n}.png", bar(n)), "class": ("lying", "standing")[n % 2]} for n in range(64)]
    write_rows(folder / "train.csv", rows)
    for index in range(3):
        save(f"test/normal/{index}.png", bar(index))
        save(f"test/speckle/{index}.png", 255 * (random.random((16, 16)) < 0.6))
    return folder
