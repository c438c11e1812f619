"""The files of ``neo4j-admin database import``, whose header may be a file of its own."""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ...graph._columns import (
    COLUMN_ALIASES,
    MEASURE_ROLES,
    NEO4J_FIELD,
    TRIPLE_ROLES,
    find_columns,
    usual_columns,
)
from .._files import plain_name, read_bytes
from .._layout import build_layout, find_header
from .._raw_table import TEXT, RawTable
from .._rows import TableRows, fill_cells, match_cells, prefix_cells, repeat_cell, replace_texts
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._nodes import extract_nodes
from ._table_source import TEXT_SUFFIXES, load_table

_MAX_HEADER_BYTES = 2**16
_ID_FIELD = re.compile(rb"(?i):(?:START_|END_)?ID\b")
_KEYWORD_ROLES = {":ID": "id", ":START_ID": "head", ":END_ID": "tail", ":TYPE": "relation"}
_KEYWORD_ROLES[":LABEL"] = "type"
_PROPERTY = re.compile(r"(.*?)(?::(\w+)(\[\])?(?:\{.*\})?)?")
# What distinguishes the names of a header file and of its data files.
_PART_NAME = re.compile(r"(?i)(?:^|[ ._-]+)(?:headers?|part[ ._-]?\d+|data|rows|\d+)(?=$|[ ._-])")


def is_neo4j(source: Source) -> bool:
    """Return whether the file, or its header file, has a field such as ``:START_ID``."""
    return _find_header_row(load_table(source)) is not None or bool(_find_header_file(source))


def read_neo4j(source: Source) -> GraphParts:
    """Read relationships or nodes. An id under ``:ID(Person)`` becomes ``Person:1``."""
    table, given = load_table(source), source.options.columns
    if _find_header_row(table) is None:
        data = _find_header_file(source) + b"\n" + source.data.removeprefix(b"\xef\xbb\xbf")
        table = replace(load_table(replace(source, data=data)), named=True)
    row = _find_header_row(table) or 0
    if source.suffix in TEXT_SUFFIXES and not any(map(any, table.top[row + 1 :])):
        return GraphParts()
    header = table.top[row]
    fields = [NEO4J_FIELD.fullmatch(name) for name in header]
    groups: dict[str, list[int]] = {}
    for index, field in enumerate(fields):
        if field and (role := _KEYWORD_ROLES.get(_get_keyword(field))):
            groups.setdefault(role, []).append(index)
    is_nodes = "id" in groups and "head" not in groups
    if not is_nodes and not {"head", "tail"} <= groups.keys():
        raise ValueError("A relationship file needs both :START_ID and :END_ID.")
    roles = ("id", "type") if is_nodes else TRIPLE_ROLES[:3]
    properties = [_PROPERTY.fullmatch(name) for name in header]
    names = ["" if f or not p or p[3] else p[1] for f, p in zip(fields, properties, strict=True)]
    chosen = (
        find_columns(header, (), given) if is_nodes != (source.options.content == "triples") else {}
    )
    groups = {role: groups[role] for role in roles if role in groups}
    groups |= {
        role: [index] for role, index in chosen.items() if [index] != groups.get(role, [])[:1]
    }
    indices = {role: group[0] for role, group in groups.items()}
    if not set(TRIPLE_ROLES[:3]) <= chosen.keys():
        indices = usual_columns(names, ["description"] if is_nodes else MEASURE_ROLES) | indices
    rows = TableRows(table, build_layout(table, row, indices))
    spaces = {role: field[2] for role, i in indices.items() if (field := fields[i]) and field[2]}
    for role in groups.keys() & {"id", "head", "tail"}:
        _join_ids(rows, role, groups[role], f"{spaces[role]}:" if role in spaces else "", source)
    if not is_nodes:
        # The importer takes the type from its command line, where it is usually the file's name.
        return extract_edges(rows, source, _strip_part_name(source.path) or source.path.stem)
    if "name" not in rows.columns:
        id_name = header[indices["id"]].partition(":")[0] if len(groups["id"]) == 1 else ""
        add_names(rows, [id_name if i == indices["id"] else n for i, n in enumerate(names)])
    _add_labels(rows, groups.get("type", []), spaces.get("id"))
    attribute_names = {
        index: names[index]
        for index, match in enumerate(properties)
        if match and not _is_opaque(match[2] or "", table, index, row + 1)
    }
    return extract_nodes(rows, source, attribute_names)


