"""Finding a model's channels in a recording."""

import re
from collections.abc import Sequence

from monai_ood.errors import InputError
from monai_ood.support.console import count

# Exporters spell one electrode "C3", "C3.." or "EEG C3-REF".
_DECORATION = re.compile(r"^eeg[ _]+|[-_ ]ref$|\.+$")
_RENAMED = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # from the 10-20 system to the 10-10 system
_NO_SIGNAL = re.compile(
    r"[-.]+\d*|(status|trig(ger)?s?|trg|sti(m|mulus)?|mark(er)?s?|mk|events?|sync|photic|annotations?)"
    r"([ _-]*(\d+|marker|channel|id|code))*"
)
_NAMES_SHOWN = 12


def without_triggers(names: Sequence[str]) -> list[str]:
    """Triggers, markers and the dummies that part a montage's groups measure nothing."""
    return [name for name in names if not _NO_SIGNAL.fullmatch(_spelling(name))] or list(names)


def channel_rows(wanted: Sequence[str] | None, needed: int, names: Sequence[str] | None, present: int) -> list[int]:
    """The recording's row for each of the model's channels: by name where both have names, or else by position."""
    if not (wanted and names):
        if present == needed:
            return list(range(needed))
        if names and len(measuring := without_triggers(names)) == needed:
            return [row for row, name in enumerate(names) if name in measuring]
        listed = f" ({_listed(wanted)})" if wanted else ""
        raise InputError(f"it has {count(present, 'channel')}, and this model takes {needed}{listed}")
    keys, wanted_keys = [*map(_spelling, names)], [*map(_spelling, wanted)]
    if not set(keys).issuperset(wanted_keys):
        keys, wanted_keys = [*map(_modern, keys)], [*map(_modern, wanted_keys)]
    if missing := [name for name, key in zip(wanted, wanted_keys, strict=True) if key not in keys]:
        raise InputError(
            f"it lacks {count(len(missing), 'channel')} of this model: {_listed(missing)}. It has {_listed(names)}"
        )
    for name, key in zip(wanted, wanted_keys, strict=True):
        if keys.count(key) != wanted_keys.count(key):
            raise InputError(f"its channels cannot be matched by name: several are called {name!r}")
    # A name that a montage repeats is matched in order.
    rows = {key: iter([row for row, own in enumerate(keys) if own == key]) for key in wanted_keys}
    return [next(rows[key]) for key in wanted_keys]


def _spelling(name: str) -> str:
    return _DECORATION.sub("", name.strip().casefold())


def _modern(key: str) -> str:
    return re.sub(r"\w+", lambda electrode: _RENAMED.get(electrode[0], electrode[0]), key)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
