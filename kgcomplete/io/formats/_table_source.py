"""A source's cells, for the formats that are tables with certain columns."""

import codecs
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from ..._errors import InputError, Parameter
from ...graph._columns import NODE_ROLES, TRIPLE_ROLES, find_columns, usual_columns
from .._delimited import read_delimited
from .._excel import read_sheets
from .._json import build_table, parse_json
from .._layout import build_layout, find_header, find_named_row
from .._parquet import read_parquet
from .._raw_table import RawTable
from .._rows import TableRows
from ._base import Source

TEXT_SUFFIXES = (".tsv", ".csv", ".txt", ".tab", ".dat", ".edgelist", ".edges", "")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_tables: WeakKeyDictionary[Source, RawTable] = WeakKeyDictionary()


def load_table(source: Source) -> RawTable:
    """Return a file's cells, which are parsed once for all content tests and the reader."""
    if source not in _tables:
        _tables[source] = _parse_table(source)
    return _tables[source]


def has_columns(source: Source, *names: str) -> bool:
    """Return whether a row near the top has all these lower-case names."""
    return find_named_row(load_table(source), names) is not None


def select_columns(
    table: RawTable,
    header_names: Iterable[str],
    names: Mapping[str, str],
    given: Mapping[str, str | int],
    alias_roles: Iterable[str] = (),
) -> TableRows:
    """Return the rows under the header that has ``header_names``.

    A role's column is the ``given`` one, or else that of ``names``, if it is there. Those of
    ``alias_roles`` may also have one of their aliases.
    """
    if (named := find_named_row(table, header_names)) is None:
        raise ValueError(f"Expected the columns {', '.join(header_names)}.")
    header, name_indices = named
    cells = table.top[header]
    indices = find_columns(cells, (), given)
    for role, name in names.items():
        if name in name_indices and name_indices[name] not in indices.values():
            indices.setdefault(role, name_indices[name])
    free = ["" if index in indices.values() else cell for index, cell in enumerate(cells)]
    if not set(TRIPLE_ROLES[:3]) <= given.keys():
        indices |= usual_columns(free, [role for role in alias_roles if role not in indices])
    return TableRows(table, build_layout(table, header, indices))


def _parse_table(source: Source) -> RawTable:
    options = source.options
    min_columns = 3 if options.content == "triples" else 2
    # The encoding that other files need must not garble the review page's export.
    encoding = "utf-8" if source.data.startswith(codecs.BOM_UTF8) else options.encoding
    if not source.data:
        raise ValueError("It is empty.")
    if source.suffix in PARQUET_SUFFIXES:
        return read_parquet(source.data)
    if source.suffix in JSON_SUFFIXES:
        records, row_unit = parse_json(source.data, encoding)
        return build_table(_convert_records(records, options.content), row_unit)
    if source.suffix not in WORKBOOK_SUFFIXES:
        return read_delimited(source.data, source.suffix, encoding, min_columns)
    if not (tables := read_sheets(source.data, options.sheet)):
        raise ValueError("It is empty.")
    roles = TRIPLE_ROLES[:3] if options.content == "triples" else NODE_ROLES
    wide = [name for name, table in tables.items() if len(table.top[0]) >= min_columns]
    headed = [
        name for name in wide if find_header(tables[name], roles, options.columns) is not None
    ]
    if options.content != "triples" and len(headed) > 1:  # a sheet of edges may have id and type
        headed = [
            n for n in headed if find_header(tables[n], TRIPLE_ROLES[:3], {}) is None
        ] or headed
    if len(choices := headed or wide or list(tables)) > 1:
        name = "sheet" if options.content == "triples" else "description_sheet"
        advice = Parameter(name, choices[0])
        raise InputError(t"Any of the sheets {choices} could be meant. Pass one, as in {advice}.")
    return tables[choices[0]]


def _convert_records(records: Iterable[Any], content: str) -> Iterable[Any]:
    """Unwrap ``{"triples": [...]}`` and ``{id: text}``, and name the items of a triple's array."""
    if isinstance(records, list) and len(records) == 1 and isinstance(only := records[0], dict):
        lists = {k: v for k, v in only.items() if isinstance(v, list) and v}
        lists = {k: v for k, v in lists.items() if isinstance(v[0], dict | list)}
        if len(lists) > 1:
            raise ValueError(f"Expected one list of records; it has {list(lists)}.")
        if lists:
            records = lists.popitem()[1]
        elif content != "triples" and len(usual_columns(list(only), NODE_ROLES)) < 2:
            role = "name" if content == "relations" else "description"
            records = [
                (value if isinstance(value, dict) else {role: value}) | {"id": key}
                for key, value in only.items()
            ]
    for record in records:
        is_triple = content == "triples" and isinstance(record, list) and len(record) == 3
        yield dict(zip(TRIPLE_ROLES, record, strict=False)) if is_triple else record
