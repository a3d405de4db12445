"""The parts of a model as plain data, and back again."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from pydoc import locate
from typing import Any

from torch import Tensor

from monai_ood.errors import InputError

_OWN_CLASS = re.compile(r"monai_ood(\.[a-z]\w*)+\.[A-Z]\w*")


class Part:
    """Something that a saved model holds.

    As in scikit-learn, each constructor argument is kept in an attribute of the same name. Arguments are numbers,
    text, lists, dictionaries or other parts. Whatever else is learned from data goes into `state`.
    """

    @cached_property
    def state(self) -> dict[str, Tensor]:
        return {}


def arguments_of(part: object) -> dict[str, Any]:
    names = list(inspect.signature(type(part)).parameters)
    if missing := [name for name in names if not hasattr(part, name)]:
        raise InputError(f"{type(part).__name__} cannot be saved: it must keep {', '.join(missing)} as attributes")
    return {name: getattr(part, name) for name in names}


def rebuilt(network: Any, **from_data: Any) -> Any:
    """Another network like this one, with new weights, and with those of `from_data` that it takes as arguments."""
    return type(network)(**{name: from_data.get(name, value) for name, value in arguments_of(network).items()})


def describe(value: Any) -> Any:
    """A part in MONAI's config syntax. Defaults are spelled out, so that a later release cannot change them."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {key: describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if inspect.isroutine(value):
        return f"{value.__module__}.{value.__qualname__}"
    return {"_target_": _public_name(type(value)), **describe(arguments_of(value))}


def build(description: Any, trust_code: bool = False) -> Any:
    """The inverse of `describe`. Nothing is evaluated, and only this package's parts are made unless `trust_code`."""
    if isinstance(description, list):
        return [build(item, trust_code) for item in description]
    if not isinstance(description, dict):
        return description
    arguments = {key: build(item, trust_code) for key, item in description.items() if key != "_target_"}
    return _find_class(description["_target_"], trust_code)(**arguments) if "_target_" in description else arguments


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


def _find_class(name: str, trust_code: bool) -> type:
    if not (trust_code or _OWN_CLASS.fullmatch(name)):
        raise InputError(
            f"it names {name}, which is not part of monai_ood; if you trust that code, load it with "
            "trust_code=True (--trust-code)"
        )
    found = locate(name)
    if not isinstance(found, type) or not (trust_code or issubclass(found, Part)):
        raise InputError(f"it names {name}, which is not a model part that this installation has")
    return found
