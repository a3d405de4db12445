"""Drawn smears as files."""

import numpy as np
import tifffile
from PIL import Image


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def write_planar_slide(picture, path, **options):
    options |= {"tile": (128, 128), "photometric": "minisblack"}
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(picture.transpose(2, 0, 1), subifds=1, metadata={"axes": "CYX"}, **options)
        file.write(picture[::2, ::2].transpose(2, 0, 1), subfiletype=1, **options)
    return path


def write_slide(picture, path):
    with tifffile.TiffWriter(path) as file:
        for level in range(3):
            smaller = np.asarray(Image.fromarray(picture).reduce(2**level))
            file.write(smaller, tile=(256, 256), photometric="rgb", subfiletype=min(level, 1), metadata=None)
    return path
