"""A file of checksummed values that many processes read and one at a time writes."""

import os
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import batched
from pathlib import Path

from filelock import FileLock, Timeout

_KEYS_PER_QUERY = 500
_BUSY_TIMEOUT_SECONDS = 600
# SQLITE_ERROR is a missing table or column, or a header that SQLite does not know.
_CORRUPTION_CODES = {
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
}


class Store:
    """Bytes by key in an SQLite file. Whatever is damaged reads as absent."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, keys: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Yield each of the keys that has an intact value, with that value."""
        if not self.path.exists():
            return
        with explain_disk_errors(self.path.parent), closing(self._connect()) as database:
            for batch in batched(keys, _KEYS_PER_QUERY, strict=False):
                yield from self._read_intact_entries(database, batch)

    @contextmanager
    def writer(
        self, keys: Iterable[bytes], announce_wait: bool
    ) -> Iterator[Callable[[Mapping[bytes, bytes]], None]]:
        """Wait for any job with similar ``keys``, and yield a function that saves entries."""
        # A MinHash: jobs share a lock about as often as they share keys, so others need not wait.
        lock = FileLock(self.path.with_suffix(f".{min(keys)[-1]}.lock"))
        with ExitStack() as held:
            with explain_disk_errors(self.path.parent):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    held.enter_context(lock.acquire(timeout=2))
                except Timeout:
                    if announce_wait:
                        print("Waiting for another process to encode texts.", file=sys.stderr)
                    held.enter_context(lock.acquire())
            yield self._write

    def _write(self, entries: Mapping[bytes, bytes]) -> None:
        rows = [(key, _compute_checksum(key, value), value) for key, value in entries.items()]
        with explain_disk_errors(self.path.parent), FileLock(self.path.with_suffix(".write.lock")):
            with self._ignore_corruption():
                self._insert(rows)
            # A damaged file may refuse the entries, or take them and never find them again.
            if dict(self.read(list(entries))) != entries:
                self.path.unlink(missing_ok=True)
                self._insert(rows)

    def _insert(self, rows: list[tuple[bytes, int, bytes]]) -> None:
        with closing(self._connect()) as database, database:
            # Waiting for the disk after each batch would only guard against a power cut, and
            # what that damages is recomputed. A killed process still loses nothing.
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, checksum, value)"
            )
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        # The default rollback journal works on network file systems, where WAL does not.
        return sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_SECONDS)

    def _read_intact_entries(
        self, database: sqlite3.Connection, keys: tuple[bytes, ...]
    ) -> list[tuple[bytes, bytes]]:
        # The casts keep a damaged cell from being decoded as text.
        query = (
            "SELECT CAST(key AS BLOB), CAST(checksum AS INTEGER), CAST(value AS BLOB) FROM entries "
            f"WHERE key IN ({','.join('?' * len(keys))})"
        )
        rows = []
        with self._ignore_corruption():
            rows = database.execute(query, keys).fetchall()
        intact = {
            key: value
            for key, checksum, value in rows
            if key and value and checksum == _compute_checksum(key, value)
        }
        return [(key, intact[key]) for key in keys if key in intact]

    @contextmanager
    def _ignore_corruption(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes
            pass
        except sqlite3.DatabaseError as error:
            code = error.sqlite_errorcode & 0xFF
            # A damaged header can mark a file as read-only.
            writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
            if code not in _CORRUPTION_CODES and not (code == sqlite3.SQLITE_READONLY and writable):
                raise


@contextmanager
def explain_disk_errors(directory: Path) -> Iterator[None]:
    """Turn a failure of the cache's disk into a message that says what to do."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise OSError(
            f"Cannot use the text cache in {directory}: {error}. If the disk is full or read-only, "
            "free some space or set KGCOMPLETE_CACHE to another directory. The texts encoded so "
            "far are kept."
        ) from error


def _compute_checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
