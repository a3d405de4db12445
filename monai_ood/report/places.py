"""Where to look in a case, and how to say where that is."""

import math

import numpy as np
from scipy import ndimage

from monai_ood.report.pixels import thinned
from monai_ood.report.upright import Point, Upright
from monai_ood.scores.findings import Finding

_BODY = (("upper", "lower"), ("front", "back"), ("right", "left"))
_PICTURE = (("early pages", "late pages"), ("upper", "lower"), ("left", "right"))
_CENTRAL = 0.06  # of a side, either way
_CLEAR_BAND = 0.2  # the log of a plane's fine detail over that of its neighbours
_BEYOND_CHANCE = 10  # times the usual such difference, which is large among the rows of a picture


def heart_of(finding: Finding, mask: np.ndarray) -> Point:
    """The point of a finding that is nearest its middle. Its peak may lie at its rim, where the map is saturated."""
    reach = 2 + math.ceil(2 * finding.pixels ** (1 / max(1, sum(length > 1 for length in mask.shape))))
    corner = np.maximum(np.array(finding.index) - reach, 0)
    regions, _ = ndimage.label(mask[tuple(slice(start, start + 2 * reach + 1) for start in corner)])
    inside = np.argwhere(regions == regions[tuple(finding.index - corner)])
    return tuple((corner + inside[np.abs(inside - inside.mean(0)).sum(1).argmin()]).tolist())


def size_in_words(finding: Finding, image: Upright) -> str:
    if finding.volume_ml and not image.is_flat:
        return f"{finding.volume_ml:.3g} ml, about {20 * (0.75 * finding.volume_ml / math.pi) ** (1 / 3):.0f} mm across"
    share = 100 * finding.pixels / math.prod(image.shape)
    unit, whole = ("pixel", "picture") if image.is_flat else ("voxel", "volume")
    return f"{finding.pixels:,} {unit}{'s' * (finding.pixels > 1)}, {share:.3g}% of the {whole}"


def place_in_words(point: Point, image: Upright) -> str:
    offsets = (np.array(point) - image.middle) / image.shape
    words = _BODY if image.turn.has_geometry else _PICTURE
    sides = ", ".join(pair[int(way > 0)] for pair, way in zip(words, offsets, strict=True) if abs(way) > _CENTRAL)
    if image.is_flat:
        row, column = np.delete(point, image.axes[0])
        return f"{sides or 'central'} (column {column + 1}, row {row + 1})"
    return f"{sides or 'central'} ({slice_in_words(image.axes[0], point, image)})"


def slice_in_words(axis: int, point: Point, image: Upright) -> str:
    if image.turn.has_geometry and not image.is_flat:
        return f"{image.plane(axis)[0]} slice {point[axis] + 1}"
    return f"{('page', 'row', 'column')[axis if axis > image.axes[0] or not image.is_flat else 1]} {point[axis] + 1}"


def noisy_band(image: Upright) -> tuple[int, Point] | None:
    """The axis across which one plane is much noisier than its neighbours, and the middle of that noise."""
    found = []
    for axis in (axis for axis in range(3) if image.shape[axis] > 4):
        detail = thinned(image.channels[0], 128, axis)
        for other in (other for other in range(3) if other != axis and detail.shape[other] > 2):
            detail = np.diff(detail, 2, other)
        detail = np.abs(np.moveaxis(detail, axis, 0))
        excess = _over_neighbours(detail.mean((1, 2)), detail.mean())
        if image.is_flat:  # a few sharp edges raise the mean of a line, and noise raises all of it
            excess = np.minimum(excess, _over_neighbours(np.quantile(detail, 0.3, (1, 2)), detail.mean()))
        if excess.max() > max(_CLEAR_BAND * (1 + image.is_flat), _BEYOND_CHANCE * np.median(np.abs(excess))):
            found.append((float(excess.max()), axis, int(excess.argmax()), detail))
    if not found:
        return None
    _, axis, index, detail = max(found, key=lambda entry: entry[0])
    noise = (detail[index] - np.median(detail[max(0, index - 10) : index + 11], 0)).clip(0) ** 2
    shares = (np.array(ndimage.center_of_mass(noise + 1e-30)) + 0.5) / noise.shape
    return axis, tuple(np.insert((shares * np.delete(image.shape, axis)).astype(int), axis, index).tolist())


def _over_neighbours(planes: np.ndarray, overall: float) -> np.ndarray:
    logs = np.log(planes + 0.5 * overall + 1e-30)  # planes of air must not count
    return logs - ndimage.median_filter(logs, max(11, len(logs) // 8), mode="mirror")


def brightest_air(image: Upright) -> Point:
    """The planes in which most signal lies beside the tissue, as a ghost does."""
    point = []
    for axis in range(3):
        planes = np.moveaxis(thinned(image.channels[0], 64, axis), axis, 0)
        tissue = planes > image.tissue_level
        air = ~ndimage.binary_dilation(tissue, np.ones((1, 3, 3)))
        signal = ((planes - planes.min()) * air).sum((1, 2))
        amounts = tissue.sum((1, 2))
        point.append(int(np.where(amounts >= amounts.max() / 2, signal, -1).argmax()))
    return tuple(point)
