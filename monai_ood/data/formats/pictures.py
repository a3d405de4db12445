"""PNG, JPEG, BMP and WebP."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from monai_ood.data.case import Source
from monai_ood.data.formats.colours import picture, upright, without_alpha
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, check_shape

FORMATS = ("PNG", "JPEG", "BMP", "WEBP")
PLAIN_MODES = ("1", "L", "LA", "I", "I;16", "RGB", "RGBA")
PNG_BIT_DEPTH_OFFSET = 24


def read_header(source: Source) -> Header:
    with _open(source.files[0]) as image:
        # Asking a PNG for its EXIF data would decode it.
        turned = "exif" in image.info and _orientation(image) >= 5
        return Header(image.size if turned else image.size[::-1])


def decode(source: Source, spatial_dims: int) -> Decoded:
    content = source.files[0].read_bytes()
    image = _open(BytesIO(content))
    if image.format == "PNG" and content[PNG_BIT_DEPTH_OFFSET] == 16:
        import imagecodecs  # Pillow keeps only 8 bits of a 16-bit colour PNG

        image.load()  # it does explain a damaged file better
        samples = imagecodecs.png_decode(content)
    else:
        samples = np.asarray(image if image.mode in PLAIN_MODES else image.convert("RGBA"))
    return picture(upright(without_alpha(samples), _orientation(image)))


def _open(file: Path | BytesIO) -> Image.Image:
    try:
        image = Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError("truncated, or not a PNG, JPEG, BMP or WebP picture") from None
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise UnreadableError(f"it is above the limit of {limit:,} pixels for this format") from None
    check_shape(image.size)
    return image


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)
