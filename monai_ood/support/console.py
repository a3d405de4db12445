"""What the user is told while work goes on."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def say(message: str) -> None:
    tqdm.write(message)


def progress(items: Iterable[Any] | None, title: str, unit: str, **options: Any) -> tqdm:
    """A bar with the time left. It appears only for slow work, and updates rarely when it goes to a log file."""
    return tqdm(items, title, unit=unit, delay=1, mininterval=bar_interval(), maxinterval=60, smoothing=0.05, **options)


def bar_interval() -> float:
    return 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 15


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
