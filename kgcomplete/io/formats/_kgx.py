"""KGX, the exchange format of Biolink graphs: TSV, JSON Lines, or one JSON document."""

import re
from dataclasses import replace

from ...graph._columns import MEASURE_ROLES
from .._json import build_table, parse_json
from .._layout import find_named_row
from .._raw_table import RawTable
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._nodes import extract_nodes
from ._table_source import has_columns, load_table, select_columns

_NODE_COLUMNS = {"id": "id", "name": "name", "description": "description", "type": "category"}


def is_kgx(source: Source) -> bool:
    """Return whether a table has KGX's own columns, which a plain table would misread."""
    table = load_table(source)
    if source.options.content == "triples":
        predicate = _find_predicate_name(table)
        others = ("negated", "relation") if predicate else ()
        is_kgx_edges = any(has_columns(source, "subject", predicate, "object", o) for o in others)
        return is_kgx_edges or _holds_biolink(table, predicate)
    return has_columns(source, "id", "category") and _holds_biolink(table, "category")


def is_kgx_document(source: Source) -> bool:
    """Return whether a JSON object has ``nodes`` or ``edges``, and edges with a ``subject``."""
    keys = (rb'\A\W*"(?:nodes|edges)"\s*:\s*\[', rb'"subject"\s*:', rb'"predicate"\s*:')
    return all(re.search(key, source.data) for key in keys)


def read_kgx(source: Source) -> GraphParts:
    """Read edges or nodes. The relation is ``predicate``, and a ``negated`` edge is false."""
    read = _read_edges if source.options.content == "triples" else _read_nodes
    return read(load_table(source), source)


def read_kgx_document(source: Source) -> GraphParts:
    """Read ``{"nodes": [...], "edges": [...]}``."""
    match list(parse_json(source.data, source.options.encoding)[0]):
        case [{"edges": list(edges)} as document]:
            parts = _read_edges(build_table(edges, "edge"), source)
        case _:
            raise ValueError("Expected one JSON object with a list of edges.")
    if not isinstance(records := document.get("nodes"), list) or not records:
        return parts
    options = replace(source.options, columns={})
    nodes = _read_nodes(build_table(records, "node"), replace(source, options=options))
    # The nodes are numbered after the edges.
    skipped = {len(edges) + n: f"(node {n}) {cause}" for n, cause in nodes.skipped_rows.items()}
    return replace(
        nodes,
        triples=parts.triples,
        ignored_columns=parts.ignored_columns + nodes.ignored_columns,
        skipped_rows=parts.skipped_rows | skipped,
        row_count=parts.row_count + nodes.row_count,
        row_unit="record",
    )


def _find_predicate_name(table: RawTable) -> str:
    """Return ``predicate``, or ``edge_label`` as in older files, or "" if these are no edges."""
    names = ("predicate", "edge_label")
    return next((name for name in names if find_named_row(table, ("subject", name, "object"))), "")


def _holds_biolink(table: RawTable, name: str) -> bool:
    if not name or not (named := find_named_row(table, [name])):
        return False
    return any("biolink:" in cell for cell in table.sample_column(named[1][name], named[0] + 1))


def _read_edges(table: RawTable, source: Source) -> GraphParts:
    predicate = _find_predicate_name(table) or "predicate"
    names = {"head": "subject", "relation": predicate, "tail": "object", "negated": "negated"}
    header, given = ("subject", predicate, "object"), source.options.columns
    return extract_edges(select_columns(table, header, names, given, MEASURE_ROLES), source)


def _read_nodes(table: RawTable, source: Source) -> GraphParts:
    rows = select_columns(
        table, ["id"], _NODE_COLUMNS, source.options.columns, ["name", "description"]
    )
    return extract_nodes(rows, source, type_separator=r"\|")
