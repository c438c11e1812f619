"""From a table's rows to triples, with their labels, weights and times."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._errors import InputError, Parameter
from ...graph import Schema, parse_values
from ...graph._columns import MEASURE_ROLES, TRIPLE_ROLES
from ...graph._rows import DEFAULT_RELATION, convert_times
from .._rows import TableRows, map_cells, repeat_cell
from .._values import MISSING_PATTERN, TRUTH_VALUES, describe_unreadable
from ._base import GraphParts, Source, warn_input


def extract_edges(rows: TableRows, source: Source, relation: str = DEFAULT_RELATION) -> GraphParts:
    """Return the triples of the roles' columns. With no column for it, ``relation`` is theirs."""
    rows.columns.setdefault("relation", repeat_cell(relation, len(rows.is_kept)))
    rows.require_ids()
    columns = {role: rows.columns[role] for role in TRIPLE_ROLES[:3]}
    labels = [_parse_labels(rows, role) for role in ("label", "negated") if role in rows.columns]
    if labels:
        columns["label"] = np.logical_and.reduce(labels)
    ignored = []
    for role in filter(rows.columns.__contains__, MEASURE_ROLES):
        if (values := _parse_measure(rows, role, source)) is None:
            ignored.append(rows.header[rows.layout.indices[role]])
        else:
            columns[role] = pa.array(values, from_pandas=True)
    table = pa.table(columns)
    triples = table if rows.is_kept.all() else table.filter(rows.is_kept)
    return report_rows(GraphParts(triples, ignored_columns=ignored), rows)


def report_rows(parts: GraphParts, rows: TableRows) -> GraphParts:
    """Return ``parts`` with the table's skipped rows and unused columns."""
    unused = [rows.header[index] or f"column {index}" for index in rows.list_unused()]
    return replace(
        parts,
        ignored_columns=parts.ignored_columns + unused,
        skipped_rows=rows.skipped,
        row_count=rows.row_count,
        row_unit=rows.table.row_unit,
    )


def add_reverse_edges(parts: GraphParts, is_undirected: np.ndarray) -> GraphParts:
    """Add the reverse of these triples. A relation that has no others is symmetric."""
    triples = parts.triples
    relations = triples["relation"].to_numpy()
    symmetric = sorted(set(relations[is_undirected]) - set(relations[~is_undirected]))
    is_loop = triples["head"].to_numpy() == triples["tail"].to_numpy()
    reverse = triples.filter(is_undirected & ~is_loop).rename_columns(
        {"head": "tail", "tail": "head"}
    )
    triples = pa.concat_tables([triples, reverse.select(triples.column_names)])
    return replace(parts, triples=triples, schema=Schema(symmetric=symmetric))


def _suggest_id_columns(rows: TableRows) -> Parameter:
    """Return the option that reads the ids and no other column."""
    indices = [rows.layout.indices[r] for r in TRIPLE_ROLES[:3] if r in rows.layout.indices]
    is_named = rows.layout.header is not None
    return Parameter("columns", [rows.header[index] if is_named else index for index in indices])


def _parse_labels(rows: TableRows, role: str) -> np.ndarray:
    """Return whether each row is true. An empty ``negated`` is false."""
    column = rows.columns[role]
    truth = TRUTH_VALUES | (dict.fromkeys(["", "null", "none"], False) if role == "negated" else {})
    values = [truth.get(text.lower()) for text in column.dictionary.to_pylist()]
    is_invalid = map_cells(column, np.array([value is None for value in values], dtype=bool))
    invalid_rows = np.flatnonzero(is_invalid & rows.is_kept)
    if role == "label" and len(invalid_rows) > len(rows) / 2:
        raise InputError(
            t"Row {rows.get_row_number(invalid_rows[0])} has a label that is neither true nor "
            t"false: {column[invalid_rows[0]].as_py()!r}. If that column is no label, pass "
            t"{_suggest_id_columns(rows)}."
        )
    rows.skip_rows(is_invalid, f"has a value of {role} that is neither true nor false")
    return map_cells(column, np.array(values, dtype=bool)) != (role == "negated")


def _expand_compact_dates(texts: pd.Series) -> pd.Series:
    """Write 20200403 as 2020-04-03, if all are such dates."""
    pattern = r"((?:1[89]|20)[0-9]{2})(0[1-9]|1[0-2])([0-3][0-9])"
    is_compact = texts.dropna().str.fullmatch(pattern).all()
    return texts.str.replace(pattern, r"\1-\2-\3", regex=True) if is_compact else texts


def _parse_measure(rows: TableRows, role: str, source: Source) -> np.ndarray | None:
    """Return the weights or the times, or None if the column is empty or holds something else."""
    column, name = rows.columns[role], rows.header[rows.layout.indices[role]]
    codes = column.indices.to_numpy()
    is_used = np.bincount(codes[rows.is_kept], minlength=len(column.dictionary)) > 0
    texts = pd.Series(pd.array(column.dictionary, dtype="str"))
    texts = texts.where(is_used & ~texts.str.fullmatch(MISSING_PATTERN))
    if texts.isna().all():
        return None
    if role == "time":
        values = convert_times(_expand_compact_dates(texts))
        if values is not None and texts.dropna().str.fullmatch(r"[0-9]{5}(\.[0-9]+)?").all():
            warn_input(
                t"{source.path}: The column {name!r} has numbers such as {texts.dropna().iloc[0]}, "
                t"which are read as seconds since 1970. If they are a spreadsheet's dates, write "
                t"them as 2020-04-03."
            )
    else:
        parsed = parse_values(texts)
        values = parsed.to_numpy() if parsed is not None and parsed.dtype == float else None
    if values is None:
        message = t"The column {name!r} is not a {role}: {describe_unreadable(texts)}"
        if role in source.options.columns or rows.layout.header is None:
            raise InputError(t"{message} To ignore it, pass {_suggest_id_columns(rows)}.")
        warn_input(t"{source.path}: {message} The column is ignored.")
        return None
    if role == "weight" and (is_invalid := (values < 0) | np.isinf(values)).any():
        row = (is_invalid[codes] & rows.is_kept).argmax()
        raise InputError(
            t"Row {rows.get_row_number(row)} has the weight {column[row].as_py()}, but a weight "
            t"is at least 0. To ignore the column {name!r}, pass {_suggest_id_columns(rows)}."
        )
    return values[codes]
