"""From an anomaly map to a mask and a list of findings."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

# A finding is outlined at this share of its own peak, as is usual for PET.
OUTLINE = 0.5


@dataclass(frozen=True)
class Finding:
    """One connected region. `position` and `volume_ml` are None where the image has no geometry."""

    peak: float
    index: tuple[int, ...]  # of the peak, in the map
    pixels: int
    position: tuple[float, ...] | None  # of the centre, in mm: right, anterior, superior
    volume_ml: float | None


def lesion_mask(anomaly: np.ndarray, threshold: float) -> np.ndarray:
    """Regions whose peak passes `threshold`, each grown to its outline."""
    mask = np.zeros(anomaly.shape, bool)
    if anomaly.max() <= threshold:
        return mask
    regions, _ = ndimage.label(anomaly > OUTLINE * threshold)
    for label, box in enumerate(ndimage.find_objects(regions), start=1):
        values = np.where(regions[box] == label, anomaly[box], 0)
        if values.max() > threshold:
            parts, _ = ndimage.label(values > min(threshold, OUTLINE * values.max()))
            mask[box] |= np.isin(parts, parts[values > threshold])
    return mask


def list_findings(anomaly: np.ndarray, mask: np.ndarray, affine: np.ndarray | None) -> list[Finding]:
    """The mask's regions, the highest peak first."""
    regions, _ = ndimage.label(mask)
    findings = []
    for label, box in enumerate(ndimage.find_objects(regions), start=1):
        indices = np.argwhere(regions[box] == label) + [side.start for side in box]
        values = anomaly[tuple(indices.T)]
        position = volume = None
        if affine is not None:
            position = tuple((affine[:3] @ [*indices.mean(0), 1]).tolist())
            volume = float(len(indices) * abs(np.linalg.det(affine[:3, :3])) / 1000)
        peak = tuple(indices[values.argmax()].tolist())
        findings.append(Finding(float(values.max()), peak, len(indices), position, volume))
    return sorted(findings, key=lambda finding: -finding.peak)
