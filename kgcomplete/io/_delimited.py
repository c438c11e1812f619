"""TSV and CSV."""

import codecs
import csv
import io
import re
import statistics
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ._raw_table import COMMENT, TEXT, TOP_ROWS, RawTable, normalize_text

_OWN_HEADER = ["head", "relation", "tail"]
_QUOTED = rb'"(?:[^"]++|"")*+"'
_FORMULA = re.compile(r"'*(\s*[-=+@－＝＋＠]|[\t\r])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    ``read_graph`` takes it off again in a TSV or CSV file whose header starts with ``head``,
    ``relation`` and ``tail``.

    Examples
    --------
    >>> guard_formula("=1+1"), guard_formula("-4"), guard_formula("aspirin")
    ("'=1+1", '-4', 'aspirin')
    """
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def read_delimited(
    data: bytes, suffix: str, encoding: str, min_columns: int, allow_quoting: bool = True
) -> RawTable:
    """Split text into cells. A table of ``min_columns`` is preferred to a narrower one."""
    if codecs.lookup(encoding).name != "utf-8" or not data.isascii():
        data = data.decode(encoding).removeprefix("\ufeff").encode()
    is_tsv = suffix == ".tsv" and b"\t" in data[: 2**16]
    sample = (data[: 2**16] if is_tsv else re.sub(_QUOTED, b"q", data[: 2**16])).splitlines()
    lines = [line.decode(errors="ignore") for line in sample[: 2 * TOP_ROWS] if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines or [""]
    separator = "\t" if is_tsv else _sniff_separator(lines, min_columns)
    # Ids may be separated by spaces, but text may not.
    is_rare = sum(separator in line for line in lines) < len(lines) / 2
    if is_rare and min_columns > 2 and sum(" " in line for line in lines) >= len(lines) / 2:
        separator, data = " ", _normalize_spaces(data)
        lines = [" ".join(line.split()) for line in lines]
    width = statistics.mode(line.count(separator) + 1 for line in lines)
    has_quotes = allow_quoting and b'"' in data
    is_quoted = has_quotes and separator != "\t"
    table = _split_cells(data, separator, width, is_quoted)
    if separator == "\t" and has_quotes and (is_quoted := _has_csv_quoting(data, table)):
        table = _split_cells(data, separator, width, is_quoted)
    if table.top and table.top[0][:3] == _OWN_HEADER:
        table.parse_id = _make_id_parser(data if is_quoted else b"")
    return table


def _sniff_separator(lines: list[str], min_columns: int) -> str:
    rows = [line for line in lines if max(map(line.count, "\t,;|")) >= min_columns - 1]
    rows = rows if len(rows) >= len(lines) / 2 else lines
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t,;|")
    try:
        return sniffer.sniff("\n".join(rows).replace("'", ""), "\t,;|").delimiter
    except csv.Error:  # the rows differ in their cell count
        return max(sniffer.preferred, key=lambda separator: sum(separator in row for row in rows))


def _normalize_spaces(data: bytes) -> bytes:
    """Leave one space between cells, and blank the comments, whose words are no cells."""
    if b"#" in data or b"%" in data:
        data = re.sub(rb"(?m)^(?:[#%]+ |##)[^\r\n]*", b"", data)
    if data.startswith(b" ") or any(run in data for run in (b"  ", b"\t", b"\n ")):
        data = re.sub(rb"(?m)(%b)|^[ \t]+|( )[ \t]+" % _QUOTED, rb"\1\2", data.replace(b"\t", b" "))
    return data


def _has_csv_quoting(data: bytes, unquoted: RawTable) -> bool:
    """Tell a TSV file that a CSV writer made from one with titles like ``"Heroes"`` in it.

    A writer quotes all text, or else only cells with a quote, tab, line break or comma.
    """
    if b'"' in re.sub(rb"(?<![^\t\r\n])%b(?![^\t\r\n])" % _QUOTED, b"", data):
        return False
    rows = (cells for cells in unquoted.top if any(cells) and not COMMENT.match(cells[0]))
    first = [cell for cell in next(rows, []) if cell and not cell.isdigit()]
    if all(cell[0] == '"' == cell[-1] != cell for cell in first):
        return True
    cells = [match[0][1:-1] for match in re.finditer(_QUOTED, data)]
    if any(re.search(b"[\t\r\n]", cell) for cell in cells):
        return bool(unquoted.ragged_rows)
    return all(b'"' in cell or b"," in cell for cell in cells)


def _split_cells(data: bytes, separator: str, width: int, is_quoted: bool) -> RawTable:
    if is_quoted:
        data = _check_quotes(data, separator.encode())
    names = [str(index) for index in range(width)]
    ragged_lines: dict[int, str] = {}

    def collect_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.number is None:
            return "error"
        ragged_lines[row.number - 1] = row.text
        return "skip"

    dialect = pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=collect_row)
    dialect.quote_char, dialect.newlines_in_values = is_quoted and '"', is_quoted
    dialect.ignore_empty_lines = False
    types = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, TEXT))
    options = pyarrow.csv.ReadOptions(column_names=names)
    try:
        table = pyarrow.csv.read_csv(pa.BufferReader(data), options, dialect, types)
    except pa.ArrowInvalid:  # only a serial read numbers its rows; a large block holds any row
        options.use_threads, options.block_size = False, min(len(data) + 1, 2**30)
        table = pyarrow.csv.read_csv(pa.BufferReader(data or b"\n"), options, dialect, types)
    ragged = {row: _split_line(line, separator, is_quoted) for row, line in ragged_lines.items()}

    def get_column(index: int) -> pa.ChunkedArray:
        if index < width:
            column = table.column(index)
        else:
            column = pa.chunked_array([pa.repeat(pa.scalar("", TEXT), len(table))])
        if not ragged:
            return column
        others = pa.array(["".join(cells[index : index + 1]) for cells in ragged.values()], TEXT)
        before = np.fromiter(ragged, int) - np.arange(len(ragged))
        order = np.insert(np.arange(len(table)), before, len(table) + np.arange(len(ragged)))
        return pa.chunked_array([*column.chunks, others]).take(order)

    regular = zip(*(column[:TOP_ROWS].to_pylist() for column in table.columns), strict=True)
    rows = (ragged.get(row) or next(regular) for row in range(len(table) + len(ragged)))
    top = [list(map(normalize_text, cells)) for cells in islice(rows, TOP_ROWS)]
    return RawTable(top, get_column, ragged_rows=ragged)


def _split_line(line: str, separator: str, is_quoted: bool) -> list[str]:
    if not is_quoted or '"' not in line:
        return line.split(separator)
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        return next(csv.reader([line], delimiter=separator))
    finally:
        csv.field_size_limit(usual_limit)


def _check_quotes(data: bytes, separator: bytes) -> bytes:
    """Refuse a stray quote, which Arrow accepts, and remove spaces before an opening one."""
    if separator != b" " and separator + b' "' in data:
        data = re.sub(rb"(?<![^%b\r\n]) *+(%b)" % (separator, _QUOTED), rb"\1", data)
    inner = rb"[^%b\r\n]" % separator
    valid = re.match(rb'(?:[^"]++|(?<=%b)"|%b(?!%b))*+' % (inner, _QUOTED, inner), data)
    if valid and valid.end() < len(data):
        raise ValueError(
            f"Line {data.count(b'\n', 0, valid.end()) + 1} has a quote that does not enclose a "
            'whole cell. In CSV, write the text "A" b as """A"" b".'
        )
    return data


