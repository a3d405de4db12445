import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from monai_ood.data.finding import describe, find_cases
from tests.data.helpers import read_one
from tests.data.writers import noise, write_picture

RGB = noise(6, 8, 3, dtype=np.uint8, top=256)
CHANNEL_FIRST = RGB.transpose(2, 0, 1)


@pytest.mark.parametrize("suffix", [".png", ".PNG", ".bmp", ".tif", ".TIFF"])
@pytest.mark.parametrize("stored", [RGB, np.dstack([RGB, RGB[..., 0]])], ids=["rgb", "rgba"])
def test_colour_pictures_are_upright_without_alpha(tmp_path, suffix, stored):
    image = read_one(write_picture(tmp_path / f"größe 1{suffix}", stored), 2)
    assert np.array_equal(image, CHANNEL_FIRST) and image.meta["white"] == 255 and not image.meta["has_geometry"]


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("P", "png"),
        ("P", "tif"),
        ("P", "bmp"),
        ("CMYK", "tif"),
        ("CMYK", "jpg"),
        ("LA", "png"),
        ("LA", "tif"),
        ("1", "png"),
        ("1", "tif"),
    ],
)
def test_other_modes_show_what_a_viewer_shows(tmp_path, mode, suffix):
    Image.fromarray(RGB).convert(mode).save(path := tmp_path / f"a.{suffix}")
    shown = np.asarray(Image.open(path).convert("L" if mode in ("LA", "1") else "RGB"))
    image = read_one(path, 2)
    assert np.array_equal(image.numpy() * 255 / image.meta["white"], np.atleast_3d(shown).transpose(2, 0, 1))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_and_tiff_orientations(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    png = write_picture(tmp_path / "a.png", RGB, exif=exif)
    tifffile.imwrite(tmp_path / "a.tif", RGB, extratags=[(0x0112, "H", 1, orientation)])
    shown = np.asarray(ImageOps.exif_transpose(Image.open(png))).transpose(2, 0, 1)
    assert np.array_equal(read_one(png, 2), shown) and np.array_equal(read_one(tmp_path / "a.tif", 2), shown)
    assert describe(find_cases(png).cases[0])["shape"] == "{}x{}".format(*shown.shape[1:])


@pytest.mark.parametrize(("factor", "white"), [(1, None), (16, None), (256, 65280), (257, 65535)])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bit_colour_keeps_its_values_and_its_white_is_not_guessed(tmp_path, suffix, factor, white):
    stored = RGB.astype(np.uint16) * factor
    (imagecodecs if suffix == "png" else tifffile).imwrite(path := tmp_path / f"a.{suffix}", stored)
    image = read_one(path, 2)
    assert np.array_equal(image, stored.transpose(2, 0, 1)) and image.meta["white"] == white


def test_float_pictures_have_no_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB[..., 0] / 7)
    assert read_one(tmp_path, 2).meta["white"] is None


def test_white_is_zero_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 255 - RGB[..., 0], photometric="miniswhite")
    assert np.array_equal(read_one(tmp_path, 2), CHANNEL_FIRST[:1])


def pages_one_by_one(path, stack):
    for page in stack:
        tifffile.imwrite(path, page, append=True)


def pages_by_pillow(path, stack):
    write_picture(path, stack[0], save_all=True, append_images=[Image.fromarray(page) for page in stack[1:]])


def pages_by_imagej(path, stack):
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "ZYX"})


@pytest.mark.parametrize("write", [tifffile.imwrite, pages_one_by_one, pages_by_pillow, pages_by_imagej])
def test_a_stack_is_a_volume_with_its_pages_last(tmp_path, write):
    write(tmp_path / "a.tif", stack := noise(5, 6, 8))
    assert np.array_equal(read_one(tmp_path, 2), stack.T[None])
    assert describe(find_cases(tmp_path).cases[0])["shape"] == "8x6x5"


def test_three_pages_are_channels_only_for_a_2d_model_and_unless_named_as_depth(tmp_path):
    pages_by_pillow(tmp_path / "pages.tif", CHANNEL_FIRST)
    pages_by_imagej(tmp_path / "depth.tif", CHANNEL_FIRST)
    assert np.array_equal(read_one(tmp_path / "pages.tif", 2), CHANNEL_FIRST)
    assert read_one(tmp_path / "pages.tif", 3).shape == read_one(tmp_path / "depth.tif", 2).shape == (1, 8, 6, 3)


def test_named_channels_come_first(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stack := noise(5, 2, 6, 8), imagej=True, metadata={"axes": "ZCYX"})
    assert np.array_equal(read_one(tmp_path), stack.transpose(1, 3, 2, 0))
