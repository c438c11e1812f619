"""Gephi's edge table. Its node table is a plain table of ``Id`` and ``Label``."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph._columns import MEASURE_ROLES, usual_columns
from ...graph._rows import DEFAULT_RELATION
from .._layout import find_named_row
from .._rows import fill_cells, map_cells, match_cells, repeat_cell
from ._base import GraphParts, Source
from ._edges import add_reverse_edges, extract_edges
from ._table_source import load_table, select_columns

_ENDS = ("source", "target")
_DIRECTIONS = ("directed", "undirected", "mutual")


def is_gephi(source: Source) -> bool:
    """Return whether ``Type`` holds directions and not relations, or a ``Label`` is empty."""
    table = load_table(source)
    if source.options.content != "triples" or not (named := find_named_row(table, _ENDS)):
        return False
    row, indices = named
    cells = {n: table.sample_column(indices[n], row + 1) for n in ("type", "label") if n in indices}
    if cells.get("type"):
        return sum(cell.lower() in _DIRECTIONS for cell in cells["type"]) > len(cells["type"]) / 2
    return "timeset" in indices or (cells.get("label") == [] and "relation" not in indices)


def read_gephi(source: Source) -> GraphParts:
    """Read edges. An undirected one is a triple in each direction."""
    names = {"head": "source", "tail": "target", "direction": "type"}
    rows = select_columns(load_table(source), _ENDS, names, source.options.columns, MEASURE_ROLES)
    unused = {index: rows.header[index].casefold() for index in rows.list_unused()}
    while "relation" not in rows.columns:
        # Gephi itself tells parallel edges apart by Kind.
        aliases = {i: "edgetype" if name == "kind" else name for i, name in unused.items()}
        found = usual_columns(
            [aliases.get(index, "") for index in range(len(rows.header))], ["relation"]
        )
        if not found:
            break
        del unused[found["relation"]]
        column = rows.read_column(found["relation"], is_id=True)
        if not match_cells(column, "")[rows.is_kept].all():
            rows.columns["relation"] = fill_cells(
                column, repeat_cell(DEFAULT_RELATION, len(column))
            )
    is_undirected = np.zeros_like(rows.is_kept)
    if (column := rows.columns.get("direction")) is not None:
        directions = pc.utf8_lower(column.dictionary)
        is_known = pc.is_in(directions, pa.array(["", *_DIRECTIONS]))
        rows.skip_rows(~map_cells(column, is_known), "is neither Directed nor Undirected")
        is_undirected = map_cells(column, pc.is_in(directions, pa.array(_DIRECTIONS[1:])))
    parts = extract_edges(rows, source)
    return add_reverse_edges(parts, is_undirected[rows.is_kept])
