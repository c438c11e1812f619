"""The compilation of loops over arrays."""

from collections.abc import Callable

import numba


def compile_kernel(function: Callable, fastmath: bool = False) -> Callable:
    """Compile a function on its first call, and cache it on disk if a directory is writable."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:
        return numba.njit(function, **options)
