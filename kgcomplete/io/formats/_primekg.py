"""Tables shaped like PrimeKG's, where ``x_id`` is unique only within ``x_type``."""

import pandas as pd

from ..._errors import InputError, Parameter
from ...graph._columns import MEASURE_ROLES
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._nodes import extract_nodes
from ._table_source import has_columns, load_table, select_columns

_NODE_COLUMNS = {"id": "node_index", "name": "node_name", "type": "node_type"}
_ENDS = {"head": "x", "tail": "y"}


def is_primekg(source: Source) -> bool:
    """Return whether the header is that of ``kg.csv``, ``edges.csv`` or ``nodes.csv``."""
    if source.options.content != "triples":
        return has_columns(source, "node_index", "node_name")
    return has_columns(source, "x_index", "y_index") or has_columns(source, "x_id", "y_id")


def read_primekg(source: Source) -> GraphParts:
    """Read entities by their index, with their names and types."""
    table, given = load_table(source), source.options.columns
    if source.options.content != "triples":
        rows = select_columns(table, ["node_index"], _NODE_COLUMNS, given, ["description"])
        return extract_nodes(rows, source)
    key = "index" if has_columns(source, "x_index", "y_index") else "id"
    names = {role: f"{end}_{key}" for role, end in _ENDS.items()}
    header = list(names.values())
    names |= {f"{r} {n}": f"{end}_{n}" for r, end in _ENDS.items() for n in ("name", "type")}
    rows = select_columns(table, header, names, given, ["relation", *MEASURE_ROLES])
    parts = extract_edges(rows, source)
    frames = []
    for role in _ENDS:
        roles = {"id": role, "name": f"{role} name", "type": f"{role} type"}
        columns = {name: rows.columns[key] for name, key in roles.items() if key in rows.columns}
        distinct = rows.select_distinct(columns.values())
        frames.append(pd.DataFrame({name: distinct.get_values(c) for name, c in columns.items()}))
    nodes = pd.concat(frames).reindex(columns=["id", "name", "type"]).astype(object).fillna("")
    types = nodes.loc[nodes["type"] != "", ["id", "type"]].drop_duplicates()
    if len(repeated := types["id"][types["id"].duplicated()]):
        entity = repeated.iloc[0]
        values = types["type"][types["id"] == entity].tolist()
        advice = t"Make the ids unique, for example by putting the type before each."
        if key == "index":
            advice = t"Pass {Parameter('columns', {'head': 'x_index', 'tail': 'y_index'})}."
        raise InputError(
            t"The id {entity!r} has several values of x_type or y_type, "
            t"{values}, so distinct nodes would merge. {advice}"
        )
    parts.types = types.rename(columns={"id": "entity"})
    named = nodes[nodes["name"] != ""].drop_duplicates("id").set_index("id")
    parts.entities = named[["name"]].assign(description="")
    return parts
