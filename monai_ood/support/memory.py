"""Spending less time on managing memory."""

import atexit
import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # the numbers of these settings in malloc.h


@cache
def tune_own_process() -> None:
    """Only for a process that is ours: the command, and a bundle run by `python -m monai.bundle`.

    glibc hands each large tensor back to the system, and faulting it in again takes up to a third of a step. From here
    on the process keeps up to 512 MB that it has freed, in pieces of up to 32 MB.
    """
    atexit.register(_spare_the_last_collection)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**29)


def _spare_the_last_collection() -> None:
    """Python would spend a second on garbage that the system is about to take back."""
    if not {"triton", "onnx"} & sys.modules.keys():  # these print a page about leaks unless they are collected
        gc.freeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """For importing torch and MONAI, a quarter of which is otherwise spent on looking for garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
