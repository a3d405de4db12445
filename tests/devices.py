"""Whether a device gives the CPU's answers."""

import tempfile

import numpy as np

import monai_ood

TOLERANCE = 1e-3  # of the normal scores' spread, as between interfaces


def disagreement(train, test, bundle, device, steps=300, overrides=None):
    """Of one model, fitted on the device, between its results there and on the CPU."""
    with tempfile.TemporaryDirectory() as model:
        there = monai_ood.fit(train, bundle, out=model, steps=steps, device=device, overrides=overrides)
        both = (detector.score_all(test) for detector in (there, monai_ood.Detector.load(model, "cpu")))
        pairs = [(a, b) for a, b in zip(*both, strict=True) if not (a.failed and b.failed)]
    scores = np.array([(a.score, b.score) for a, b in pairs], float)
    maps = [np.abs(np.subtract(a.map, b.map)).max() for a, b in pairs]
    return np.abs(np.diff(scores)).max() / there.calibration.normal().std().item(), float(np.max(maps))
