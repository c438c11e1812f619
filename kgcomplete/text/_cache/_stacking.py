"""One array of many entities' features, which is a mapped file where it is large."""

import math
import mmap
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ._store import explain_disk_errors

_MAX_BYTES_IN_MEMORY = 2**26


def stack_rows(
    n_rows: int, first: np.ndarray, rows: Iterable[tuple[int, np.ndarray]], directory: Path
) -> np.ndarray:
    """Return the ``rows``, each at its position. All have the shape and type of ``first``.

    The file has no name, so the system deletes it with the last array that uses it.
    """
    shape = (n_rows, *first.shape)
    if math.prod(shape) * first.itemsize <= _MAX_BYTES_IN_MEMORY:
        stacked = np.empty(shape, first.dtype)
        for position, row in rows:
            stacked[position] = row
        return stacked
    # Writing through the map would kill the process on a full disk, where a write raises.
    with tempfile.TemporaryFile(
        buffering=0, dir=directory if os.access(directory, os.W_OK) else None
    ) as file:
        for position, row in rows:
            with explain_disk_errors(directory):
                file.seek(position * first.nbytes)
                if file.write(row.tobytes()) != first.nbytes:
                    raise OSError("a write was cut short")
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(mapped, first.dtype).reshape(shape)
