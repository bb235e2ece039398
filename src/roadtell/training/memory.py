"""Lets training on a CPU use its memory again."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # the numbers of these settings in malloc.h
_DEFAULTS = {_TRIM_THRESHOLD: 128 * 1024, _MMAP_MAX: 65536}


@contextmanager
def memory_kept() -> Iterator[None]:
    """glibc returns each large tensor to the system, and faulting it in anew is slow."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    libc.mallopt(_MMAP_MAX, 0)
    try:
        yield
    finally:
        for setting, value in _DEFAULTS.items():
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
