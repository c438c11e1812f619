"""Where the package keeps what it can recompute or download again."""

import os
from pathlib import Path
from typing import Any

import platformdirs
lazy import pooch

lazy from ._progress import progress_bar

_TIMEOUT_SECONDS = 30


def get_cache_directory() -> Path:
    """Return ``KGCOMPLETE_CACHE``, or else the user's cache directory for the package."""
    return Path(os.environ.get("KGCOMPLETE_CACHE") or platformdirs.user_cache_dir("kgcomplete"))


def download_file(
    url: str, path: Path, sha256: str | None = None, *, verbose: bool = True, headers: Any = None
) -> Path:
    """Download ``url`` to ``path``, unless that file exists and has the checksum."""
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with progress_bar(f"Downloading {path.name}", 1, "B", verbose) as bar:  # pooch sets total
            downloader = pooch.HTTPDownloader(bar, headers=headers, timeout=_TIMEOUT_SECONDS)
            pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader)
    except OSError as error:  # the HTTP client's errors too
        raise OSError(
            f"Could not download {url} ({error}). Check the connection, or save the file as {path}."
        ) from error
    except ValueError as error:
        raise OSError(f"{url} is not the expected file: its SHA-256 differs.") from error
    finally:
        logger.disabled = was_disabled
    return path
