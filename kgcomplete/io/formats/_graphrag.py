"""The ``relationships`` and ``entities`` tables of Microsoft's GraphRAG."""

import pyarrow as pa

from ...graph._columns import MEASURE_ROLES
from .._raw_table import TEXT
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._nodes import extract_nodes
from ._table_source import has_columns, load_table, select_columns

_OWN_COLUMNS = ("human_readable_id", "text_unit_ids")
# Layout coordinates, and a count of edges that would reveal held-out facts.
_DERIVED_COLUMNS = ("x", "y", "degree", "community", "level")


def is_graphrag(source: Source) -> bool:
    """Return whether the table has GraphRAG's bookkeeping columns."""
    if source.options.content == "triples":
        return any(has_columns(source, "source", "target", name) for name in _OWN_COLUMNS)
    titles = ("title", "name")
    return any(has_columns(source, "id", title, name) for name in _OWN_COLUMNS for title in titles)


def read_graphrag(source: Source) -> GraphParts:
    """Read edges, which have a sentence and no relation, or the entities by title."""
    table, given = load_table(source), source.options.columns
    if source.options.content == "triples":
        names = {"head": "source", "tail": "target"}
        rows = select_columns(table, names.values(), names, given, ["relation", *MEASURE_ROLES])
        return extract_edges(rows, source)
    title = "title" if has_columns(source, "title") else "name"
    rows = select_columns(table, [title], {"id": title}, given, ["description", "type"])
    ids = rows.get_values(rows.columns["id"])
    if "description" in rows.columns and not ids.is_unique:
        # A title that was extracted with two types has two rows.
        texts = rows.get_values(rows.columns["description"]).astype(object)
        joined = texts.groupby(ids).transform(lambda group: " ".join(filter(None, group.unique())))
        cells = joined.reindex(range(len(rows.is_kept)), fill_value="")
        rows.columns["description"] = pa.array(cells, TEXT).dictionary_encode()
    attributes = {i: name for i, name in enumerate(rows.header) if name not in _DERIVED_COLUMNS}
    return extract_nodes(rows, source, attributes)
