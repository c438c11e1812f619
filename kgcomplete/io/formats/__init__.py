"""The format table, and the choice of a file's reader. Each format is one module."""

from pathlib import Path

from ..._errors import Advice, InputError, Parameter
from .._files import check_size, read_bytes
from ._base import Format, GraphParts, ReadOptions, Source, warn_input
from ._graph_formats import GRAPH_FORMATS
from ._table_formats import DOCUMENT_FORMATS, TABLE_FORMATS

__all__ = ["FORMATS", "SIZE_LIMITS", "GraphParts", "ReadOptions", "read_files", "warn_input"]

FORMATS = (*DOCUMENT_FORMATS, *GRAPH_FORMATS, *TABLE_FORMATS)
SIZE_LIMITS = {
    suffix: max(row.max_bytes for row in FORMATS if suffix in row.suffixes)
    for suffix in sorted({suffix for row in FORMATS for suffix in row.suffixes})
}


def read_files(paths: list[Path], options: ReadOptions) -> list[GraphParts]:
    """Return the parts of each file in order, then those that formats combine from them."""
    results = [_read_file(paths, index, options) for index in range(len(paths))]
    for path, (_, parts) in zip(paths, results, strict=True):
        parts.path = path
    combined = []
    for combine in dict.fromkeys(row.combine for row, _ in results if row.combine):
        own_parts = [parts for row, parts in results if row.combine is combine]
        combined.append(combine(own_parts, options))
        combined[-1].path = own_parts[0].path
    return [parts for _, parts in results] + combined


def _read_file(paths: list[Path], index: int, options: ReadOptions) -> tuple[Format, GraphParts]:
    try:
        source = Source(paths, index, *read_bytes(paths[index], _get_size_limit), options)
        candidates = [row for row in FORMATS if source.suffix in row.suffixes]
        for row in sorted(candidates, key=lambda row: row.matches is None):
            if row.matches is None or row.matches(source):
                check_size(len(source.data), row.max_bytes)
                return row, row.read(source)
        raise ValueError(f"Its content is none of: {', '.join(row.name for row in candidates)}.")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            t"{paths[index]}: Line {line} is not {options.encoding} text. Save the file as UTF-8, "
            t"or name its encoding, as in {Parameter('encoding', 'cp1252')}, 'utf-16' or 'gb18030'."
        ) from error
    except ValueError as error:
        raise InputError(t"{paths[index]}: {error}") from error.__cause__


def _get_size_limit(suffix: str) -> int:
    if suffix not in SIZE_LIMITS:
        advice = Advice("", " A saved model's name must end with .joblib.")
        known = ", ".join(filter(None, SIZE_LIMITS))
        raise InputError(t"The suffix {suffix} is not one of {known}.{advice}")
    return SIZE_LIMITS[suffix]
