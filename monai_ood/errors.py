"""The errors that a user can put right. Front ends print them as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, a model or a setting cannot be used; the message names it and the cause."""


class BlankImageError(InputError):
    """Every value is the same: nothing to learn from, and never normal."""


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put `name` in front of an error that was raised by code that does not know it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
