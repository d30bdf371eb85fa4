"""Keeps the proxy's memory small on Linux, where glibc holds on to what each thread has freed."""

import ctypes
import platform

_M_ARENA_MAX = -8
_MOST_ARENAS = 2

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """It applies to threads that start later."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, _MOST_ARENAS)


def give_back_what_is_free() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
