"""The evidence that a scanner has spoiled a scan, whatever it shows."""

from functools import partial

from monai_ood.scores.evidence import Evidence
from monai_ood.scores.ranges import OffPattern, OutOfRange

RARELY = 0.03  # the weight of a fault that is overwhelming whenever it is visible
_STRIPES = "Stripes lie over it, from a spike in the raw signal."
_BAND = "A narrow band is much noisier than its surroundings, as with a zipper artefact."


def acquisition(weight: float) -> list[Evidence]:
    """The tolerances of blur are what one linear interpolation costs, as in any reformatting."""
    kind = partial(OutOfRange, weight=weight)
    return [
        kind("spike", resolution=0.05, reason="noise", says=_STRIPES),
        kind("echo", resolution=0.002, reason="ghosting"),
        kind("line_scatter", resolution=0.001, reason="motion"),
        kind("line_steps", resolution=0.02, reason="motion"),
        kind("noisy_planes", resolution=0.03, reason="noise", says=_BAND),
        kind("snr", low=True, log=True, resolution=0.05, reason="noise"),
        kind("air_noise", resolution=0.004, reason="noise"),
        kind("fine_detail", low=True, resolution=0.1, tolerance=1.5, reason="blur"),
        kind("sharpness", low=True, log=True, resolution=0.02, tolerance=0.25, reason="blur"),
    ]


def brightness(ramp_weight: float) -> list[Evidence]:
    """Against the atlas."""
    return [
        OffPattern(["contrast"], 0.007, weight=RARELY, reason="contrast"),
        OffPattern(["ramp"], 0.005, weight=ramp_weight, reason="uneven brightness"),
        OffPattern(["ramp", "shading"], 0.005, weight=0.05, reason="uneven brightness"),
    ]
