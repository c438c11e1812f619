"""RecBole's atomic files, whose header gives each field a type, as in ``head_id:token``."""

import re

from ...graph._columns import NODE_ROLES, ROW_ROLES, find_columns, listed
from .._layout import build_layout
from .._raw_table import RawTable
from .._rows import TableRows, prefix_cells
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._nodes import extract_nodes
from ._table_source import load_table

SUFFIXES = (".kg", ".inter", ".link", ".item", ".user")

_FIELD = re.compile(r"(.+):(token|token_seq|float|float_seq)", re.IGNORECASE)
_EDGE_FIELDS = {
    ("user_id", "item_id"): "interacts_with",
    ("item_id", "entity_id"): "linked_to",
    ("source_id", "target_id"): "related_to",
}
# Users and items are each numbered from 1.
_PREFIXES = {"user_id": "user:", "item_id": "item:"}


def is_recbole(source: Source) -> bool:
    """Return whether the header's cells have RecBole's types."""
    return _find_header_row(load_table(source)) is not None


def read_recbole(source: Source) -> GraphParts:
    """Read triples, interactions or links, or the features of users or items."""
    table = load_table(source)
    if (row := _find_header_row(table)) is None:
        raise ValueError("Expected RecBole's header, with fields such as head_id:token.")
    header = table.top[row]
    names = [cell.rsplit(":", 1)[0].lower() for cell in header]
    given = {r: header.index(c) if c in header else c for r, c in source.options.columns.items()}
    relation = ""
    if source.options.content != "triples":
        # The title of a movie is "movie_title".
        aliases = ["title" if name.endswith("_title") else name for name in names]
        indices = find_columns(aliases, NODE_ROLES, {"id": 0} | given)
    else:
        for ends, name in _EDGE_FIELDS.items():
            if set(ends) <= set(names) and not relation:
                relation, given = name, dict(zip(("head", "tail"), ends, strict=True)) | given
        indices = find_columns(names, ROW_ROLES, given)
        if not {"head", "tail"} <= indices.keys() or not (relation or "relation" in indices):
            raise ValueError(f"Expected head_id, relation_id and tail_id; it has {listed(header)}.")
    rows = TableRows(table, build_layout(table, row, indices))
    for role, index in indices.items():
        if prefix := _PREFIXES.get(names[index]):
            rows.columns[role] = prefix_cells(rows.columns[role], prefix)
    if source.options.content == "triples":
        return extract_edges(rows, source, relation)
    scalars = {i: name for i, name in enumerate(names) if not header[i].lower().endswith("_seq")}
    return extract_nodes(rows, source, scalars)


def _find_header_row(table: RawTable) -> int | None:
    for row, cells in enumerate(table.top):
        if sum(bool(_FIELD.fullmatch(cell)) for cell in cells) > max(1, sum(map(bool, cells)) / 2):
            return row
    return None
