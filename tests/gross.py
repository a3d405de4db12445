"""Plainly abnormal inputs, made from normal ones. Each function takes values shaped (channels, *space)."""

import numpy as np
import torch
from monai.data import MetaTensor
from scipy import ndimage

from monai_ood.data.inputs import Inputs


def _axis(values, random):
    return int(random.integers(1, values.ndim))


def noise(values, random):
    if random.random() < 0.5:
        return random.uniform(values.min(), values.max(), values.shape)
    return random.normal(values.mean(), values.std(), values.shape).clip(values.min(), values.max())


def half_missing(values, random):
    axis = _axis(values, random)
    gone = np.arange(values.shape[axis]) < values.shape[axis] / 2
    return np.moveaxis(np.moveaxis(values, axis, -1) * (gone if random.random() < 0.5 else ~gone), -1, axis)


def parts_swapped(values, random):
    """The halves of a steady signal can change places unseen, so it is cut finer."""
    if values.ndim == 2:
        pieces = np.array_split(values, values.shape[1] // 12, 1)
        return np.concatenate([pieces[place] for place in random.permutation(len(pieces))], 1)
    axis = _axis(values, random)
    return np.roll(values, values.shape[axis] // 2, axis)


def stripes(values, random):
    axis = _axis(values, random)
    period = max(2, round(values.shape[axis] / random.uniform(6, 32))) if values.ndim > 2 else random.integers(4, 30)
    bright = np.arange(values.shape[axis]) % period < period / 2
    striped = np.where(bright, values.max(), values.min()) / 2 + np.moveaxis(values, axis, -1) / 2
    return np.moveaxis(striped, -1, axis)


def inverted(values, random):
    """The polarity of a signal is a convention, so there it is the spectrum that is turned over."""
    if values.ndim == 2:
        return (values - values.mean()) * (-1) ** np.arange(values.shape[1])
    return values.max() + values.min() - values


def other_modality(values, random):
    """A heartbeat for a signal; otherwise scattered blobs, as in fluorescence microscopy."""
    seeds = random.random(values.shape[1:]) < 25 / values[0].size
    if values.ndim == 2:
        seeds = np.arange(values.shape[1]) % random.integers(90, 170) == 0
    blobs = ndimage.gaussian_filter(seeds.astype(float), 2 if values.ndim == 2 else min(seeds.shape) / 30)
    tints = random.uniform(0.4, 1, len(values)).reshape(-1, *[1] * seeds.ndim)
    return values.min() + np.ptp(values) * (tints * blobs / blobs.max() + 0.03 * random.random(values.shape))


KINDS = (noise, half_missing, parts_swapped, stripes, inverted, other_modality)


def spoiled(detector, normal, kind, count=20):
    images = [detector.preprocessing.read(case) for case in Inputs(normal, None, "test").cases(detector.preprocessing)]
    random = np.random.default_rng(0)
    for number in range(count):
        image = images[number * max(1, len(images) // count) % len(images)]
        yield MetaTensor(torch.from_numpy(kind(image.numpy(), random).astype(np.float32)), meta=image.meta.copy())


def shares_flagged(detector, normal, count=20, kinds=KINDS):
    results = {kind.__name__: detector.score_all(list(spoiled(detector, normal, kind, count))) for kind in kinds}
    return {name: np.mean([bool(result.is_ood) for result in own]) for name, own in results.items()}
