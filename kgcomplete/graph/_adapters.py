"""Rows and node data from other libraries' frames and from networkx graphs."""

import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
lazy import narwhals as nw

from .._errors import InputError, InputWarning, Parameter
from ._columns import MEASURE_ROLES, TEXT_ROLES, find_columns, listed, usual_columns
from ._rows import DEFAULT_RELATION
from ._tables import build_index
from ._values import parse_values


def is_network(value: Any) -> bool:
    """Return whether ``value`` is a networkx graph, without importing networkx."""
    return "networkx" in sys.modules and isinstance(value, sys.modules["networkx"].Graph)


def to_pandas(value: Any) -> Any:
    """Return another library's data frame as a pandas frame, and anything else unchanged."""
    frame = value if isinstance(value, pd.DataFrame) else nw.from_native(value, pass_through=True)
    return value if frame is value else frame.lazy().collect().to_pandas()


@dataclass
class NodeData:
    """The columns of a node table by role, each indexed by entity id."""

    name: pd.Series | None = None
    description: pd.Series | None = None
    type: pd.Series | None = None
    attributes: pd.DataFrame | None = None
    ignored_columns: list[Any] = field(default_factory=list)


def split_description_frame(frame: pd.DataFrame) -> NodeData:
    """Return the texts, types and attributes in a frame that was passed as ``descriptions``."""
    found = find_columns(list(frame.columns), TEXT_ROLES, {})
    if not found.keys() - {"id"}:
        raise ValueError(
            "A frame of descriptions needs a column named description or name; it has "
            f"{listed(list(frame.columns))}."
        )
    if "id" in found or (isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1):
        frame = frame.set_axis(pd.Index(frame.iloc[:, found.setdefault("id", 0)]))
    return _split_node_table(frame, found)


def _split_node_table(frame: pd.DataFrame, found: dict[str, int]) -> NodeData:
    unused = ["" if index in found.values() else name for index, name in enumerate(frame)]
    found |= usual_columns(unused, ["type"])
    nodes = NodeData(**{role: frame.iloc[:, i] for role, i in found.items() if role != "id"})
    attributes = {}
    for index, (name, column) in enumerate(frame.items()):
        if index in found.values():
            continue
        if name not in attributes and (values := parse_values(column)) is not None:
            attributes[name] = values
        else:
            nodes.ignored_columns.append(name)
    nodes.attributes = pd.DataFrame(attributes, frame.index)
    return nodes


def read_network_nodes(network: Any) -> NodeData:
    """Return the texts, types and attributes of a networkx graph's nodes."""
    frame = pd.DataFrame(list(network.nodes.values()), build_index(network), dtype=object)
    return _split_node_table(frame, usual_columns(list(frame.columns), ["name", "description"]))


def read_network_edges(network: Any, given: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Any]]:
    """Return a networkx graph's edges as rows, and the names of their ignored attributes.

    An undirected edge is a row in each direction.
    """
    edges = list(network.edges(data=True, **{"keys": True} if network.is_multigraph() else {}))
    data = pd.DataFrame([edge[-1] for edge in edges], pd.RangeIndex(len(edges)), dtype=object)
    found = find_columns(list(data.columns), ["relation", *MEASURE_ROLES], given)
    # Keys that networkx makes up are numbers.
    keys = [edge[2] if isinstance(edge[2], str) else None for edge in edges]
    relations = pd.Series(keys, dtype=object)
    if "relation" in found:
        relations = data.iloc[:, found["relation"]].combine_first(relations)
    elif relations.isna().all():
        relations[:] = DEFAULT_RELATION
        if texts := [name for name in data if pd.api.types.infer_dtype(data[name]) == "string"]:
            message = (
                t"The edges have no attribute 'relation', so all are read as {DEFAULT_RELATION!r}. "
                t"If {texts[0]!r} is it, pass {Parameter('columns', {'relation': texts[0]})}."
            )
            warnings.warn(InputWarning(message), stacklevel=3)
    if relations.isna().any():
        head, tail, *_ = edges[relations.isna().argmax()]
        raise InputError(
            t"The edge from {head!r} to {tail!r} has no relation. Give each edge the attribute "
            t"'relation', or name the attribute with {Parameter('columns')}."
        )
    heads, tails = (pd.Series([edge[end] for edge in edges], dtype=object) for end in (0, 1))
    rows = pd.DataFrame({"head": heads, "relation": relations, "tail": tails})
    for role in found.keys() - {"relation"}:
        rows[role] = data.iloc[:, found[role]]
    if not network.is_directed():
        reverse = rows[heads != tails].rename(columns={"head": "tail", "tail": "head"})
        rows = pd.concat([rows, reverse]).sort_index(kind="stable", ignore_index=True)
    return rows, [name for index, name in enumerate(data) if index not in found.values()]
