"""Reading values that a command line or YAML hands over as text."""

import os
from typing import Any

import torch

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
    except (TypeError, ValueError):
        pass
    limit = "" if below == float("inf") else f" and below {below:g}"
    raise InputError(f"{name} must be a number above 0{limit}, not {value!r}")


def pick_device(name: str | torch.device = "auto") -> torch.device:
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        place = os.environ.get("LOCAL_RANK", torch.cuda.current_device())  # torchrun numbers its processes
        return torch.device("cuda", int(place) % torch.cuda.device_count())
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name!r} is not available here: {str(error).splitlines()[0]}") from error
