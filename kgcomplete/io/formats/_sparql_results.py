"""The results of a SPARQL query, such as those of the Wikidata Query Service."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...graph._columns import TRIPLE_ROLES, find_columns, usual_columns
from .._json import build_table, parse_json
from .._layout import build_layout
from .._raw_table import TEXT, RawTable
from .._rows import TableRows, map_cells, match_cells, repeat_cell, replace_texts
from .._values import unescape_text
from ._base import GraphParts, Source
from ._edges import extract_edges, report_rows
from ._table_source import load_table

_IRI = r"<?(?:https?://|urn:)\S+"
_RESOURCE = f"^(?:{_IRI}|_:.+)$"
_WIKIBASE_ITEM = re.compile(r"<?https?://[^/]+/entity/[QL]\d+>?")
_WIKIBASE_PROPERTY = re.compile(r"<?https?://[^/]+/(?:entity|prop(?:/[\w-]+)*)/P\d+>?")
# The TSV results of SPARQL 1.1 write terms as Turtle does.
_TERM = re.compile(r'<(.*)>|"(.*)"(?:@[\w-]+|\^\^\S+)?', re.DOTALL)
_HEAD_NAMES = ("item", "subject", "s")
_TAIL_NAMES = ("value", "object", "o")
_TEXT_SUFFIXES = {"label": "name", "description": "description"}


def is_sparql_table(source: Source) -> bool:
    """Return whether variables head the columns, and one of them holds IRIs."""
    return source.options.content == "triples" and _find_header_row(load_table(source)) is not None


def is_sparql_json(source: Source) -> bool:
    """Return whether the file has the ``head`` and ``bindings`` of SPARQL's JSON results."""
    start = source.data[: 2**16]
    return bool(re.search(rb'"vars"\s*:\s*\[', start) and re.search(rb'"bindings"\s*:', start))


def read_sparql_table(source: Source) -> GraphParts:
    """Read a row per statement, or a row per item with a column per relation."""
    table = load_table(source)
    return _read_results(table, _find_header_row(table) or 0, source)


def read_sparql_json(source: Source) -> GraphParts:
    """Read SPARQL's JSON results as ``read_sparql_table`` does."""
    match list(parse_json(source.data, source.options.encoding)[0]):
        case [{"head": {"vars": list(variables)}, "results": {"bindings": list(bindings)}}]:
            records = _list_values(list(map(str, variables)), bindings)
            return _read_results(build_table(records, "result"), 0, source)
    raise ValueError("Expected SPARQL results with head.vars and results.bindings.")


def _list_values(variables: list[str], bindings: list[Any]) -> Iterator[Any]:
    for binding in bindings:
        if isinstance(binding, dict) and all(isinstance(term, dict) for term in binding.values()):
            yield {name: binding.get(name, {}).get("value") for name in variables}
        else:
            yield None


def _find_header_row(table: RawTable) -> int | None:
    """Return the row of variables before the first IRI, if these are query results."""
    rows = takewhile(lambda cells: not any(re.fullmatch(_IRI, c) for c in cells), table.top)
    candidates = [
        (row, names)
        for row, cells in enumerate(rows)
        if len(names := [cell.casefold() for cell in cells if cell]) > 1
        and all(re.fullmatch(r"\??[^\W\d]\w*", name) for name in names)
    ]
    for row, names in candidates:
        if all(name.startswith("?") for name in names):
            return row
        has_labels = any(f"{name}label" in names for name in names)
        has_ends = len(usual_columns(names, ["head", "tail"])) == 2
        if has_ends and (not has_labels or "head" in names):
            return None
        if has_labels or len(candidates) == 1:
            indices = range(min(len(table.top[row]), 20))
            cells = (cell for index in indices for cell in table.sample_column(index, row + 1, 5))
            pattern = _IRI if has_labels else _WIKIBASE_ITEM
            return row if any(re.fullmatch(pattern, cell) for cell in cells) else None
    return None


def _read_results(table: RawTable, row: int, source: Source) -> GraphParts:
    names = [name.removeprefix("?") for name in table.top[row]]
    keys = [name.casefold() for name in names]
    text_columns = {
        (index, role): keys.index(key + suffix)
        for index, key in enumerate(keys)
        for suffix, role in _TEXT_SUFFIXES.items()
        if key and key + suffix in keys
    }
    variables = [i for i, key in enumerate(keys) if key and i not in text_columns.values()]
    samples = {index: table.sample_column(index, row + 1) for index in variables}
    iri_columns = [i for i in variables if any(re.fullmatch(_IRI, cell) for cell in samples[i])]
    if not iri_columns:
        raise ValueError("No column holds IRIs. Select the items themselves beside their labels.")
    indices = _find_roles(names, iri_columns, samples) | find_columns(
        names, (), source.options.columns
    )
    rows = TableRows(table, build_layout(table, row, indices))
    columns = {
        i: _parse_terms(rows.read_column(i, is_id=True))
        for i in [*variables, *text_columns.values()]
    }
    rows.columns = {role: columns[index] for role, index in indices.items()}
    rows.require_ids()
    heads = rows.columns["head"]
    is_resource = pc.match_substring_regex(heads.dictionary, _RESOURCE)
    rows.skip_rows(~map_cells(heads, is_resource), f"has no IRI as its {names[indices['head']]}")
    if "tail" in indices:
        relation = rows.columns.get(
            "relation", repeat_cell(names[indices["tail"]], len(rows.is_kept))
        )
        statements = [(relation, columns[indices["tail"]])]
        ignored = [names[index] for index in variables if index not in indices.values()]
    else:
        others = [index for index in variables if index != indices["head"]]
        statements = [(repeat_cell(names[i], len(rows.is_kept)), columns[i]) for i in others]
        ignored = []
    parts = _extract_statements(rows, statements, source)
    texts = {
        index: _collect_texts(
            rows,
            columns[index],
            {r: columns[c] for (i, r), c in text_columns.items() if i == index},
        )
        for index in iri_columns
    }
    parts.relations = texts.pop(indices.get("relation", -1), None)
    tails = [chunk.unique().dictionary_decode() for chunk in parts.triples["tail"].chunks]
    ends = pd.Index(pa.chunked_array(tails, TEXT).to_numpy(), dtype=object)
    frames = [
        frame if i == indices["head"] else frame[frame.index.isin(ends)]
        for i, frame in texts.items()
    ]
    parts.entities = pd.concat(frames)
    parts.ignored_columns = ignored
    return report_rows(parts, rows)


