"""Simulated changes to healthy test heads. They only measure a model: no fit uses any of this code.

Each takes a `Head` and gives the changed values, with the mask of the change where it has a place.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from monai.transforms import KSpaceSpikeNoise, RandRicianNoise
from scipy import ndimage

Changed = tuple[np.ndarray, np.ndarray | None]


class Head(NamedTuple):
    values: np.ndarray  # along the right, anterior and superior axes
    spacing: np.ndarray
    random: np.random.Generator

    @property
    def tissue(self) -> np.ndarray:
        return self.values > 0.5 * self.values[self.values > self.values.mean()].mean()

    @property
    def level(self) -> float:
        return float(np.median(self.values[self.tissue]))

    def offsets(self, place: tuple[float, float, float]) -> np.ndarray:
        """Each voxel's position in mm from `place`, which is given from the middle of the cerebrum."""
        filled = np.argwhere(self.tissue) * self.spacing
        # A neck would pull the centre down, so it is found from the top of the head.
        upper = filled[filled[:, 2] > np.quantile(filled[:, 2], 0.999) - 110]
        positions = np.moveaxis(np.indices(self.values.shape), 0, -1) * self.spacing
        return positions - upper.mean(0) - place

    def in_a_hemisphere(self) -> np.ndarray:
        """`offsets` from a random place."""
        side = self.random.choice([-1, 1]) * self.random.uniform(22, 36)
        return self.offsets((side, self.random.uniform(-35, 30), self.random.uniform(0, 22)))

    def displaced(self, shifts: np.ndarray) -> Changed:
        """The tissue moves by `shifts`, in mm. The mask is where it moves at least half as far as anywhere."""
        sources = np.indices(self.values.shape) - np.moveaxis(shifts / self.spacing, -1, 0)
        lengths = np.linalg.norm(shifts, axis=-1)
        moved = ndimage.map_coordinates(self.values, sources, order=3, mode="nearest")
        return moved, (lengths > lengths.max() / 2) & ndimage.binary_fill_holes(self.tissue)


def _bump(offsets: np.ndarray, widths: float | tuple[float, ...]) -> np.ndarray:
    return np.exp(-0.5 * np.square(offsets / widths).sum(-1, keepdims=True))


def rician_noise(head: Head) -> Changed:
    noise = RandRicianNoise(1, std=head.random.uniform(0.05, 0.1) * head.level, sample_std=False)
    noise.set_random_state(int(head.random.integers(2**31)))
    return np.asarray(noise(head.values[None]))[0], None


def line_ghosts(head: Head) -> Changed:
    """Every few lines of k-space are weakened, as by a pulsation. The centre is spared."""
    axis, period = int(head.random.integers(3)), int(head.random.integers(2, 7))
    lines = np.rint(np.fft.fftfreq(head.values.shape[axis]) * head.values.shape[axis])
    gains = np.where((lines % period == 0) & (lines != 0), head.random.uniform(0.4, 0.7), 1)
    spectrum = np.fft.fft(np.moveaxis(head.values, axis, -1)) * gains
    return np.moveaxis(np.abs(np.fft.ifft(spectrum)), -1, axis), None


def spike(head: Head) -> Changed:
    """One point of k-space is far too strong, which lays stripes over the image."""
    shape = np.array(head.values.shape)
    place = shape // 2 + head.random.choice([-1, 1], 3) * head.random.uniform(0.04, 0.3, 3) * shape
    log_height = np.log(head.random.uniform(0.05, 0.15) * head.level * shape.prod())
    return np.abs(np.asarray(KSpaceSpikeNoise(tuple(place.astype(int)), log_height)(head.values[None]))[0]), None


def midline_shift(head: Head) -> Changed:
    """By 10 mm, fading towards the skull."""
    offsets = head.offsets((0, head.random.uniform(-10, 10), head.random.uniform(0, 15)))
    return head.displaced(_bump(offsets, (25, 35, 25)) * (head.random.choice([-10, 10]), 0, 0))


def resection(head: Head) -> Changed:
    """A cavity of 40 mm, as dark as fluid or darker."""
    distance = np.linalg.norm(head.in_a_hemisphere(), axis=-1)
    filling = np.minimum(head.values, head.random.uniform(0, 0.25) * head.level)
    weight = np.clip((20 - distance) / head.spacing.mean() + 0.5, 0, 1)
    return head.values + weight * (filling - head.values), (distance < 20) & head.tissue


def swelling(head: Head) -> Changed:
    """Tissue is pushed outwards from one place, by 6 to 8 mm at a distance of 20 mm."""
    offsets = head.in_a_hemisphere()
    return head.displaced(offsets / 20 * _bump(offsets, 20) * np.exp(0.5) * head.random.uniform(6, 8))


def large_ventricles(head: Head) -> Changed:
    """Both sides of the midline are pushed apart by 6 mm, as in hydrocephalus."""
    offsets = head.offsets((0, -5, 5))
    return head.displaced(6 * np.tanh(offsets / 6) * (1, 0, 1) * _bump(offsets, (28, 40, 22)))


def zipper(head: Head) -> Changed:
    """Interference at one frequency: a band of noise, two lines wide, through every slice."""
    axis = int(head.random.integers(2))
    values = np.moveaxis(head.values.copy(), axis, 0)
    line = int(head.random.uniform(0.35, 0.65) * len(values))
    values[line : line + 2] += head.random.normal(0, 0.4 * head.level, values[:2].shape)
    return np.moveaxis(np.abs(values), 0, axis), None


def wrap_around(head: Head) -> Changed:
    """The field of view is too short from front to back, so each end folds onto the other."""
    filled = np.flatnonzero(head.tissue.any((0, 2)))
    values, lost = head.values[:, filled[0] : filled[-1] + 1], round(head.random.uniform(12, 20) / head.spacing[1])
    folded = values[:, lost:-lost].copy()
    folded[:, :lost] += values[:, -lost:]
    folded[:, -lost:] += values[:, :lost]
    return folded, None


def dark_slices(head: Head) -> Changed:
    """Two axial slices have lost about half of their signal."""
    heights = head.offsets((0, 0, 0))[0, 0, :, 2]
    values = head.values.copy()
    values[:, :, head.random.choice(np.flatnonzero(np.abs(heights) < 35), 2, replace=False)] *= head.random.uniform(
        0.4, 0.6
    )
    return values, None


_ARTEFACTS = (rician_noise, line_ghosts, spike, zipper, wrap_around, dark_slices)
CHANGES: dict[str, Callable[[Head], Changed]] = {
    change.__name__: change for change in (*_ARTEFACTS, midline_shift, resection, swelling, large_ventricles)
}
