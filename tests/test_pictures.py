import numpy as np
import pytest
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from monai_ood import InputError
from monai_ood.data.finding import find_cases
from monai_ood.networks import VAE
from monai_ood.parts import rebuilt
from monai_ood.transforms import LocalCorruption
from tests.support import command, quick_fit, read_rows


@pytest.fixture(scope="module")
def detector(slices):
    return quick_fit(slices / "train", steps=30)


@pytest.fixture(scope="module")
def picture(slices):
    return np.array(Image.open(slices / "test/lesion/000.png"))


def test_any_container_gives_the_same_score(detector, picture, tmp_path):
    for mode, name in (("L", "a.BMP"), ("RGB", "b.tif"), ("RGBA", "é c.png"), ("P", "d.png")):
        Image.fromarray(picture).convert(mode).save(tmp_path / name)
    Image.fromarray(picture.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.save(tmp_path / "e.npy", picture)
    in_memory = [picture, picture / 255, picture.astype(float), torch.from_numpy(picture)[None]]
    scores = [result.score for result in detector.score([tmp_path, *in_memory])]
    assert scores == pytest.approx([scores[0]] * 10, abs=1e-3)


@given(st.integers(2, 70), st.integers(5, 70), st.sampled_from([(), (3,), (4,)]))
def test_the_map_has_the_pictures_shape(detector, rows, columns, channels):
    result = detector.score(np.random.default_rng(0).integers(0, 255, (rows + 3, columns, *channels), np.uint8))
    assert result.map.shape == (rows + 3, columns) and result.map.dtype == np.float32


def test_grey_and_colour_of_any_size_share_a_folder(slices, tmp_path):
    for index, path in enumerate(sorted((slices / "train").iterdir())):
        image = Image.open(path).resize((30 + index % 5, 40))
        tinted = Image.merge("RGB", (image, image, image.point(lambda value: value // 2)))
        (image, tinted, tinted.convert("RGBA"))[index % 3].save(tmp_path / path.name)
    assert quick_fit(tmp_path).about["input_shape"] == [3, 40, 32]


def test_deep_pictures_share_one_scale(slices):
    deep = [np.array(Image.open(path)).astype(np.uint16) * 6 for path in sorted((slices / "train").iterdir())]
    preprocessing = quick_fit(deep).preprocessing
    dim, bright = (preprocessing(preprocessing.read(case)).items for case in find_cases([deep[0] // 6, deep[0]]).cases)
    torch.testing.assert_close(6 * dim, bright)


def test_a_pictures_map_is_a_tiff_that_is_not_transposed(slice_model, slices, tmp_path):
    picture, truth = (np.array(Image.open(slices / kind / "lesion/000.png"))[:, 2:] for kind in ("test", "masks"))
    Image.fromarray(picture).save(tmp_path / "head.png")
    command("score", slice_model, tmp_path / "head.png", "--out", tmp_path / "out", "--maps")
    anomaly = tifffile.imread(tmp_path / "out" / read_rows(tmp_path / "out/scores.csv")[0]["map"])
    assert anomaly.dtype == np.float32 and anomaly.shape == truth.shape and truth.flat[anomaly.argmax()]


def test_extreme_values_never_give_nan(slices):
    deep = [np.array(Image.open(path)) * 10.0 for path in sorted((slices / "train").iterdir())]
    with pytest.raises(InputError, match="too far outside"):
        quick_fit(deep).score(deep[0] * 1e33)


@pytest.mark.parametrize(("side", "widths"), [(64, [32, 64]), (128, [16, 32, 64]), (500, [8, 8, 16, 32, 64])])
def test_the_network_is_deeper_for_larger_pictures(side, widths):
    network = rebuilt(VAE(2, channels=[32, 64], largest_grid=16), size=[side // 2, side])
    assert network.channels == widths == rebuilt(network).channels


def test_a_small_object_gets_fewer_regions():
    torch.manual_seed(0)
    pictures = torch.zeros(200, 1, 64, 64)
    pictures[:100, :, 8:56, 8:56] = pictures[100:, :, 26:38, 26:38] = 0.5
    large, small = LocalCorruption(by_size=True)(pictures)[1].flatten(1).amax(1).view(2, -1).mean(1)
    assert small < 0.3 < 0.8 < large