def _find_roles(
    names: list[str], iri_columns: list[int], samples: dict[int, list[str]]
) -> dict[str, int]:
    """Return the column of the head and, if a row is one statement, the other two."""
    variables = [name if index in samples else "" for index, name in enumerate(names)]
    properties = [i for i in iri_columns if all(map(_WIKIBASE_PROPERTY.fullmatch, samples[i]))]
    found = usual_columns(variables, TRIPLE_ROLES[:3])
    if len(found) == 3 and (not properties or found["relation"] in properties):
        return found
    # A variable named "type" or "label" is more likely a relation of its own.
    if not properties and found.get("relation") in iri_columns:
        is_predicate = names[found["relation"]].casefold() in (
            "p",
            "predicate",
            "property",
            "relation",
        )
        properties = [found["relation"]] * is_predicate
    keys = [name.casefold() for name in names]
    # The head is ?item or the like, or else the first of the columns with the fewest gaps.
    resources = [index for index in iri_columns if index not in properties] or iri_columns
    head = min(
        resources,
        key=lambda i: (keys[i] not in _HEAD_NAMES, keys[i] in _TAIL_NAMES, -len(samples[i])),
    )
    others = [index for index in samples if index not in (*properties, head)]
    if not properties or head in properties or not others:
        return {"head": head}
    # Of ?claim and ?property, the one with a label is the property's entity.
    relation = max(properties, key=lambda index: f"{keys[index]}label" in keys)
    tail = min(others, key=lambda index: (keys[index] not in _TAIL_NAMES, index not in iri_columns))
    return {"head": head, "relation": relation, "tail": tail}


def _parse_terms(column: pa.DictionaryArray) -> pa.DictionaryArray:
    def parse_term(text: str) -> str:
        if not (term := _TERM.fullmatch(text)):
            return text
        return term[1] or unescape_text(term[2] or "")

    if not pc.any(pc.match_substring_regex(column.dictionary, '^[<"]')).as_py():
        return column
    return replace_texts(column, list(map(parse_term, column.dictionary.to_pylist())))


def _extract_statements(
    rows: TableRows, statements: list[tuple[pa.DictionaryArray, pa.DictionaryArray]], source: Source
) -> GraphParts:
    """Return the distinct statements: triples where the value is an entity, and else literals."""
    heads = rows.columns["head"]
    # Beside Wikidata's items, an IRI of another kind is a website, an image or an unknown value.
    is_wikibase = any(map(_WIKIBASE_ITEM.fullmatch, heads.dictionary[:20].to_pylist()))
    pattern = r"^https?://[^/]+/entity/[QLP]\d+$" if is_wikibase else _RESOURCE
    tables, literals = [GraphParts().triples], [pd.DataFrame(columns=["head", "relation", "value"])]
    for relations, values in statements:
        is_entity = map_cells(values, pc.match_substring_regex(values.dictionary, pattern))
        # A row is repeated for each combination of the values of its other columns.
        distinct = rows.select_distinct([heads, relations, values])
        links = distinct.select_rows(is_entity, [])
        links.columns = {"head": heads, "relation": relations, "tail": values}
        tables.append(extract_edges(links, source).triples)
        others = distinct.select_rows(~is_entity & ~match_cells(values, ""), [])
        cells = {"head": heads, "relation": relations, "value": values}
        literals.append(
            pd.DataFrame({n: others.get_values(c) for n, c in cells.items()}, dtype=object)
        )
    return GraphParts(pa.concat_tables(tables), literals=pd.concat(literals, ignore_index=True))


def _collect_texts(
    rows: TableRows, ids: pa.DictionaryArray, columns: dict[str, pa.DictionaryArray]
) -> pd.DataFrame:
    rows = rows.select_distinct([ids])
    frame = pd.DataFrame({role: rows.get_values(c) for role, c in ({"id": ids} | columns).items()})
    frame = frame[frame["id"] != ""].drop_duplicates("id").astype(object).set_index("id")
    return frame.reindex(columns=["name", "description"], fill_value="")
