"""Which bundle suits some cases, from their headers alone."""

from collections import Counter
from collections.abc import Mapping, Sequence

_OF_BRAINS = {"T1w", "T2w", "FLAIR", "PDw"}
_HEAD_MM = (110, 340)  # the sides of a head scan
_SMALLEST_MEDICAL = 48  # pixels


def suggest_bundle(details: Sequence[Mapping[str, str]], signals: bool) -> str | None:
    """`details` holds what `describe` gives for each case. The advice is for most of them."""
    if not details:
        return None
    return "Suggested bundle: " + ("eeg" if signals else Counter(map(_advice, details)).most_common(1)[0][0])


def _advice(details: Mapping[str, str]) -> str:
    shape, spacing = ([float(side) for side in details.get(key, "").split("x") if side] for key in ("shape", "spacing"))
    modality, of_brains = details.get("modality", "MR"), details.get("sequence") in _OF_BRAINS
    if len(shape) < 3 or min(shape) == 1:
        if modality == "MR" and of_brains:
            return "brain_mri_2d for a brain, otherwise medical_image"
        small = max(shape, default=_SMALLEST_MEDICAL) < _SMALLEST_MEDICAL
        return "natural_image" if small else "medical_image (blood_cell for blood smears, brain_mri_2d for brain MRI)"
    head_sized = all(_HEAD_MM[0] <= count * step <= _HEAD_MM[1] for count, step in zip(shape, spacing, strict=False))
    if modality != "MR" or details.get("sequence") in ("CT", "PT") or not head_sized:
        return "volume"
    return "brain_mri_3d for a brain, otherwise volume" if of_brains else "volume (brain_mri_3d for brain MRI)"
