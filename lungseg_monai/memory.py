"""The C library's allocator, for processes of our own that go through many large arrays."""

import ctypes
import platform

_MOST_MAPPINGS, _TRIM_THRESHOLD = -4, -1  # M_MMAP_MAX and M_TRIM_THRESHOLD, from malloc.h


def keep_freed_memory(megabytes: int) -> None:
    """glibc hands each large freed array back to the kernel, and the next would fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MOST_MAPPINGS, 0)
        libc.mallopt(_TRIM_THRESHOLD, megabytes * 10**6)
