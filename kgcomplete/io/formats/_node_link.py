"""Node-link JSON, as networkx, D3 and similar libraries write it."""

import json
from typing import Any

from ..._errors import InputError
from ...graph._columns import TRIPLE_ADVICE, find_columns, listed, usual_columns
from ._base import GraphParts, Source
from ._documents import get_array, has_json_keys, load_json_object
from ._property_graph import KEY, PropertyGraph, convert_property_graph

_NESTED_PROPERTIES = ("data", "attributes", "properties", "metadata")


def is_node_link(source: Source) -> bool:
    """Return whether a JSON file has the keys of node-link data."""
    return has_json_keys(source, "nodes", "links|edges")


def read_node_link(source: Source) -> GraphParts:
    """Read the nodes and edges. Edges are directed unless the file says otherwise."""
    document = load_json_object(source)
    if "nodes" not in document and isinstance(document.get("elements"), dict):  # Cytoscape.js
        document |= document.pop("elements")
    if "nodes" not in document or not document.keys() & {"links", "edges"}:
        raise ValueError(
            "Node-link JSON has 'nodes' and either 'links' or 'edges' at its top level; this has "
            f"{listed(list(document))}."
        )
    if document.get("links") and document.get("edges"):
        raise ValueError("It has both 'links' and 'edges'. Keep one.")
    edges = _read_records(document, "links" if document.get("links") else "edges")
    nodes = _read_records(document, "nodes")
    is_triples = source.options.content == "triples"
    graph = PropertyGraph()
    if edges:
        graph.end_keys = _find_end_keys(edges, source.options.columns if is_triples else {})
    ends = [edge.get(key) for edge in edges for key in graph.end_keys]
    ids = _add_nodes(graph, nodes, ends, None if is_triples else source.options.columns.get("id"))
    is_directed = _is_directed(document)
    for edge in edges:
        for key in graph.end_keys:
            edge[key] = _convert_end(edge.get(key), ids)
        # The keys that networkx makes up are numbers.
        name = edge.pop("key", None) if document.get("multigraph") else None
        if isinstance(name, str) and not name.isdigit():
            edge[KEY] = name
        graph.add_edge(edge, is_directed)
    read = {"nodes", "links", "edges", "directed", "multigraph"}
    graph.ignored.update(key for key, value in document.items() if value and key not in read)
    del document, nodes, edges, ends  # the records take several times the file's size
    return convert_property_graph(graph, source)


def _read_records(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Return the nodes or edges, with nested properties moved to the top level."""
    items = document.get(key)
    if key == "nodes" and isinstance(items, list):
        document[key] = [item if isinstance(item, dict) else {"id": item} for item in items]
    records = get_array(document, key, dict)
    for record in records:
        for name in _NESTED_PROPERTIES:
            if isinstance(record.get(name), dict):
                record |= record.pop(name) | record
    return records


def _is_directed(document: dict[str, Any]) -> bool:
    options = document.get("options")  # graphology
    default = not isinstance(options, dict) or options.get("type") != "undirected"
    value = document.get("directed")
    if value is not None and str(value).lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"'directed' must be true or false; it is {value!r}.")
    return default if value is None else str(value).lower() in ("true", "1")


def _list_keys(records: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def _find_end_keys(edges: list[dict[str, Any]], given: Any) -> tuple[str, str]:
    """Return the keys of an edge's head and tail."""
    keys = _list_keys(edges)
    # Beside these two, a key such as "start" or "from" is a property.
    ends = {"head": "source", "tail": "target"} if {"source", "target"} <= set(keys) else {}
    ends |= {role: given[role] for role in ("head", "tail") if role in given}
    if len(found := find_columns(keys, ("head", "tail"), ends)) < 2:
        raise InputError(
            t"Found no 'source' and 'target' among the edges' keys {listed(keys)}. Say which they "
            t"are with {TRIPLE_ADVICE}."
        )
    return keys[found["head"]], keys[found["tail"]]


def _add_nodes(
    graph: PropertyGraph, nodes: list[dict[str, Any]], ends: list[Any], id_key: Any
) -> list[str] | None:
    """Add the nodes. Return their ids in order if the edges' ``ends`` are indices, as in D3."""
    keys = _list_keys(nodes)
    if id_key is None and (found := usual_columns(keys, ["id"]) or usual_columns(keys, ["name"])):
        id_key = keys[next(iter(found.values()))]
    ids = [_convert_id(node.get(id_key)) for node in nodes]
    end_ids = set(map(_convert_id, ends)) - {""}
    is_indexed = (
        bool(end_ids)
        and not end_ids <= set(ids)
        and all(type(end) is int and 0 <= end < len(nodes) for end in ends if end is not None)
    )
    is_name = not usual_columns([id_key], ["id"])
    if is_indexed and is_name and ("" in ids or len(set(ids)) < len(ids)):
        ids = list(map(str, range(len(nodes))))  # names need not be unique
    elif is_indexed and not end_ids.isdisjoint(ids):
        raise ValueError(
            f"The edges' ends could be node ids or node indices: {min(end_ids - set(ids))} is no "
            f"node's {id_key!r}. List a node for each end."
        )
    if "" in ids:
        raise ValueError(f"Node {ids.index('') + 1} has no id: {str(nodes[ids.index('')])[:80]}.")
    if end_ids and ids and not is_indexed and end_ids.isdisjoint(ids):
        raise ValueError(
            f"No edge names a node's {id_key!r}: the nodes have {listed(ids[:3])}, and the edges "
            f"{listed(sorted(end_ids)[:3])}. Store what the edges name under 'id'."
        )
    value_types: dict[str, bool] = {}
    for key, node in zip(ids, nodes, strict=True):
        is_text = isinstance(node.get(id_key) if is_name else node.pop(id_key), str)
        if value_types.setdefault(key, is_text) != is_text:
            raise ValueError(f"The node ids {key} and {key!r} are the same as text. Rename one.")
        graph.add_node(key, node)
    return ids if is_indexed else None


def _convert_id(value: Any) -> str:
    """Return an id as text, or "" for none."""
    if isinstance(value, dict):  # D3 replaces an edge's ends by their nodes
        value = value.get("id")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or isinstance(value, str):
        return value if value and value.strip() else ""
    return json.dumps(value, ensure_ascii=False) if type(value) is not int else str(value)


def _convert_end(value: Any, indexed_ids: list[str] | None) -> str:
    return _convert_id(value) if indexed_ids is None or value is None else indexed_ids[value]
