"""What networkx's ``write_edgelist`` writes by default: two nodes, then a dict of edge data."""

import ast
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...graph._columns import MEASURE_ROLES
from .._json import build_table
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._table_source import select_columns

_LINE = r"""(\S+)[ \t]+(\S+)[ \t]+(\{(?:['"].*)?\})\s*"""
_START = re.compile(rf"(?:#.*\n|\s)*+{_LINE}$".encode(), re.MULTILINE)
_ENDS = {"head": "first node", "tail": "second node"}


def is_networkx_edges(source: Source) -> bool:
    """Return whether the first edge ends with a dict."""
    return source.options.content == "triples" and bool(_START.match(source.data[: 2**14]))


def read_networkx_edges(source: Source) -> GraphParts:
    """Read edges, whose data may have a relation, a weight and a time."""
    table = build_table(_parse_lines(source), "line")
    roles = ["relation", *MEASURE_ROLES]
    rows = select_columns(table, _ENDS.values(), _ENDS, source.options.columns, roles)
    return extract_edges(rows, source)


def _parse_lines(source: Source) -> Iterator[Any]:
    pattern = re.compile(_LINE)
    for line in io.TextIOWrapper(io.BytesIO(source.data), source.options.encoding):
        is_blank = not line.strip() or line.startswith("#")
        yield {} if is_blank else _parse_edge(pattern.fullmatch(line))


def _parse_edge(match: re.Match[str] | None) -> dict[str, Any] | ValueError:
    if match:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            data = {} if match[3] == "{}" else dict(ast.literal_eval(match[3]))
            ends = {_ENDS["head"]: match[1], _ENDS["tail"]: match[2]}
            return {str(name): value for name, value in data.items()} | ends
    return ValueError("is not two nodes and a dict of plain values")
