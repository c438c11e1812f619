"""JSON Lines and JSON arrays as tables, with a column for each key."""

import io
import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ._files import check_size
from ._raw_table import TEXT, RawTable, normalize_text

MAX_JSON_BYTES = 2**30
MAX_KEYS = 10_000
_BATCH_SIZE = 50_000

# A number stays as typed, since it may be an id.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


def parse_json(data: bytes, encoding: str) -> tuple[Iterable[Any], str]:
    """Return a file's records, and what they are called.

    They are the items of an array, the value of each line, or else the one value of the file. A
    blank line is ``{}``, and a line that is not valid JSON is a ``ValueError`` that says so.
    """
    check_size(len(data), MAX_JSON_BYTES)
    text = data.decode(encoding).removeprefix("\ufeff")
    first_lines = [line[0] for line in islice(re.finditer(r"\S[^\r\n]*", text), 2)]
    is_array = re.match(r"\s*\[\s*[\[\]{]", text)
    if not is_array and len(first_lines) > 1 and re.fullmatch(r"[{\[].*[}\]]\s*", first_lines[1]):
        return _parse_lines(io.TextIOWrapper(io.BytesIO(data), encoding)), "line"
    try:
        value = _decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        if first_lines and isinstance(next(_parse_lines(first_lines)), dict | list):
            return _parse_lines(io.StringIO(text, newline=None)), "line"
        raise ValueError(f"It is not valid JSON: {error}.") from error
    return value if is_array else [value], "record"


def _parse_lines(lines: Iterable[str]) -> Iterator[Any]:
    for line in lines:
        try:
            yield _decode(line.removeprefix("\ufeff").strip() or "{}")
        except json.JSONDecodeError, RecursionError:
            yield ValueError("is not valid JSON")


def build_table(records: Iterable[Any], row_unit: str) -> RawTable:
    """Return objects as rows. Only the values that are present take memory."""
    row_indices: dict[str, array[int]] = defaultdict(lambda: array("i"))
    chunks: dict[str, list[pa.Array]] = defaultdict(list)
    pending: dict[str, list[Any]] = defaultdict(list)
    nested_keys, invalid_rows, row = set(), {}, 0

    def convert_pending() -> None:
        for key, values in pending.items():
            if not {str}.issuperset(map(type, values)):
                if any(isinstance(value, dict | list) for value in values):
                    nested_keys.add(key)
                values = list(map(format_value, values))
            try:
                chunks[key].append(pa.array(values, TEXT))
            except UnicodeEncodeError as error:
                raise ValueError(f"A value of {key!r} has half a surrogate pair.") from error
        pending.clear()

    for row, record in enumerate(records, 1):
        if not isinstance(record, dict):
            is_error = isinstance(record, Exception)
            invalid_rows[row] = str(record) if is_error else "is not a JSON object"
            continue
        for key, value in record.items():
            row_indices[key].append(row)
            pending[key].append(value)
        if len(row_indices) > MAX_KEYS:
            raise ValueError(f"Its records have more than the limit of {MAX_KEYS:,} keys.")
        if not row % _BATCH_SIZE:
            convert_pending()
    convert_pending()
    if not (keys := list(row_indices)):
        raise ValueError("It holds no JSON object." if invalid_rows else "It is empty.")

    def get_column(index: int) -> pa.ChunkedArray:
        key = keys[index]
        order = np.ones(row + 1, dtype=np.int64)
        order[0], order[row_indices[key]] = 0, np.arange(len(row_indices[key])) + 2
        return pa.chunked_array([pa.array([key, ""], TEXT), *chunks[key]]).take(order)

    return RawTable(
        [list(map(normalize_text, keys))],
        get_column,
        invalid_rows=invalid_rows,
        nested_columns={index for index, key in enumerate(keys) if key in nested_keys},
        named=True,
        row_unit=row_unit,
    )


def format_value(value: Any) -> str:
    """Return a value as the text of a cell."""
    if isinstance(value, str | None):
        return value or ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return json.dumps(value, ensure_ascii=False, default=str)
