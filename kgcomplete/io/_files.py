"""A file's format and bytes: suffixes, compression, the size limit and atomic writes."""

import os
import secrets
import shutil
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

type FilePath = str | os.PathLike[str]

MAX_BYTES = 4 * 2**30

_CODECS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd, ".zip": None}
_DAMAGED = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    RuntimeError,
)


def plain_name(path: FilePath) -> Path:
    """Return the file's name without the suffix of its compression."""
    name = Path(Path(path).name)
    return name.with_suffix("") if name.suffix.lower() in _CODECS else name


def check_size(size: int, limit: int) -> None:
    """Raise if a file's unpacked size is past the limit."""
    if size > limit:
        raise ValueError(
            f"Unpacked, it is larger than the limit of {limit / 2**30:g} GiB for one such file. "
            "Split it, and pass all the parts."
        )


def read_bytes(path: Path, get_limit: Callable[[str], int]) -> tuple[bytes, str]:
    """Return a file's unpacked bytes, and the suffix of its format, which has a size limit."""
    compression, suffix = path.suffix.lower(), plain_name(path).suffix.lower()
    with path.expanduser().open("rb") as file:
        if compression not in _CODECS:
            check_size(os.fstat(file.fileno()).st_size, get_limit(suffix))
            return file.read(), suffix
        try:
            stream = (
                _open_member(file) if compression == ".zip" else _CODECS[compression].open(file)
            )
            suffix = Path(stream.name).suffix.lower() if compression == ".zip" else suffix
            limit = get_limit(suffix)
            if len(data := stream.read(2**28)) >= min(limit, 2**28):
                check_size(stream.seek(limit + 1), limit)  # a seek discards what it unpacks
                stream.seek(0)
                data = stream.read()
            return data, suffix
        except _DAMAGED as error:
            raise ValueError(f"It cannot be unpacked as a {compression} file: {error}") from error


def _open_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        raise ValueError(f"The archive holds {len(names)} files. Unpack it and pass those.")
    return archive.open(names[0])


def check_destination(path: FilePath) -> Path:
    """Return the file that a write to ``path`` replaces, or raise if there can be none."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a directory.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a device or a pipe, not a file.")
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise PermissionError(f"Cannot write {path}: it or its directory is read-only.")
    return target


@contextmanager
def atomic_write(path: FilePath, mode: str = "wb") -> Iterator[IO[Any]]:
    """Open a file that replaces ``path`` only once the block has ended without error.

    If ``path`` cannot be replaced then, the file is kept under the name that the error gives.

    Parameters
    ----------
    path : str or path
    mode : {"wb", "w"}, default="wb"
        Text is written as UTF-8, with its line ends unchanged.

    Examples
    --------
    >>> with atomic_write("model.joblib") as file:  # doctest: +SKIP
    ...     joblib.dump(model, file)
    """
    if mode not in ("wb", "w"):
        raise ValueError(f"mode must be 'wb' or 'w'; got {mode!r}.")
    target = check_destination(path)
    temporary_path = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    text: dict[str, Any] = {"encoding": "utf-8", "newline": ""} if mode == "w" else {}
    try:
        with temporary_path.open(mode.replace("w", "x"), **text) as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException as error:
        temporary_path.unlink(missing_ok=True)
        # A full disk names no file, and the temporary name means nothing to the user.
        if (
            isinstance(error, OSError)
            and error.errno
            and error.filename in (None, str(temporary_path))
        ):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    try:
        temporary_path.replace(target)
    except OSError as error:
        # The result may have taken hours, so it is kept under a name that opens in the same way.
        stem = plain_name(target).stem
        kept_path = target.with_name(
            f"{stem[:100]}-{secrets.token_hex(3)}{target.name[len(stem) :]}"
        )
        with suppress(OSError):
            temporary_path = temporary_path.rename(kept_path)
        raise type(error)(
            f"Cannot replace {path} ({error.strerror or error}); another program may have it open. "
            f"The result is in {temporary_path}."
        ) from error


def write_bytes(path: FilePath, data: bytes) -> None:
    """Write a file atomically, compressed if its suffix says so."""
    compression = Path(path).suffix.lower()
    with atomic_write(path) as file:
        if compression == ".zip":
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(str(plain_name(path)), data)
        else:
            file.write(_CODECS[compression].compress(data) if compression in _CODECS else data)
