"""The directory in which one fit keeps its progress."""

import pickle
import shutil
import time
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..io import atomic_write

_SECONDS_BETWEEN_SAVES = 60
_MAX_TIME_FRACTION = 0.05
# Nothing else is unpickled, so a file in a shared directory cannot run code.
_ARRAY_PARTS: list[Any] = [
    np.ndarray,
    np.dtype,
    np.zeros(1).__reduce__()[0],
    np.float64().__reduce__()[0],
    *{type(np.dtype(code)) for code in "?bhilqefd"},
]


class Checkpoint:
    """Named states of builtins, arrays and tensors. Whatever is damaged reads as absent."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.suffix = ""
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    @property
    def is_due(self) -> bool:
        """Whether enough work has been done since the last save to be worth another."""
        return time.monotonic() >= self._next_save

    def load(self, name: str) -> Any:
        """Return a saved state, or None."""
        path = self._get_path(name)
        if not path.exists():
            return None
        try:
            with zipfile.ZipFile(path) as archive:  # torch writes checksums but does not read them
                if archive.testzip() is not None:
                    raise zipfile.BadZipFile("a checksum is wrong")
            with torch.serialization.safe_globals(_ARRAY_PARTS):
                return torch.load(path, map_location="cpu", weights_only=True)
        except zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, ValueError, OSError:
            warnings.warn(f"{path} is damaged, so that part of the fit starts again.", stacklevel=2)
            return None

    def save(self, name: str, state: Any) -> None:
        """Replace a state, or leave the last one whole."""
        start = time.monotonic()
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            for temporary_path in self.directory.glob(".*.part"):  # of a killed process
                temporary_path.unlink(missing_ok=True)
            with atomic_write(self._get_path(name)) as file:
                torch.save(state, file)
        except (OSError, RuntimeError) as error:  # torch reports a failed write as the latter
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            raise OSError(
                f"Cannot save a checkpoint in {self.directory.parent}: {cause}. If the disk is "
                "full or read-only, free some space or choose another directory. The last "
                "checkpoint is kept, and the same fit resumes from it."
            ) from error
        now = time.monotonic()
        self._next_save = now + max(_SECONDS_BETWEEN_SAVES, (now - start) / _MAX_TIME_FRACTION)

    def _get_path(self, name: str) -> Path:
        return self.directory / f"{name}{self.suffix}.pt"

    def remove(self) -> None:
        """Delete this fit's files."""
        shutil.rmtree(self.directory, ignore_errors=True)
