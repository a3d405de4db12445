"""What a piece of smear shows: the size of its red cells, and its nuclei."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, signal, special

from monai_ood.cells.dyes import RedCells, density_of, nuclear_dye, red_cells_in

RED_CELL = 16  # pixels across, in the pictures that `find_nuclei` takes
GLASS_WITHIN = 8 * RED_CELL

_NUCLEAR, _PALE = 0.7, 0.35  # shares of a red cell's density: what starts a nucleus, and what belongs to one
_DEEPER = 1.5  # times a red cell's density. Young red cells are bluish too, but no deeper than the others
_RED_CELL_AREA = np.pi * RED_CELL**2 / 4
_SMALLEST_LOBE, _SMALLEST, _LARGEST_RED_CELL = 0.2, 0.3, 1.6  # shares of that area; platelets are smaller
_RADII = 4 * 2 ** np.arange(0, 3.6, 1 / 6)


class Piece(NamedTuple):
    picture: np.ndarray  # rows, columns, RGB
    lit: np.ndarray  # false beyond an eyepiece's rim

    @classmethod
    def whole(cls, picture: np.ndarray) -> Piece:
        return cls(picture, np.ones(picture.shape[:2], bool))


class Nucleus(NamedTuple):
    row: float
    column: float
    at_edge: bool
    is_faint: bool  # no deeper in colour than a red cell


class Ruler(NamedTuple):
    fit: float
    diameter: float  # in pixels


def measure_ruler(pieces: list[Piece], shrink: float = 1.0) -> Ruler | None:
    """The red cells, of 9 to 80 pixels in pieces that were made `shrink` times smaller; None if there are none.

    They are the ruler of a smear: about 7.5 µm at any magnification. Their outlines are matched against rings, which
    works where they overlap too.
    """
    # Large rings also match clumps, which the division offsets.
    fits = np.mean([_ring_fits(*piece) for piece in pieces], 0) ** (1 / 4) / (shrink * _RADII) ** 0.3
    # Noise makes no clear peak.
    peaks = [
        index
        for index in signal.find_peaks(fits, height=0.9 * fits.max())[0]
        if fits[index : index + 5].min() < 0.9 * fits[index]
    ]
    if not peaks:
        return None
    best = max(peaks, key=fits.__getitem__)
    # A red cell's pale centre leaves a rim a third as wide as the cell, which may match slightly better.
    best = next((index for index in peaks if 2.4 < _RADII[index] / _RADII[best] < 4), best)
    below, peak, above = fits[best - 1 : best + 2]
    between = best + 0.5 * (above - below) / (2 * peak - below - above)
    return Ruler(float(peak), 2 * shrink * float(np.interp(between, np.arange(len(_RADII)), _RADII)))


def find_nuclei(piece: Piece, usual: RedCells) -> list[Nucleus]:
    """One for each nucleated cell. There is no upper limit on size and no test of shape: odd cells are the point.

    `usual` serves where the piece has too few red cells of its own.
    """
    density = density_of(piece.picture, GLASS_WITHIN)
    red_cells = red_cells_in(density) or usual
    dye = ndimage.gaussian_filter(nuclear_dye(density, red_cells), 1)
    stained, _ = ndimage.label(dye > _PALE)
    areas = np.bincount(stained.ravel())
    dark_areas = np.bincount(stained[dye > _NUCLEAR], minlength=len(areas))
    # Small objects must be dark to count; a pale one counts when it is as large as a red cell.
    kept = (dark_areas > _SMALLEST_LOBE * _RED_CELL_AREA) | (areas > _RED_CELL_AREA)
    kept[0] = False
    regions, _ = ndimage.label(_closed(kept[stained], RED_CELL / 6))  # joins the lobes of a nucleus
    edge = ~ndimage.binary_erosion(piece.lit) & (dye > _PALE)
    nuclei = []
    for label, box in enumerate(ndimage.find_objects(regions), start=1):
        for pixels in _touching_cells(regions[box] == label):
            pixels += [side.start for side in box]
            own = tuple(pixels.T)
            # At half its height, an object has its true size however dark it is.
            area = (dye[own] > max(_PALE, min(dye[own].max() / 2, 2 * _NUCLEAR))).sum() / _RED_CELL_AREA
            is_faint = bool(np.quantile(density.warm[own], 0.9) < _DEEPER * red_cells.warm)
            if area > (_LARGEST_RED_CELL if is_faint else _SMALLEST):
                row, column = (pixels.mean(0) + 0.5).tolist()
                nuclei.append(Nucleus(row, column, bool(edge[own].any()), is_faint))
    return nuclei


def _ring_fits(picture: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """For each radius, the mean fourth power of how much of a ring is outlined around each pixel."""
    density = density_of(picture, max(picture.shape) // 2)
    red_cells = red_cells_in(density) or RedCells()
    dyes, nuclear = density.warm / red_cells.warm, nuclear_dye(density, red_cells)
    outlines = np.gradient(ndimage.gaussian_filter(dyes.clip(0.15, 0.5), 1)) * ndimage.minimum_filter(lit, 7)
    nuclei = ndimage.uniform_filter(nuclear, 5) > _NUCLEAR
    clearance = ndimage.distance_transform_edt(~nuclei) if nuclei.any() else np.inf
    shape = [fft.next_fast_len(side + int(_RADII[-1])) for side in dyes.shape]
    down, across = fft.fftfreq(shape[0]).astype(np.float32)[:, None], fft.rfftfreq(shape[1]).astype(np.float32)
    frequency = np.hypot(down, across) + 1e-9
    inwards = -1j * (down * fft.rfft2(outlines[0], shape) + across * fft.rfft2(outlines[1], shape))
    fits = []
    for radius in _RADII.tolist():
        # The Fourier transform of a soft ring of unit vectors, whose thickness grows with its radius.
        turns = 2 * np.pi * radius * frequency
        ring = radius * special.j1(turns) * np.exp(-0.5 * (0.05 * turns) ** 2) / frequency
        outlined = fft.irfft2(inwards * ring, shape)[: len(dyes), : dyes.shape[1]].clip(0)
        # White cells are round too, but hold a nucleus.
        fits.append(np.square(np.square(outlined * (clearance > 0.6 * radius))).mean())
    return np.array(fits)


def _closed(mask: np.ndarray, radius: float) -> np.ndarray:
    if not mask.any():
        return mask
    grown = ndimage.distance_transform_edt(~mask) <= radius
    return ndimage.binary_fill_holes(mask | (ndimage.distance_transform_edt(grown) > radius))


def _touching_cells(region: np.ndarray) -> list[np.ndarray]:
    """The pixels of each cell. A region is cut only at a neck between two bodies too far apart to be lobes."""
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    pixels = np.argwhere(region)
    centres: list[np.ndarray] = []
    peaks = np.argwhere((depth == ndimage.maximum_filter(depth, RED_CELL // 2)) & (depth > 0.3 * RED_CELL))
    for peak in sorted(peaks, key=lambda peak: -depth[tuple(peak)]):
        bodies, _ = ndimage.label(depth > 0.75 * depth[tuple(peak)])
        if all(
            bodies[tuple(peak)] != bodies[tuple(centre)] and np.hypot(*(peak - centre)) > 1.2 * RED_CELL
            for centre in centres
        ):
            centres.append(peak)
    if len(centres) < 2:
        return [pixels]
    nearest = np.argmin([np.hypot(*(pixels - centre).T) - depth[tuple(centre)] for centre in centres], 0)
    return [pixels[nearest == index] for index in np.unique(nearest)]
