"""The pickle protocol of public classes."""

import json
import zlib
from typing import Any

import numpy as np

from ._migrations import FORMAT_VERSION, migrate_state


def public[Class: type](cls: Class) -> Class:
    """Make pickles name ``kgcomplete.X.allocate``, so that the class's module is free to move.

    Changing ``__module__`` would do that too, but it hides the source from ``inspect``.
    """

    def allocate() -> Any:
        return object.__new__(cls)

    def reduce(self: Any, protocol: Any) -> Any:
        if type(self) is not cls:
            return object.__reduce_ex__(self, protocol)
        return allocate, (), self.__getstate__()

    allocate.__module__, allocate.__qualname__ = "kgcomplete", f"{cls.__name__}.allocate"
    for name, method in {"allocate": staticmethod(allocate), "__reduce_ex__": reduce}.items():
        setattr(cls, name, method)
    return cls


class Saved:
    """Mixin that pickles the result of ``_export_state``: builtins, arrays and public objects."""

    def _export_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def _import_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        state = self._export_state()
        return {
            "format_version": FORMAT_VERSION,
            "checksum": _compute_checksum(state),
            "state": state,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        version, state, name = saved["format_version"], saved["state"], type(self).__name__
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {name} was saved in format {version}, and this kgcomplete reads formats up "
                f"to {FORMAT_VERSION}. Upgrade kgcomplete."
            )
        if version >= 3 and saved["checksum"] != _compute_checksum(state):
            raise ValueError(f"The saved {name} is corrupt: its checksum does not match.")
        self._import_state(
            migrate_state({cls.__name__ for cls in type(self).__mro__}, state, version)
        )


def _compute_checksum(state: dict[str, Any]) -> int:
    """Return a CRC-32 that no library's version changes. Nested public objects have their own."""

    def summarize(value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind in "OTV":
            return None
        return value.shape, zlib.crc32(np.ascontiguousarray(value).ravel().view(np.uint8))

    return zlib.crc32(json.dumps(state, default=summarize, skipkeys=True).encode())
