"""Which stored value is white. A file says so, or the fit has fixed it; it is never guessed from one picture."""

from collections.abc import Sequence

import numpy as np
from monai.data import MetaTensor

from monai_ood.errors import InputError

_WHITES = tuple(2.0**bits - 1 for bits in (8, 10, 12, 14, 16))
_SHARES = 1.5  # values up to this are shares of white
_SAMPLES = 50_000


def brightest(image: MetaTensor) -> float:
    """But for a few hot pixels."""
    values = image.as_tensor().flatten()
    return float(np.quantile(values[:: 1 + len(values) // _SAMPLES].numpy(), 0.995))


def white_above(value: float) -> float:
    return next((white for white in _WHITES if value <= white), _WHITES[-1])


def is_deep(image: MetaTensor) -> bool:
    """Whether it holds neither 8 bits nor shares of white."""
    if image.meta["white"]:
        return image.meta["white"] > 255
    return bool(image.meta.get("sixteen_bits")) or image.as_tensor().min().item() < -0.5 or brightest(image) > 255


def common_white(deep: Sequence[MetaTensor]) -> float | None:
    """Of a training set's deep pictures; None for physical values, which have no white."""
    unstated = [brightest(image) for image in deep if image.meta.get("sixteen_bits") and not image.meta["white"]]
    stated = [image.meta["white"] for image in deep if image.meta["white"]]
    return white_above(max(unstated)) if unstated else max(stated, default=None)


def white_of_picture(image: MetaTensor, fitted: float | None) -> float:
    """`fitted` is the white of the training set's deep pictures, if it had any."""
    if image.meta["white"]:
        return image.meta["white"]
    high = brightest(image)
    if image.meta.get("sixteen_bits"):
        if fitted and high <= fitted:
            return fitted
        if high > _WHITES[-2]:
            return _WHITES[-1]
        usual = f"{round(np.log2(fitted or 255))}-bit pictures"
        raise InputError(
            f"its bit depth is ambiguous: it is stored in 16 bits, its values reach {high:,.0f}, and the model was "
            f"fitted on {usual}. Give the camera's depth in a CSV column `bits`, or save it in 8 bits"
        )
    if not is_deep(image) and high <= _SHARES:
        return 1.0
    if not fitted and is_deep(image):
        low = image.as_tensor().min().item()
        raise InputError(
            f"its scale is ambiguous: its values run from {low:,.4g} to {high:,.4g}, and the model was fitted on 8-bit "
            "pictures. Scale it to 0…1 or 0…255, or give its depth in a CSV column `bits`"
        )
    return fitted or 255.0
