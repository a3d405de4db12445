"""Finding out which arguments one of MONAI's transforms or networks was made with, so that it can be saved as data."""

import inspect
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from monai_ood.errors import InputError

# Arguments that MONAI keeps under another name, or in another form.
_KEPT_AS: dict[str, Callable[[Any], Any]] = {
    "spatial_dims": lambda owner: owner.dimensions,
    "in_shape": lambda owner: [owner.in_channels, *owner.in_shape],
    "roi_start": lambda owner: [side.start for side in owner.slices],
    "roi_end": lambda owner: [side.stop for side in owner.slices],
}


def is_monais(value: object) -> bool:
    return type(value).__module__.startswith("monai.") and not isinstance(value, Enum | torch.Tensor)


def recovered_arguments(made: Any) -> dict[str, Any]:
    """Those that differ from the defaults. They are tried: an error is better than a model that reads differently."""
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(type(made)).parameters.items():
        default = _plain(parameter.default)
        value = next((_plain(kept) for owner in _with_helpers(made) for kept in _kept(owner, name)), default)
        repeats_default = isinstance(value, list) and value and value == [default] * len(value)  # once for each key
        if value != default and not repeats_default:
            arguments |= value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
    try:
        json.dumps(arguments)  # a function of the user's is no data
        with torch.random.fork_rng([]):
            alike = _plain(type(made)(**arguments)) == _plain(made)
    except TypeError, ValueError, LookupError, AttributeError:
        alike = False
    if not alike:
        raise InputError(f"MONAI's {type(made).__name__} cannot be saved as data with the arguments that it was given")
    return arguments


def _kept(owner: Any, name: str) -> Iterator[Any]:
    for getter in (_KEPT_AS.get(name), attrgetter(name)):
        with suppress(AttributeError, TypeError):
            yield getter(owner)  # type: ignore[misc]


def _with_helpers(made: Any) -> Iterator[Any]:
    """A dictionary transform keeps its arguments in the array transform that it wraps."""
    yield made
    for value in vars(made).values():
        if is_monais(value):
            yield from _with_helpers(value)


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic | torch.Tensor):
        return _plain(value.tolist())
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, torch.nn.Module):
        return repr(value)
    if is_monais(value):
        return {key: _plain(item) for key, item in vars(value).items() if key not in ("R", "_tracing")}
    return value
