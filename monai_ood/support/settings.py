"""Reading values that a command line or YAML hands over as text."""

from typing import Any

from monai_ood.errors import InputError


def flag(value: Any) -> bool:
    """`--overwrite false` arrives as the truthy string "false"."""
    word = str(value).lower()
    if word not in ("true", "false", "1", "0"):
        raise InputError(f"expected true or false, got {value!r}")
    return word in ("true", "1")


def positive(name: str, value: Any, below: float = float("inf")) -> float:
    """YAML reads 1e-3 as a string."""
    try:
        if 0 < float(value) < below:
            return float(value)
    except TypeError, ValueError:
        pass
    limit = "" if below == float("inf") else f" and below {below:g}"
    raise InputError(f"{name} must be a number above 0{limit}, not {value!r}")
