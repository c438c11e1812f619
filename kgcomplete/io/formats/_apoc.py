"""Neo4j databases as APOC exports them: nodes and relationships in one CSV or JSON file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ...graph._columns import MEASURE_ROLES, NODE_ROLES, ROW_ROLES, usual_columns
from .._json import build_table, parse_json
from .._layout import build_layout
from .._raw_table import RawTable
from .._rows import TableRows, match_cells
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._neo4j import add_names
from ._nodes import extract_nodes
from ._table_source import load_table

_ROLES = {"_id": "id", "_labels": "type", "_start": "head", "_type": "relation", "_end": "tail"}
_EDGE_PREFIX = "relationship."
_JSON_RECORD = re.compile(rb'"type"\s*:\s*"(?:node|relationship)"')
_JSON_KEY = re.compile(rb'"labels"\s*:\s*\[|"start"\s*:\s*\{|"properties"\s*:\s*\{')


def is_apoc_table(source: Source) -> bool:
    """Return whether the header has APOC's columns, such as ``_start`` and ``_labels``."""
    return _find_header_row(load_table(source)) is not None


def is_apoc_json(source: Source) -> bool:
    """Return whether the file starts with APOC's records of nodes or relationships."""
    start = source.data[: 2**16]
    return bool(_JSON_RECORD.search(start) and _JSON_KEY.search(start))


def read_apoc_table(source: Source) -> GraphParts:
    """Read the output of ``apoc.export.csv.all``."""
    return _read_rows(load_table(source), source)


def read_apoc_json(source: Source) -> GraphParts:
    """Read the output of ``apoc.export.json.all``, in any of its four layouts."""
    records, row_unit = parse_json(source.data, source.options.encoding)
    return _read_rows(build_table(_flatten_records(records), row_unit), source)


def _flatten_records(records: Iterable[Any]) -> Iterator[Any]:
    """Give each record the columns of the CSV export."""
    for record in records:
        match record:
            case {"type": "node", "id": node_id}:
                own = {"_id": node_id, "_labels": record.get("labels")}
            case {"type": "relationship", "start": {"id": head}, "end": {"id": tail}}:
                own = {"_start": head, "_type": record.get("label"), "_end": tail}
            case {"nodes": list() | dict()} | {"rels": list() | dict()}:
                for group in (record.get("nodes", []), record.get("rels", [])):
                    yield from _flatten_records(
                        group.values() if isinstance(group, dict) else group
                    )
                continue
            case dict() if record:
                yield ValueError("is neither a node nor a relationship")
                continue
            case _:
                yield record
                continue
        properties = record.get("properties")
        prefix = "" if "_id" in own else _EDGE_PREFIX
        if isinstance(properties, dict):
            own = {prefix + name: value for name, value in properties.items()} | own
        yield own


def _strip_type(name: str) -> str:
    """Remove what the option ``useTypes`` appends, as in ``_id:id`` and ``born:long``."""
    return re.sub(r":\w+(\[\])?$", "", name)


def _find_header_row(table: RawTable) -> int | None:
    for row, cells in enumerate(table.top):
        names = {_strip_type(cell).lower() for cell in cells}
        if {"_start", "_end", "_type"} <= names or {"_id", "_labels"} <= names:
            return row
    return None


def _read_rows(table: RawTable, source: Source) -> GraphParts:
    if (row := _find_header_row(table)) is None:
        raise ValueError("It holds neither nodes nor relationships.")
    names = list(map(_strip_type, table.top[row]))
    indices = {_ROLES[name.lower()]: i for i, name in enumerate(names) if name.lower() in _ROLES}
    properties = ["" if index in indices.values() else name for index, name in enumerate(names)]
    rows = TableRows(table, build_layout(table, row, indices))
    is_edge = np.full(len(rows.is_kept), "id" not in indices)
    for role in indices.keys() & {"head", "relation", "tail"}:
        is_edge |= ~match_cells(rows.columns[role], "")
    # A column is a property of nodes if one of them has a value in it.
    node_rows = np.flatnonzero(~is_edge) + rows.layout.start
    node_names = [
        name
        if name and pc.any(pc.not_equal(table.column(index).take(node_rows), "")).as_py()
        else ""
        for index, name in enumerate(properties)
    ]
    edge_names = [
        "" if node_names[i] else n.removeprefix(_EDGE_PREFIX) for i, n in enumerate(properties)
    ]
    rows.add_roles(
        usual_columns(node_names, ["description"]) | usual_columns(edge_names, MEASURE_ROLES)
    )
    parts = GraphParts()
    if "id" in indices:
        nodes = rows.select_rows(~is_edge, NODE_ROLES)
        add_names(nodes, node_names)
        parts = extract_nodes(nodes, source, dict(enumerate(node_names)), type_separator=":")
    if {"head", "tail"} <= indices.keys():
        edges = extract_edges(rows.select_rows(is_edge, ROW_ROLES), source)
        parts = replace(
            edges, entities=parts.entities, types=parts.types, attributes=parts.attributes
        )
    return parts
