"""The broad kind of a DICOM series, as far as it is evident.

Protocols vary between scanners, so the ranges are wide and the space between them is left unnamed.
"""

import re

LOCALISER = re.compile(r"locali[sz]er|scout|survey|3.?pl.*loc", re.IGNORECASE)
# Their timing is that of other sequences, so only their name or image type tells them.
BY_PURPOSE = (
    ("fieldmap", re.compile(r"field.?map|b0.?map|(?<![a-z])fmap", re.IGNORECASE)),
    ("asl", re.compile(r"(?<![a-z])(\d?dp?c|pc|[pc])?asl(?![a-z])|spin.?label", re.IGNORECASE)),
    ("adc", re.compile(r"(?<![a-z])[de]?adc(?![a-z])|apparent.diffusion", re.IGNORECASE)),
    ("dwi", re.compile(r"DIFFUSION")),
    ("angio", re.compile(r"(?<![a-z])(tof|mra)(?![a-z])|angio", re.IGNORECASE)),
    ("perfusion", re.compile(r"PERFUSION")),
)
BY_DESCRIPTION = (
    ("T1w", re.compile(r"(?<![a-z])t1(?!\d)|mp.?rage", re.IGNORECASE)),
    ("FLAIR", re.compile(r"flair|dark.?fluid", re.IGNORECASE)),
    ("T2starw", re.compile(r"t2.?(\*|star)|(?<![a-z])(swi|bold)(?![a-z])", re.IGNORECASE)),
    ("T2w", re.compile(r"(?<![a-z])t2(?!\d)", re.IGNORECASE)),
    ("dwi", re.compile(r"(?<![a-z])(dwi|dti)|diffusion", re.IGNORECASE)),
)


def sequence_of(
    modality: str,
    description: str,
    image_type: str,
    in_colour: bool,
    technique: str,
    repetition: float | None,
    echo: float | None,
    inversion: float | None,
) -> str:
    """A BIDS-like name such as `T1w`, `localiser`, `screenshot`, the modality outside MRI, or an empty string."""
    if "SCREEN" in image_type or (in_colour and modality in ("MR", "CT")):
        return "screenshot"
    if "LOCALIZER" in image_type or LOCALISER.search(description):
        return "localiser"
    if modality != "MR":
        return {"DX": "CR", "OT": "", "SC": ""}.get(modality, modality)
    if purpose := next((name for name, pattern in BY_PURPOSE if pattern.search(f"{description} {image_type}")), ""):
        return purpose
    if {"P", "PHASE"} & {*image_type.split()}:
        return "phase"
    described = next((name for name, pattern in BY_DESCRIPTION if pattern.search(description)), "")
    if not repetition or not echo:
        return described
    return _by_timing(technique.split(), repetition, echo, inversion, described)


def _by_timing(technique: list[str], repetition: float, echo: float, inversion: float | None, described: str) -> str:
    gradient_echo = "GR" in technique or "GRADIENT" in technique
    if echo >= 50 and not gradient_echo:
        if "EP" in technique or described == "dwi":  # not every maker marks diffusion scans as echo-planar
            return "dwi"
        if described == "FLAIR" or (inversion or 0) >= 1400:  # nor writes the inversion time
            return "FLAIR"
        return "" if "IR" in technique and not inversion else "T2w"
    if "EP" in technique or (gradient_echo and echo >= 15):
        return "T2starw"
    if echo <= 30 and (repetition <= (3000 if gradient_echo else 1000) or "IR" in technique or (inversion or 0) >= 300):
        return "T1w"
    if echo <= 40 and repetition >= 1500 and described != "T1w" and ("SE" in technique or "SPIN" in technique):
        return "PDw"
    return described