def add_names(rows: TableRows, names: list[str]) -> None:
    """Name each node by the first alias of ``name``, such as ``title``, that it has a value for."""
    keys = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    for alias in filter(keys.__contains__, COLUMN_ALIASES["name"].split()):
        column = rows.read_column(keys.index(alias))
        rows.columns["name"] = fill_cells(rows.columns.get("name", column), column)


def _is_opaque(property_type: str, table: RawTable, index: int, start: int) -> bool:
    """Return whether a property is no quantity, although it may look like one."""
    if property_type.lower() in ("string", "char"):
        return all(re.fullmatch(r"[\d.,+-]+", cell) for cell in table.sample_column(index, start))
    return property_type.lower() in ("point", "duration", "time", "localtime", "vector")


def _join_ids(rows: TableRows, role: str, indices: list[int], prefix: str, source: Source) -> None:
    """Make one id of the columns of a composite id, and put its id space before it."""
    column = rows.columns[role]
    if len(indices) > 1:
        parts = [rows.read_column(index, is_id=True) for index in indices]
        for part in parts:
            rows.skip_rows(match_cells(part, ""), f"lacks a part of its {role}")
        escaped = [
            replace_texts(p, pc.replace_substring_regex(p.dictionary, r"[|\\]", r"\\\0"))
            for p in parts
        ]
        column, concatenated = _join_cells(escaped, "|"), _join_cells(parts, "")
        # Older importers refer to such a node by its parts with nothing between them.
        known_ids = source.options.known_ids
        if not any(prefix + text in known_ids for text in column.dictionary.to_pylist()):
            is_used = any(
                prefix + text in known_ids for text in concatenated.dictionary.to_pylist()
            )
            column = concatenated if is_used else column
    rows.columns[role] = prefix_cells(column, prefix) if prefix else column


def _join_cells(columns: list[pa.DictionaryArray], separator: str) -> pa.DictionaryArray:
    cells = [column.dictionary_decode() for column in columns]
    return pc.binary_join_element_wise(*cells, pa.scalar(separator, TEXT)).dictionary_encode()


def _add_labels(rows: TableRows, indices: list[int], id_space: str | None) -> None:
    """Take the types from each ``:LABEL`` and ``:ID{label:...}``, or else from the id space."""
    columns = [rows.read_column(index) for index in indices]
    option = re.search(r"\{.*?\blabel:\s*['\"]?([^,}'\"]+)", rows.header[rows.layout.indices["id"]])
    if label := option[1] if option else None if columns else id_space:
        columns.append(repeat_cell(label, len(rows.is_kept)))
    if columns:
        rows.columns["type"] = _join_cells(columns, ";")


def _get_keyword(field: re.Match[str]) -> str:
    return field[1].upper().replace(" ", "_")


def _find_header_row(table: RawTable) -> int | None:
    for row, cells in enumerate(table.top):
        fields = [_get_keyword(field) for field in map(NEO4J_FIELD.fullmatch, cells) if field]
        if {":START_ID", ":END_ID"} <= set(fields):
            return row
        # An id such as "dc:id" in a row of data is no header.
        is_explicit = any(re.search(r":ID\b|^:|:id\(|(?i:id):id", cell) for cell in cells)
        is_explicit &= all(NEO4J_FIELD.fullmatch(cell) for cell in cells if cell.startswith(":"))
        if any(field.endswith("ID") for field in fields) and is_explicit:
            return row
        if sum(map(bool, cells)) > 1:
            break
    return None


def _find_header_file(source: Source) -> bytes:
    """Return the header in an earlier file of the list, or else in a file named like this one."""
    if source.suffix not in TEXT_SUFFIXES or source.options.columns:
        return b""
    table = load_table(source)
    if find_header(table, TRIPLE_ROLES[:3], {}) is not None:
        return b""
    name, directory = _strip_part_name(source.path), source.path.expanduser().parent
    beside = sorted(directory.glob("*header*", case_sensitive=False))
    beside = [path for path in beside if _strip_part_name(path) == name]
    earlier = source.paths[: source.index][::-1]
    # Of several given headers, the one of this file's name wins, and then the nearest.
    earlier.sort(key=lambda path: _strip_part_name(path) != name)
    for path in earlier + beside:
        is_candidate = (
            plain_name(path).suffix.lower() == source.suffix and path.expanduser().is_file()
        )
        if is_candidate and path.expanduser().stat().st_size < _MAX_HEADER_BYTES:
            line = read_bytes(path, lambda _: 2**30)[0].strip()
            if len(line.splitlines()) == 1 and _ID_FIELD.search(line):
                return line
    return b""


def _strip_part_name(path: Path) -> str:
    return _PART_NAME.sub("", plain_name(path).stem).strip(" ._-")
