"""Compute a value once per distinct text, across calls, processes and runs."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from ..._files import get_cache_directory
from ..._progress import progress_bar
from ._stacking import stack_rows
from ._store import Store
from ._workers import Compute


class TextCache:
    """The values of one kind that one model, with one set of settings, gives to texts.

    Parameters
    ----------
    kind : str
        Names the file and the progress bar.
    settings : mapping
        All else that the values depend on, as JSON values. Include a model's revision.
    verbose : bool
        Whether to show progress on stderr while there is something to compute.

    Notes
    -----
    ``compute`` is called only if some text is missing, so it is the place to load a model. Each
    batch that it yields is saved before the next is asked for. New values are returned as they
    were saved, so the first result equals all later ones.
    """

    def __init__(self, kind: str, settings: Mapping[str, Any], verbose: bool = False) -> None:
        self.kind = kind
        self.verbose = verbose
        digest = _hash_text(json.dumps(settings, sort_keys=True)).hex()
        self._store = Store(get_cache_directory() / "text" / f"{kind}-{digest}.sqlite")

    def arrays(self, texts: Sequence[str] | np.ndarray, compute: Compute) -> np.ndarray:
        """Return the texts' arrays, which all have one shape and type, stacked.

        Above 64 MiB the result is a read-only map of a temporary file beside the cache.
        """
        with closing(self._iter_entries(texts, compute, _array_to_bytes)) as entries:
            rows = (
                (row, _array_from_bytes(saved)) for indices, saved in entries for row in indices
            )
            if (first := next(rows, None)) is None:
                return np.empty(0, dtype=np.float32)
            return stack_rows(len(texts), first[1], chain([first], rows), self._store.path.parent)

    def objects(self, texts: Sequence[str] | np.ndarray, compute: Compute) -> np.ndarray:
        """Return the texts' JSON-like values in a 1-d object array. Tuples come back as lists."""
        values = np.empty(len(texts), dtype=object)
        for rows, saved in self._iter_entries(texts, compute, _json_to_bytes):
            value = json.loads(saved)
            for row in rows:
                values[row] = value
        return values

    def _iter_entries(
        self, texts: Iterable[str], compute: Compute, to_bytes: Callable[[Any], bytes]
    ) -> Generator[tuple[list[int], bytes]]:
        """Yield the rows and the saved value of each distinct text."""
        pending: dict[bytes, tuple[str, list[int]]] = {}
        for row, text in enumerate(texts):
            pending.setdefault(_hash_text(text), (text, []))[1].append(row)
        keys = list(pending)

        def read_saved_entries() -> Iterator[tuple[list[int], bytes]]:
            for key, saved in self._store.read(list(pending)):
                yield pending.pop(key)[1], saved

        if pending:
            yield from read_saved_entries()
        if not pending:
            return
        with self._store.writer(keys, announce_wait=self.verbose) as write:
            yield from read_saved_entries()  # what another process wrote while this one waited
            if not pending:
                return
            missing = [text for text, _ in pending.values()]
            with progress_bar(
                f"Encoding ({self.kind})", len(missing), "text", self.verbose, delay=0
            ) as progress:
                for batch, values in compute(missing):
                    entries = dict(zip(map(_hash_text, batch), map(to_bytes, values), strict=True))
                    write(entries)
                    progress.update(len(entries))
                    for key, saved in entries.items():
                        yield pending.pop(key)[1], saved
        if pending:
            raise RuntimeError(f"{len(pending)} texts were given no {self.kind} value.")


def _hash_text(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _json_to_bytes(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _array_to_bytes(array: np.ndarray) -> bytes:
    # np.save would do, but reading its header costs ten times as much as all the rest.
    return _json_to_bytes([array.dtype.str, array.shape]) + b"\n" + array.tobytes()


def _array_from_bytes(saved: bytes) -> np.ndarray:
    header, _, data = saved.partition(b"\n")
    dtype, shape = _parse_array_header(header)
    return np.ndarray(shape, dtype, data)


@lru_cache
def _parse_array_header(header: bytes) -> tuple[np.dtype, tuple[int, ...]]:
    dtype, shape = json.loads(header)
    return np.dtype(dtype), tuple(shape)
