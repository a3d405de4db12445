"""Ways to spoil a phantom. Its axes point right, forwards and up."""

import numpy as np
from scipy import ndimage


def _positions(head):
    return np.stack(np.meshgrid(*[np.linspace(-1, 1, side) for side in head.shape], indexing="ij"))


def blur(head, axis=2):
    return ndimage.gaussian_filter1d(head, 1.3, axis)


def motion(head, axis=1):
    """The outer lines of k-space on one side are taken after a shift."""
    late = (np.fft.fftfreq(head.shape[axis]) > 0.15).reshape([-1 if a == axis else 1 for a in range(head.ndim)])
    shifted = ndimage.shift(head, 1.5, order=1)
    return np.abs(np.fft.ifftn(np.where(late, np.fft.fftn(shifted), np.fft.fftn(head))))


def ringing(head):
    kept = np.linalg.norm(np.meshgrid(*map(np.fft.fftfreq, head.shape), indexing="ij"), axis=0) < 0.27
    return np.abs(np.fft.ifftn(np.fft.fftn(head) * kept))


def ghost(head):
    return head + 0.15 * np.roll(head, len(head) // 2, 1)


def noise(head):
    return np.abs(head + np.random.default_rng(0).normal(0, 10, head.shape))


def stripes(head):
    return np.abs(head + 15 * np.cos(np.tensordot([20, 31, 12], _positions(head), 1)))


def zipper(head):
    return np.abs(head + (np.arange(len(head)) == len(head) // 3) * np.random.default_rng(0).normal(0, 40, head.shape))


def ramp(head):
    return head * np.exp(0.3 * _positions(head)[0])


def cut(head):
    return head[:, :, : round(0.65 * head.shape[2])]


def other_contrast(head):
    return np.interp(head, [0, 35, 95, 120, 255], [0, 35, 115, 90, 255])


def lying(head):
    return head.swapaxes(1, 2)


def cavity(head):
    return np.where(_distance(head, CHANGE) < 0.22, 0.05 * head, head)


def shifted_midline(head):
    sources = np.indices(head.shape, float)
    sources[0] -= 0.06 * len(head) * np.exp(-0.5 * (_distance(head, (0, 0, 0)) / 0.25) ** 2)
    return ndimage.map_coordinates(head, sources)


def stripped(head):
    """Without what lies beyond the dark shell."""
    radii = np.reshape((0.84, 0.68) if head.ndim == 2 else (0.68, 0.84, 0.62), [-1] + [1] * head.ndim)
    return head * (np.linalg.norm(_positions(head) / radii, axis=0) < 0.82)


CHANGE = (0.33, 0.1, 0.0)


def _distance(head, place):
    return np.linalg.norm(_positions(head) - np.reshape(place, (3, 1, 1, 1)), axis=0)
