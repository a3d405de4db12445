"""A photo through an eyepiece shows a round field, which darkens towards its rim, on black."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from monai_ood.errors import InputError

_SIDE = 400  # pixels; the light changes slowly, so it is measured on a small copy
_DARK, _DIM = 0.3, 0.5  # shares of the glass's brightness: the surround is below one, and the usable field above both
_RIM = 2  # pixels of the small copy, in which sharpening and colour fringes lie
_LEAST_SURROUND = 0.01  # of the picture


def evenly_lit(photo: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """The photo as bright at its rim as in its middle, with bare glass around it; and the mask of its field.

    A picture without a dark surround is returned as it is, with no mask.
    """
    small = np.asarray(photo.reduce(1 + max(photo.size) // _SIDE))
    field = _field(small.max(2))
    if field is None:
        return photo, None
    depth = ndimage.distance_transform_edt(field)
    rings = np.arange(_RIM + 1, max(_RIM + 2, round(depth.max())))
    # Cells may cover a whole ring near the middle, but the light never falls inwards.
    glass = np.maximum.accumulate([np.quantile(small[abs(depth - ring) <= 0.5], 0.9, 0) for ring in rings]).clip(1)
    usable = depth >= rings[(glass.max(1) > _DIM * glass[-1].max()).argmax()]
    mask = Image.fromarray(usable.astype(np.uint8) * 255).resize(photo.size, Image.Resampling.BILINEAR)
    bands = []
    for band, levels in zip(photo.split(), glass.T, strict=True):
        gain = Image.fromarray(np.float32(levels[-1] / np.interp(depth, rings, levels)))
        even = np.asarray(band) * np.asarray(gain.resize(photo.size, Image.Resampling.BILINEAR))
        bands.append(Image.fromarray(even.round().clip(0, 255).astype(np.uint8)))
    bare = Image.new("RGB", photo.size, tuple(round(level) for level in glass[-1]))
    return Image.composite(Image.merge("RGB", bands), bare, mask), mask


def _field(brightness: np.ndarray) -> np.ndarray | None:
    """The largest lit part, with the bites that dark cells take out of its rim. Reflections and captions lie apart."""
    lit = brightness > _DARK * np.quantile(brightness, 0.98)
    dark, _ = ndimage.label(~lit)
    corners = dark[[0, 0, -1, -1], [0, -1, 0, -1]]
    if np.isin(dark, corners[corners > 0]).mean() < _LEAST_SURROUND or not lit.any():
        return None
    parts, _ = ndimage.label(lit)
    largest = parts == np.bincount(parts[lit]).argmax()
    if 2 * largest.sum() < lit.sum() or ndimage.distance_transform_edt(largest).max() < 4 * _RIM:
        raise InputError("its background is dark, and cells are only found in a bright field")
    points = np.argwhere(largest)[:, ::-1]
    hull = Image.new("1", brightness.shape[::-1])
    ImageDraw.Draw(hull).polygon(points[spatial.ConvexHull(points).vertices].ravel().tolist(), 1)
    field = np.asarray(hull)
    return None if field.all() else field
