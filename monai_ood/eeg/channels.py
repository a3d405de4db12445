"""Finding a model's channels in a recording."""

import re
from collections.abc import Sequence

from monai_ood.errors import InputError
from monai_ood.support.console import count

# Exporters spell one electrode "C3", "C3.." or "EEG C3-REF".
_DECORATION = re.compile(r"^eeg[ _]+|[-_ ]ref$|\.+$")
_NAMES_SHOWN = 12


def channel_rows(wanted: Sequence[str] | None, needed: int, names: Sequence[str] | None, present: int) -> list[int]:
    """The recording's row for each of the model's channels: by name where both have names, or else by position."""
    if not (wanted and names):
        if present != needed:
            listed = f" ({_listed(wanted)})" if wanted else ""
            raise InputError(f"it has {count(present, 'channel')}, and this model takes {needed}{listed}")
        return list(range(needed))
    keys, wanted_keys = [*map(_key, names)], [*map(_key, wanted)]
    if keys == wanted_keys:
        return list(range(needed))
    if missing := [name for name in wanted if _key(name) not in keys]:
        raise InputError(
            f"it lacks {count(len(missing), 'channel')} of this model: {_listed(missing)}. It has {_listed(names)}"
        )
    if unclear := [name for name in wanted if max(keys.count(_key(name)), wanted_keys.count(_key(name))) > 1]:
        raise InputError(f"its channels cannot be matched by name: several are called {unclear[0]!r}")
    return [keys.index(key) for key in wanted_keys]


def _key(name: str) -> str:
    return _DECORATION.sub("", name.strip().casefold())


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
