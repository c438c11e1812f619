"""Nodes and edges with named properties, as GraphML and node-link JSON hold them."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from ..._errors import Parameter
from ...graph._columns import MEASURE_ROLES, find_columns, usual_columns
from ...graph._rows import DEFAULT_RELATION
from .._json import build_table
from .._layout import build_layout
from .._raw_table import RawTable, normalize_text
from .._rows import TableRows, fill_cells, match_cells, repeat_cell
from .._values import NUMBER_PATTERN
from ._base import GraphParts, Source, warn_input
from ._edges import add_reverse_edges, extract_edges
from ._nodes import extract_nodes

# What a reader adds to the properties: an edge's direction, a multigraph's key and a node's id.
DIRECTED, KEY, _ID = ":DIRECTED", ":KEY", ":ID"
# The names that Cytoscape and TinkerPop use, and the usual names that they stand for.
_TOOL_NAMES = {"interaction": "edge_type", "labelE": "edge_type", "labelV": "node_type"}
# What Gephi, D3 and Cytoscape add to draw a node. A layout is computed from the edges, so as an
# attribute it would reveal held-out facts.
_DRAWING_PROPERTIES = [
    {"x", "y", "size", "r", "g", "b"},
    {"x", "y", "vx", "vy", "index"},
    {"SUID", "selected"},
]
_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}


@dataclass
class PropertyGraph:
    """A file's nodes by id and its edges, which hold their ends under ``end_keys``."""

    nodes: dict[str, dict[str, Any]] = field(default_factory=dict)
    edges: list[dict[str, Any]] = field(default_factory=list)
    end_keys: tuple[str, str] = ("source", "target")
    ignored: set[str] = field(default_factory=set)

    def add_node(self, key: str, properties: dict[str, Any]) -> None:
        """Add a node, which may be listed again only with the same properties."""
        properties[_ID] = key = normalize_text(key)
        if self.nodes.setdefault(key, properties) != properties:
            raise ValueError(f"Two different nodes have the id {key!r}. Give each its own id.")

    def add_edge(self, properties: dict[str, Any], is_directed: bool) -> None:
        """Add an edge, whose own properties may override ``is_directed``."""
        for name in ("type", "Type"):  # as in Gephi's tables
            if name in properties and str(properties[name]).lower() in _DIRECTIONS:
                is_directed = _DIRECTIONS[properties.pop(name).lower()]
        for name in ("directed", "undirected"):
            if isinstance(properties.get(name), bool):
                is_directed = properties.pop(name) == (name == "directed")
        properties[DIRECTED] = "true" if is_directed else "false"
        self.edges.append(properties)


def convert_property_graph(graph: PropertyGraph, source: Source) -> GraphParts:
    """Return the nodes and, if the file is read for its triples, the edges."""
    parts = _convert_nodes(graph, source) if graph.nodes else GraphParts()
    parts.ignored_columns += sorted(graph.ignored)
    if source.options.content != "triples" or not graph.edges:
        return parts
    edges = _convert_edges(graph, source)
    return replace(
        edges,
        entities=parts.entities,
        types=parts.types,
        attributes=parts.attributes,
        ignored_columns=parts.ignored_columns + edges.ignored_columns,
    )


def _find_roles(names: list[str], roles: list[str], found: dict[str, int]) -> dict[str, int]:
    """Return ``found``, and the properties with a usual name for the other ``roles``."""
    free = ["" if i in found.values() else _TOOL_NAMES.get(n, n) for i, n in enumerate(names)]
    return found | usual_columns(free, [role for role in roles if role not in found])


def _convert_nodes(graph: PropertyGraph, source: Source) -> GraphParts:
    table = build_table(graph.nodes.values(), "node")
    graph.nodes.clear()
    header = table.top[0]
    given = {} if source.options.content == "triples" else dict(source.options.columns)
    found = find_columns(header, (), given | {"id": _ID})
    found = _find_roles(header, ["name", "description", "type"], found)
    drawing = {name for names in _DRAWING_PROPERTIES if names <= set(header) for name in names}
    attributes = {index: name for index, name in enumerate(header) if name not in drawing}
    return extract_nodes(TableRows(table, build_layout(table, 0, found)), source, attributes)


def _convert_edges(graph: PropertyGraph, source: Source) -> GraphParts:
    table = build_table(graph.edges, "edge")
    graph.edges.clear()
    rows = TableRows(table, build_layout(table, 0, _find_edge_roles(table, graph.end_keys, source)))
    columns = rows.columns
    if "label" in columns:
        columns["label"] = fill_cells(columns["label"], repeat_cell("true", len(rows.is_kept)))
    if "key" in columns:
        columns["relation"] = fill_cells(columns.get("relation", columns["key"]), columns["key"])
    elif "relation" not in columns:
        _suggest_relation(rows, source)
    parts = extract_edges(rows, source)
    return add_reverse_edges(parts, match_cells(columns["directed"], "false")[rows.is_kept])


def _find_edge_roles(table: RawTable, end_keys: tuple[str, str], source: Source) -> dict[str, int]:
    header, given = table.top[0], source.options.columns
    fixed = {"head": end_keys[0], "tail": end_keys[1], "directed": DIRECTED}
    fixed |= {role: name for role, name in [("key", KEY), ("negated", "negated")] if name in header}
    if "predicate" in header:  # beside it, KGX's relation is a finer one of another vocabulary
        fixed["relation"] = "predicate"
    found = find_columns(header, (), fixed | dict(given))
    names = list(header)
    for index, name in enumerate(header):
        if index in found.values() or not usual_columns([name], ["relation", "label"]):
            continue
        cells = {cell.lower() for cell in table.column(index)[1:].unique().to_pylist()} - {""}
        is_flag = cells <= {"true", "false"} or (cells <= {"0", "1"} and name.lower() != "label")
        if cells and is_flag and usual_columns([name], ["label"]):
            found.setdefault("label", index)
        elif not cells or (len(name) == 1 and any(re.match(NUMBER_PATTERN, c) for c in cells)):
            names[index] = ""  # r and p are statistics
    # As in a table, naming the ends turns off the search for a weight and a time.
    measures = () if {"head", "tail"} <= set(given) else MEASURE_ROLES
    return _find_roles(names, ["relation", *measures], found)


def _suggest_relation(rows: TableRows, source: Source) -> None:
    """Warn if the edges have no relation, but a property whose values are words."""
    for index in rows.list_unused():
        name, cells = rows.header[index], rows.table.sample_column(index, 1)
        is_words = cells and all(
            cell[0].isalpha() and cell not in ("true", "false") for cell in cells
        )
        if is_words and name.casefold() not in ("id", "key"):
            warn_input(
                t"{source.path}: The edges have no property 'relation', so all are read as "
                t"{DEFAULT_RELATION!r}. If {name!r} is it, pass "
                t"{Parameter('columns', {'relation': name})}."
            )
            return
