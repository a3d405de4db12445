"""Bringing one volume onto the grid of another."""

import itertools

import numpy as np

from monai_ood.data.formats.common import Decoded, UnreadableError, by

TOLERANCE_IN_VOXELS = 0.25


def reoriented(volume: Decoded, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    """The values on the given grid, if flipping and swapping axes is all that it takes."""
    from nibabel import orientations

    assert volume.affine is not None
    to_target = np.linalg.solve(affine, volume.affine)
    turn = orientations.io_orientation(to_target)
    values = orientations.apply_orientation(np.moveaxis(volume.values, 0, -1), turn)
    if values.shape[:3] != shape:
        return None
    remainder = to_target @ orientations.inv_ornt_aff(turn, volume.values.shape[1:]) - np.eye(4)
    corners = np.array([(*corner, 1) for corner in itertools.product(*((0, length - 1) for length in shape))])
    return np.moveaxis(values, -1, 0) if np.abs(corners @ remainder.T).max() <= TOLERANCE_IN_VOXELS else None


def on_grid_of(first: Decoded, other: Decoded) -> np.ndarray:
    """The values of a further channel on the first one's grid, interpolated where they have to be."""
    shape = first.values.shape[1:]
    if other.sampling_rate != first.sampling_rate:
        raise UnreadableError("its sampling rate differs from the first channel's")
    if first.affine is None or other.affine is None:
        if other.values.shape[1:] != shape:
            raise UnreadableError(f"its shape {by(other.values.shape[1:])} is not the first channel's, {by(shape)}")
        return other.values
    values = reoriented(other, first.affine, shape)
    return _resampled(other.values, np.linalg.solve(other.affine, first.affine), shape) if values is None else values


def _resampled(values: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    from scipy.ndimage import affine_transform

    covered = affine_transform(np.ones(values.shape[1:], np.uint8), to_source, 0, shape, order=0, mode="grid-constant")
    if not covered.any():
        raise UnreadableError("it does not overlap the first channel in space")
    # The background need not be zero, so what the scan does not cover takes its lowest value.
    return np.stack(
        [
            np.where(covered, affine_transform(channel, to_source, 0, shape, order=1, mode="nearest"), channel.min())
            for channel in values
        ]
    )
