"""What a notebook draws of a case: three planes through the peak, the picture, or a stretch of signal."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from nibabel import orientations
from PIL import Image

from monai_ood.data.case import START, STOP, Case
from monai_ood.model.result import Result
from monai_ood.transforms.orientation import VIEW

TILE, SIGNAL_WIDTH = 224, 680  # pixels
SIGNAL_SAMPLES, SIGNAL_CHANNELS = 2000, 8
# For the axes of VIEW: the plane across each, and the sides at its left and right edge.
_PLANES = (("axial", "RL"), ("coronal", "RL"), ("sagittal", "AP"))
Restore = Callable[[Case], tuple[np.ndarray, np.ndarray]]


@dataclass
class View:
    """Layers shaped (channels, rows, columns) at the size they are drawn, or (channels, samples) for a signal.

    Attributes:
        layers: `image`, and where there are any `restored`, `map` and `mask`.
        sides: the patient's sides at the left and the right edge, if known.
        overview: a signal's whole map; `span` is the part of it that the layers show.
    """

    layers: dict[str, np.ndarray]
    label: str = ""
    sides: str = ""
    overview: np.ndarray | None = None
    span: tuple[float, float] = (0, 1)


def views_of(result: Result, restore: Restore) -> list[View]:
    if result.map is not None and result.map.ndim == 1:
        return [_signal_view(result, result.map, restore)]
    return cut_views(_layers(result, *restore(result.case)), result.affine)


def _signal_view(result: Result, anomaly: np.ndarray, restore: Restore) -> View:
    """Only the stretch that is drawn is read: a recording may not fit into memory."""
    place = result.case.place  # where the case is one block of a recording
    stretch = stretch_of(anomaly, place.get(START, 0), place.get(STOP, len(anomaly)))
    part = replace(result.case, place={START: stretch.start, STOP: stretch.stop})
    layers = _layers(result, *restore(part))
    whole = {name: values[:, stretch] for name, values in layers.items() if values.shape[1] == len(anomaly)}
    return signal_view(layers | whole, anomaly, stretch.start)


def _layers(result: Result, image: np.ndarray, restored: np.ndarray) -> dict[str, np.ndarray]:
    layers = {"image": image}
    if not np.array_equal(image, restored):  # some methods restore nothing
        layers["restored"] = restored
    for name, values in (("map", result.map), ("mask", result.mask)):
        if values is not None:
            layers[name] = values[None]
    return layers


def cut_views(layers: dict[str, np.ndarray], affine: np.ndarray | None) -> list[View]:
    """Each layer is (channels, *the input's shape). Nothing of their size is kept."""
    dims = layers["image"].ndim - 1
    if dims == 1:  # a signal without a map
        return [signal_view({name: values[:, :SIGNAL_SAMPLES] for name, values in layers.items()}, None, 0)]
    in_colour = dims == 2 and len(layers["image"]) == 3
    layers = {name: values if in_colour else values[:1] for name, values in layers.items()}
    if dims == 2:
        return [View(_resized(layers, TILE * np.array(layers["image"].shape[1:]) / max(layers["image"].shape[1:])))]
    return _planes({name: values[0] for name, values in layers.items()}, affine)


def _planes(volumes: dict[str, np.ndarray], affine: np.ndarray | None) -> list[View]:
    spacing = np.ones(3)
    if affine is not None:
        turn = orientations.ornt_transform(orientations.io_orientation(affine), orientations.axcodes2ornt(tuple(VIEW)))
        volumes = {name: orientations.apply_orientation(values, turn) for name, values in volumes.items()}
        spacing = np.linalg.norm(affine[:3, :3], axis=0)[np.argsort(turn[:, 0])]
    shape = volumes["image"].shape
    peak, extents = peak_of(volumes.get("map"), shape), shape * spacing
    views = []
    for axis, (plane, sides) in enumerate(_PLANES):
        if min(np.delete(shape, axis)) == 1:
            continue
        upright = slice(None, None, -1 if axis else 1)  # the top of the head goes to the first row
        cut = {name: np.moveaxis(values, axis, 0)[peak[axis]][None, upright] for name, values in volumes.items()}
        layers = _resized(cut, TILE * np.delete(extents, axis) / extents.max())
        views.append(View(layers, "orientation unknown") if affine is None else View(layers, plane, sides))
    return views


def peak_of(anomaly: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """A large lesion saturates the map: of the points near its maximum, take the one nearest their middle."""
    if anomaly is None:
        return np.array(shape) // 2
    top = anomaly.max()
    near = np.argwhere(anomaly >= top - 0.01 * abs(top))
    return near[np.abs(near - np.median(near, 0)).sum(1).argmin()]


def _resized(layers: dict[str, np.ndarray], size: np.ndarray) -> dict[str, np.ndarray]:
    rows, columns = (max(1, round(length)) for length in size)

    def resize(channel: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(np.ascontiguousarray(channel, np.float32))
        return np.asarray(picture.resize((columns, rows), Image.Resampling.BICUBIC))

    return {name: np.stack([resize(channel) for channel in values]) for name, values in layers.items()}


def stretch_of(anomaly: np.ndarray, first: int, stop: int) -> slice:
    """The samples about a signal's peak, between `first` and `stop`."""
    stop = min(stop, len(anomaly))
    peak = first + int(peak_of(anomaly[first:stop], ())[0])
    start = max(first, min(peak - SIGNAL_SAMPLES // 2, stop - SIGNAL_SAMPLES))
    return slice(start, min(stop, start + SIGNAL_SAMPLES))


def signal_view(layers: dict[str, np.ndarray], anomaly: np.ndarray | None, start: int) -> View:
    """`layers` hold a stretch from `start` on, and `anomaly` is the whole recording's map."""
    channels, samples = layers["image"].shape
    label = f"samples {start:,} to {start + samples:,}" + ("" if anomaly is None else f" of {len(anomaly):,}")
    if channels > SIGNAL_CHANNELS:
        label += f", first {SIGNAL_CHANNELS} of {channels} channels"
    shown = {name: values[:SIGNAL_CHANNELS].copy() for name, values in layers.items()}
    if anomaly is None:
        return View(shown, label)
    return View(
        shown, label, overview=highest_of(anomaly), span=(start / len(anomaly), (start + samples) / len(anomaly))
    )


def highest_of(anomaly: np.ndarray) -> np.ndarray:
    """One value for each pixel across: the highest under it, so that a short event stays visible."""
    return np.maximum.reduceat(anomaly, np.arange(SIGNAL_WIDTH) * len(anomaly) // SIGNAL_WIDTH)
