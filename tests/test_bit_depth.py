import numpy as np
import pytest
import tifffile
from PIL import Image

from monai_ood import InputError
from monai_ood.data.finding import find_cases
from monai_ood.transforms import Pictures

EIGHT = [np.random.default_rng(seed).integers(0, 256, (32, 32), np.uint8) for seed in range(5)]


def widened(picture, bits):
    return (picture * ((2**bits - 1) / 255)).round().astype(np.uint16)


def fitted_on(pictures):
    preprocessing = Pictures()
    preprocessing.fit([preprocessing.read(case) for case in find_cases(pictures).cases])
    return lambda given: preprocessing(preprocessing.read(find_cases(given).cases[0])).items.numpy()


@pytest.mark.parametrize("bits", [8, 16])
def test_a_model_of_twelve_bits_takes_the_same_picture_at_another_depth(bits):
    prepared = fitted_on([widened(picture, 12) for picture in EIGHT])
    other = EIGHT[0] if bits == 8 else widened(EIGHT[0], 12) * 16
    np.testing.assert_allclose(prepared(other), prepared(widened(EIGHT[0], 12)), atol=0.005)


def test_a_hot_pixel_changes_only_itself_and_a_dark_picture_stays_dark():
    prepared, picture = fitted_on([widened(picture, 12) for picture in EIGHT]), widened(EIGHT[0], 12)
    hot = picture.copy()
    hot[0, 0] = 4096
    assert (prepared(hot) != prepared(picture)).sum() == 1
    np.testing.assert_allclose(4 * prepared(picture // 4), prepared(picture), atol=0.005)


@pytest.mark.parametrize("picture", [widened(EIGHT[0], 12), widened(EIGHT[0], 12) // 4, EIGHT[0] * 40.0])
def test_under_a_model_of_eight_bits_an_unstated_depth_is_refused(picture):
    with pytest.raises(InputError, match="ambiguous.*`bits`"):
        fitted_on(EIGHT)(picture)


def test_a_stated_depth_is_used(tmp_path):
    prepared, dark = fitted_on(EIGHT), widened(EIGHT[0], 12) // 4
    tifffile.imwrite(tmp_path / "a.tif", dark, extratags=[(281, "H", 1, 4095)])
    Image.fromarray(dark).save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text("image,bits\na.png,12\n")
    for given in ("a.tif", "list.csv"):
        np.testing.assert_allclose(4 * prepared(tmp_path / given), prepared(EIGHT[0]), atol=0.005)


def test_values_in_units_of_their_own_share_one_scale():
    prepared = fitted_on([picture / 80 for picture in EIGHT])
    np.testing.assert_allclose(3 * prepared(EIGHT[0] / 240), prepared(EIGHT[0] / 80), atol=1e-5)
