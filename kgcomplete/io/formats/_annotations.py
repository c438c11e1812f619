"""The columns that the page and the command write after ``head, relation, tail``."""

import codecs

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph._columns import TRIPLE_ROLES
from .._raw_table import RawTable
from .._rows import TableRows, map_cells, replace_texts
from .._values import TRUTH_VALUES
from ._base import Source

UNDECIDED = "undecided"
REMOVAL = "removal"
NAME_COLUMNS = ("head_name", "relation_name", "tail_name")
ANNOTATIONS = (
    "proposal",
    "probability",
    "error_probability",
    *NAME_COLUMNS,
    "reason",
    "decided_at",
)


def is_decisions_table(table: RawTable, source: Source) -> bool:
    """Return whether a table is read by its own header, since ``columns`` describes other files."""
    if not table.top or table.top[0][:4] != list(TRIPLE_ROLES):
        return False
    header, given = table.top[0], source.options.columns
    if "proposal" in header:
        return True
    if len(header) > len(TRIPLE_ROLES):
        return False
    if not set(given.values()) <= set(TRIPLE_ROLES):
        return True
    # A page of 0.2.0 wrote only these four columns, after a byte-order mark.
    has_labels = all(cell.lower() in TRUTH_VALUES for cell in table.sample_column(3, 1))
    return has_labels and (len(source.paths) > 1 or source.data.startswith(codecs.BOM_UTF8))


def extract_annotations(rows: TableRows) -> dict[str, pa.Array]:
    """Return the columns of ``ANNOTATIONS`` that a table has, and perhaps ``is_undecided``.

    The label of an undecided row becomes false, so that it passes as a label.
    """
    if rows.header[:3] != list(TRIPLE_ROLES[:3]):
        return {}
    columns = {
        rows.header[index]: rows.read_column(index, is_id=True)  # an id loses its formula guard
        for index in rows.list_unused()
        if rows.header[index] in ANNOTATIONS
    }
    if (labels := rows.columns.get("label")) is not None:
        is_undecided = pc.equal(pc.utf8_lower(labels.dictionary), UNDECIDED)
        if np.any(is_undecided):
            columns["is_undecided"] = pa.array(map_cells(labels, is_undecided))
            texts = pc.if_else(is_undecided, "false", labels.dictionary)
            rows.columns["label"] = replace_texts(labels, texts)
    return columns