def _make_id_parser(data: bytes) -> Callable[[str], str]:
    """Undo ``write_delimited``: a quoted id is exact, and a formula loses its guard."""

    @cache
    def quoted_cells() -> set[bytes]:
        return {cell[1:-1].replace(b'""', b'"') for cell in re.findall(b'(?:"[^"]*")+', data)}

    def parse_id(cell: str) -> str:
        if normalize_text(cell) != cell and cell.encode() not in quoted_cells():
            cell = normalize_text(cell)
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    return parse_id


def write_delimited(frame: pd.DataFrame, separator: str) -> str:
    """Return the frame as text: with no quotes if that is safe, or else with all text quoted."""
    header = [guard_formula(str(name)) for name in frame.columns]
    columns = (map(_cell, column.array) for _, column in frame.items())
    rows = [list(row) for row in zip(*columns, strict=True)]
    # Some spreadsheets split a CSV file at semicolons, which could bare a formula.
    special = re.compile('["\t\r\n]' if separator == "\t" else '["\t\r\n,;|]')

    def need_quotes(cells: list[Any]) -> bool:
        texts = (cell for cell in cells if isinstance(cell, str))
        return any(special.search(text) or normalize_text(text) != text for text in texts)

    quote_rows = need_quotes(header) or any(map(need_quotes, rows))
    # In TSV, a quoted header is what tells a reader that quotes are not part of the text.
    quote_header = quote_rows if separator == "\t" else need_quotes(header)
    text = io.StringIO()
    for lines, quote in (([header], quote_header), (rows, quote_rows)):
        quoting: Any = csv.QUOTE_NONNUMERIC if quote else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(lines)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if pd.isna(value) is True:
        return ""
    return value if isinstance(value, int | float | np.number) else guard_formula(str(value))
