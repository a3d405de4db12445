"""Letting the C library keep freed memory for the next batch."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # the numbers of these settings in malloc.h


@cache
def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting it in again takes up to a third of a step.

    From here on the process keeps up to 512 MB that it has freed, in pieces of up to 32 MB. So this is only for a
    process that is ours: the command, and a bundle run by `python -m monai.bundle`.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**29)
