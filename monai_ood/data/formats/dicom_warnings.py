"""pydicom warns of every harmless breach of the standard, and quotes the value, which may be a name."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock, _filters, _readers = threading.Lock(), ExitStack(), 0


@contextmanager
def quietly() -> Iterator[None]:
    """All threads share the filters, so the first reader sets them and the last puts them back."""
    global _readers
    with _lock:
        if not _readers:
            _filters.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="pydicom")
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            if not _readers:
                _filters.close()
