"""The parts of a model as plain data, and back again."""

import inspect
import pkgutil
import re
import sys
from annotationlib import Format
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pydoc import locate
from typing import Any

from torch import Tensor, nn

from monai_ood.errors import InputError
from monai_ood.support.monai_objects import is_monais, recovered_arguments

# Where this package's parts may lie. A recipe gives only a part's name, so that it can move among these.
_HOMES = ("transforms", "networks", "scores", "data.identity", "model", "cells", "eeg", "baselines")
_MONAI_TRANSFORM = re.compile(r"monai\.transforms\.(spatial|croppad|intensity)\.(array|dictionary)\.[A-Z]\w*")


class Part:
    """Something that a saved model holds.

    As in scikit-learn, each constructor argument is kept in an attribute of the same name. Arguments are numbers,
    text, lists, dictionaries or other parts. Whatever else is learned from data goes into `state`.
    """

    @cached_property
    def state(self) -> dict[str, Tensor]:
        return {}


def arguments_of(part: object) -> dict[str, Any]:
    if is_monais(part):
        return recovered_arguments(part)
    names = list(inspect.signature(type(part), annotation_format=Format.FORWARDREF).parameters)
    if missing := [name for name in names if not hasattr(part, name)]:
        raise InputError(f"{type(part).__name__} cannot be saved: it must keep {', '.join(missing)} as attributes")
    return {name: getattr(part, name) for name in names}


def rebuilt(network: Any, **from_data: Any) -> Any:
    """Another network like this one, with new weights, and with those of `from_data` that it takes as arguments."""
    if hasattr(network, "rebuilt"):
        return network.rebuilt(**from_data)
    return type(network)(**{name: from_data.get(name, value) for name, value in arguments_of(network).items()})


def is_trainable(network: nn.Module) -> bool:
    return any(parameter.requires_grad for parameter in network.parameters())


def is_saveable_transform(kind: type) -> bool:
    """One of MONAI's that only computes on an image: it opens no file and calls no function of the user's."""
    return bool(_MONAI_TRANSFORM.fullmatch(f"{kind.__module__}.{kind.__name__}"))


def describe(value: Any, as_config: bool = False) -> Any:
    """A part as its name and its arguments. Defaults are spelled out, so that a later release cannot change them.

    This package's parts go by their bare names, and anything else by its path. `as_config` gives MONAI's syntax.
    """
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {key: describe(item, as_config) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, as_config) for item in value]
    if inspect.isroutine(value):
        return f"{value.__module__}.{value.__qualname__}"
    kind = type(value)
    own = isinstance(value, Part) and kind.__module__.startswith("monai_ood.") and not as_config
    name = {"part": kind.__name__} if own else {"_target_": _public_name(kind)}
    return name | describe(arguments_of(value), as_config)


def build(description: Any, trust_code: bool = False) -> Any:
    """The inverse of `describe`. Nothing is evaluated, and only this package's parts are made unless `trust_code`."""
    if isinstance(description, list):
        return [build(item, trust_code) for item in description]
    if not isinstance(description, dict):
        return description
    arguments = {key: build(item, trust_code) for key, item in description.items() if key not in ("part", "_target_")}
    if "part" in description:
        return _own_part(description["part"])(**arguments)
    return _other_class(description["_target_"], trust_code)(**arguments) if "_target_" in description else arguments


def nested_parts(value: Any, path: str = "") -> Iterator[tuple[str, Part]]:
    """Every part in `value`, with a path that says where it is."""
    if isinstance(value, Part):
        yield path, value
        value = arguments_of(value)
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from nested_parts(item, f"{path}/{key}")


def states_of(parts: Any) -> dict[str, Tensor]:
    """Everything that the parts have learned, each tensor named by where it belongs."""
    return {f"{path}:{name}": value for path, part in nested_parts(parts) for name, value in part.state.items()}


def set_states(parts: Any, states: Mapping[str, Tensor]) -> None:
    by_path = dict(nested_parts(parts))
    for key, value in states.items():
        path, _, name = key.partition(":")
        by_path[path].state[name] = value


def _public_name(kind: type) -> str:
    package = kind.__module__.rpartition(".")[0]
    exported = package.startswith("monai_ood.") and getattr(sys.modules[package], kind.__name__, None) is kind
    return f"{package if exported else kind.__module__}.{kind.__name__}"


def _own_part(name: str) -> type:
    for module in _modules():
        found = getattr(import_module(module), name, None)
        if isinstance(found, type) and issubclass(found, Part):
            return found
    raise InputError(f"it names {name}, which is not a model part that this installation has")


def _modules() -> Iterator[str]:
    """A package exports its parts; the comparison methods keep theirs in modules of their own."""
    yield from (f"monai_ood.{home}" for home in _HOMES)
    for home in _HOMES:
        package = import_module(f"monai_ood.{home}")
        yield from (
            found.name for found in pkgutil.iter_modules(getattr(package, "__path__", []), f"monai_ood.{home}.")
        )


def _other_class(name: str, trust_code: bool) -> type:
    if not (trust_code or _MONAI_TRANSFORM.fullmatch(name)):
        raise InputError(
            f"it names {name}, which is not part of monai_ood; if you trust that code, load it with "
            "trust_code=True (--trust-code)"
        )
    found = locate(name)
    if not isinstance(found, type) or not (trust_code or is_saveable_transform(found)):
        raise InputError(f"it names {name}, which is not a class that this installation has")
    return found
