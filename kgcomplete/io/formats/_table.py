"""A plain table of triples or of entities: delimited text, a workbook, Parquet or JSON records."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._errors import InputError, Parameter
from ...graph._columns import ROW_ROLES, TRIPLE_ROLES, listed
from .._layout import find_text_layout, find_triple_layout, looks_like_names
from .._rows import TableRows
from .._values import NUMBER_PATTERN, VALUE_PATTERN
from ._annotations import ANNOTATIONS, extract_annotations, is_decisions_table
from ._base import GraphParts, ReadOptions, Source, warn_input
from ._edges import extract_edges
from ._nodes import build_types, extract_nodes
from ._table_source import load_table

# The order of the columns is judged on at most this many rows, spread over the table.
_SAMPLE_SIZE = 2000


def read_table(source: Source) -> GraphParts:
    """Read a table whose columns have known aliases or the usual order, or are given."""
    table, given = load_table(source), source.options.columns
    if source.options.content != "triples":
        return _read_nodes(source)
    if is_decisions_table(table, source):
        given = {}
    rows = TableRows(table, find_triple_layout(table, given))
    rows.add_roles(_find_extra_columns(rows))
    # Later files are often small, and then any row can look like a header.
    if not source.index and rows.layout.header is None and not given:
        _check_unnamed_columns(rows)
    annotations = extract_annotations(rows)
    parts = extract_edges(rows, replace(source, options=replace(source.options, columns=given)))
    for name, column in annotations.items():
        parts.triples = parts.triples.append_column(name, column.filter(rows.is_kept))
    if "proposal" not in annotations:  # a user's own table, whose graph does not hold them
        parts.ignored_columns += [name for name in annotations if name in ANNOTATIONS]
    _add_end_types(parts, rows, source)
    parts.has_relation_column = "relation" in rows.layout.indices
    # Labelled rows and suggestions are about entities, whatever their ids look like.
    is_about_entities = "label" in rows.columns or bool({"head_name", "tail_name"} & {*rows.header})
    parts.may_hold_values = parts.has_relation_column and not is_about_entities
    return parts


def _find_extra_columns(rows: TableRows) -> dict[str, int]:
    """Return the columns ``negated``, and those such as ``source_type`` beside ``source``."""
    if rows.layout.header is None:
        return {}
    keys = [re.sub(r"[\W_]", "", name).casefold() for name in rows.header]
    names = {"negated": "negated"}
    for role in ("head", "tail"):
        names[f"{role} type"] = keys[rows.layout.indices[role]].removesuffix("id") + "type"
    unused = {keys[index]: index for index in rows.list_unused()}
    return {role: unused[name] for role, name in names.items() if name in unused}


def _add_end_types(parts: GraphParts, rows: TableRows, source: Source) -> None:
    frames = [
        build_types(
            pd.Index(rows.get_values(rows.columns[role]), dtype=object),
            rows.columns[f"{role} type"].filter(rows.is_kept),
        )
        for role in ("head", "tail")
        if f"{role} type" in rows.columns
    ]
    if not frames:
        return
    parts.types = pd.concat(frames).drop_duplicates()
    repeated = parts.types["entity"][parts.types["entity"].duplicated()]
    if numbers := list(filter(str.isdigit, repeated)):
        warn_input(
            f"{source.path}: The id {numbers[0]!r} has several types, and is read as one entity. "
            "If each type numbers its own entities, put the type before each id."
        )


def check_edge_lists(files: list[GraphParts], options: ReadOptions) -> GraphParts:
    """Warn if several files of one argument have no relation, since their edges are then alike."""
    names = [parts.path.name for parts in files if parts.path and not parts.has_relation_column]
    if len(names) > 1:
        warn_input(
            f"The files {listed(names)} have no relation column, so all their edges have one "
            "relation. If each file holds another, add a column 'relation' to each."
        )
    return GraphParts()


def _check_unnamed_columns(rows: TableRows) -> None:
    """Refuse a first row that could be a header, and columns that seem to be in another order."""
    kept = np.flatnonzero(rows.is_kept)
    kept = kept[:: len(kept) // _SAMPLE_SIZE + 1]
    if len(kept) < 2:
        return
    sample = {
        role: column.take(kept).dictionary_decode().to_pylist()
        for role, column in rows.columns.items()
    }
    first = {role: cells[0] for role, cells in sample.items()}
    indices = rows.layout.indices
    roles = _find_other_order({role: cells[1:] for role, cells in sample.items()})
    # Names, or ids with their descriptions, would also pass for an edge list.
    is_unlinked = "relation" not in sample and set(sample["head"]).isdisjoint(sample["tail"])
    is_unlinked &= not all(map(str.isdigit, sample["head"] + sample["tail"]))
    if _starts_with_names(rows, sample):
        names = {role: first[old_role] for role, old_role in (roles or {}).items()} or first
        raise InputError(
            t"Row {rows.get_row_number(kept[0])} could be a header or a triple. If it is a header, "
            t"pass {_format_columns(names)} in the order {', '.join(names)}. If it is a triple, "
            t"pass {_format_columns(indices)}."
        )
    if is_unlinked:
        raise InputError(
            t"It has no header and no relation column, and no tail is also a head, as in "
            t"{listed(list(first.values()))}. If it is a list of edges, pass "
            t"{_format_columns(indices)}. If that row is a header, pass {_format_columns(first)}."
        )
    if roles:
        third = "a weight" if "weight" in roles else "the relation"
        other = _format_columns({role: indices[old_role] for role, old_role in roles.items()})
        raise InputError(
            t"It has no header, and the second column looks like the tail and the third like "
            t"{third}, as in {listed(list(first.values()))}. If so, pass {other}. If the order is "
            t"head, relation, tail, pass {_format_columns(indices)}."
        )


def _format_columns(columns: dict[str, str] | dict[str, int]) -> Parameter:
    is_list = tuple(columns) in (ROW_ROLES[: len(columns)], ("head", "tail"))
    return Parameter("columns", list(columns.values()) if is_list else dict(columns))


def _starts_with_names(rows: TableRows, sample: dict[str, list[str]]) -> bool:
    """Return whether the first row reads like column names and is unlike the other rows."""
    first = {role: cells[0] for role, cells in sample.items()}
    if all(re.fullmatch(r"[^\W\d][\w .-]*", cell) for cell in first.values()):
        for role in sample.keys() - {"tail"} if "relation" in sample else sample:
            if len(sample[role]) > 2 and all(
                re.fullmatch(VALUE_PATTERN, c) for c in sample[role][1:]
            ):
                return True
    if len(rows) < 4 or not looks_like_names([first[r] for r in TRIPLE_ROLES[:3] if r in first]):
        return False
    if all(cell.isdigit() for cell in sample["head"]):
        return False

    def count_cells(role: str, cell: str) -> int:
        column = rows.columns[role]
        code = column.dictionary.index(cell).as_py()
        return int(np.count_nonzero(column.indices.to_numpy() == code))

    ends = ("head", "tail")
    if sum(count_cells(role, first[end]) for role in ends for end in ends) > 2:
        return False
    # A cell that occurs once is unusual only where most cells recur.
    if "relation" not in first:
        counts = pd.Series(sample["head"] + sample["tail"]).value_counts()
        return bool((counts == 1).sum() - 2 <= len(counts) / 2)
    counts = np.bincount(rows.columns["relation"].indices.to_numpy()[rows.is_kept])
    is_unique = count_cells("relation", first["relation"]) == 1
    is_value = all(re.fullmatch(VALUE_PATTERN, cell) for cell in sample["tail"][1:])
    return is_unique and (is_value or (counts == 1).sum() - 1 <= len(rows) / 2)


def _find_other_order(sample: dict[str, list[str]]) -> dict[str, str] | None:
    """Return by role the column to take, if the second looks like the tail."""
    if "relation" not in sample:
        return None
    heads, seconds, thirds = (set(sample[role]) for role in TRIPLE_ROLES[:3])
    is_numeric = all(re.fullmatch(NUMBER_PATTERN, cell) for cell in thirds)
    is_decimal = is_numeric and not all(map(str.isdigit, thirds))
    # Numbered relations share their numbers with entities.
    can_compare = is_decimal or not all(map(str.isdigit, seconds))
    is_linked = (
        can_compare and len(heads & seconds) >= max(2, len(seconds) / 4) and not heads & thirds
    )
    is_varied = len(seconds) >= max(8, 3 * len(thirds)) and not (can_compare and heads & thirds)
    if not (is_linked or is_varied):
        return None
    if is_decimal or (is_numeric and not all(map(str.isdigit, heads))):
        return {"head": "head", "tail": "relation", "weight": "tail"}
    return {role: role for role in sample} | {"relation": "tail", "tail": "relation"}


def _read_nodes(source: Source) -> GraphParts:
    table, given, known_ids = load_table(source), source.options.columns, source.options.known_ids
    second_role = "name" if source.options.content == "relations" else "description"
    rows = TableRows(table, find_text_layout(table, given, known_ids, second_role))
    if rows.layout.header is None and not given and len(rows):
        row = int(rows.is_kept.argmax())
        first = [column[row].as_py() for column in rows.columns.values()]
        ids = pd.Index(rows.get_values(rows.columns["id"]), dtype=object)
        matched = known_ids.get_indexer(ids) >= 0
        is_header = len(rows) > 3 and looks_like_names(first) and matched[1:].all()
        if not matched[0] and matched.any() and (is_header or not any(first[1:])):
            advice = Parameter("description_columns", list(rows.layout.indices.values()))
            raise InputError(
                t"Row {rows.get_row_number(row)} is {listed(first)}, and no triple has that id. If "
                t"it is a title, delete it. If it is a header, pass its names as "
                t"{Parameter('description_columns')}. If it is a description, pass {advice}."
            )
    return extract_nodes(rows, source)
