"""From a table's rows to the names, descriptions, types and attributes of entities."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from ...graph._columns import TEXT_ROLES
from .._rows import TableRows
from ._base import GraphParts, Source
from ._edges import report_rows

# Row numbers and keys into other tables say nothing about an entity.
_KEY_NAME = re.compile(r"(?i:(?:.*[ _.-])?(?:id|index|uuid)|unnamed: \d+|)|.*[a-z]I[Dd]")
_SEPARATOR = "[|;]"
_TOTAL_NAMES = ("total", "totals", "grand total", "sum", "合计", "总计")


def extract_nodes(
    rows: TableRows,
    source: Source,
    attribute_names: Mapping[int, str] | None = None,
    type_separator: str = _SEPARATOR,
) -> GraphParts:
    """Return what the roles' columns and the attributes say of each id.

    ``attribute_names`` gives the attributes by column index; by default they are all other columns.
    """
    rows.require_ids()
    if not rows.row_count:
        raise ValueError("It has a header and no rows.")
    _skip_total_row(rows, source)
    texts = _collect_texts(rows)
    if source.options.content == "relations":
        return report_rows(GraphParts(relations=texts), rows)
    parts = GraphParts(entities=texts)
    ids = pd.Index(rows.get_values(rows.columns["id"]), dtype=object)
    if "type" in rows.columns:
        parts.types = build_types(ids, rows.columns["type"].filter(rows.is_kept), type_separator)
    if attribute_names is None:
        attribute_names = {} if rows.layout.header is None else dict(enumerate(rows.header))
    attributes: dict[str, pd.Series] = {}
    for index in rows.list_unused():
        name = attribute_names.get(index, "")
        if not (
            _KEY_NAME.fullmatch(name) or name in attributes or index in rows.table.nested_columns
        ):
            with suppress(ValueError):  # binary data
                attributes[name] = rows.get_values(rows.read_column(index))
    parts.attributes = pd.DataFrame(attributes, np.flatnonzero(rows.is_kept)).set_axis(ids)
    return report_rows(parts, rows)


def _skip_total_row(rows: TableRows, source: Source) -> None:
    """Skip a spreadsheet's last row of sums, which would be an entity with outlying attributes."""
    is_last = np.zeros_like(rows.is_kept)
    for row in np.flatnonzero(rows.is_kept)[-1:]:
        entity = rows.columns["id"][row].as_py()
        has_text = any(rows.columns[r][row].as_py() for r in TEXT_ROLES[1:] if r in rows.columns)
        is_last[row] = entity.casefold() in _TOTAL_NAMES and not has_text
        is_last[row] &= entity not in source.options.known_ids
    rows.skip_rows(is_last, "is a total, not an entity")


def _collect_texts(rows: TableRows) -> pd.DataFrame:
    """Return ``name`` and ``description`` by id, and skip rows that contradict earlier ones."""
    roles = filter(rows.columns.__contains__, TEXT_ROLES)
    frame = pd.DataFrame({role: rows.get_values(rows.columns[role]) for role in roles})
    frame = frame.reindex(columns=TEXT_ROLES, fill_value="").astype("str")
    frame["description"] = frame["description"].str.replace(r"\r\n?", "\n", regex=True)
    if not frame["id"].is_unique:
        texts = frame[["name", "description"]]
        firsts = texts.mask(texts == "").groupby(frame["id"]).transform("first").fillna("")
        is_conflict = ((texts != firsts) & (texts != "")).any(axis=1)
        for row, entity in frame["id"][is_conflict].items():
            rows.is_kept[row] = False
            rows.skipped[rows.get_row_number(row)] = f"gives the id {entity!r} a second text"
        frame = firsts.assign(id=frame["id"])[~is_conflict].drop_duplicates("id")
    return frame.astype(object).set_index("id")


def build_types(
    ids: pd.Index, cells: pa.DictionaryArray, separator: str = _SEPARATOR
) -> pd.DataFrame:
    """Return ``entity`` and ``type`` from cells that are lists, or that ``separator`` splits."""
    lists = pd.Series([_split_types(text, separator) for text in cells.dictionary.to_pylist()])
    types = lists.take(cells.indices.to_numpy()).set_axis(ids).explode().dropna()
    return pd.DataFrame({"entity": types.index, "type": types.to_numpy()}, dtype=object)


def _split_types(text: str, separator: str) -> list[str]:
    types = re.split(separator, text)
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            types = [str(item) for item in ast.literal_eval(text)]
    return list(filter(None, map(str.strip, types)))
