"""KGTK's edge and node files, where a value's first character gives its type."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._errors import InputError, Parameter
from ...graph._columns import MEASURE_ROLES
from ...graph._rows import DEFAULT_RELATION
from .._delimited import read_delimited
from .._layout import find_named_row
from .._raw_table import RawTable, normalize_text
from .._rows import TableRows, map_cells, replace_texts
from .._values import unescape_text
from ._base import GraphParts, ReadOptions, Source
from ._edges import add_reverse_edges, extract_edges, report_rows
from ._table_source import load_table, select_columns

_LABEL_NAMES = ("label", "predicate", "relation", "relationship")
_TEXT_RELATIONS = {"label": "name", "description": "description"}
_TYPE_RELATIONS = ("P31", "rdf:type")
_STRING = re.compile(r"\"(.*)\"|'(.*)'@([A-Za-z][\w-]*)", re.DOTALL)
# A number, then perhaps a tolerance and a unit.
_QUANTITY = r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:\[.*\])?(Q\d+|[A-Za-z][A-Za-z./^\d-]*)?"
_STRUCTURED = r"\".*\"|'.*'@[A-Za-z][\w-]*|\^[+-]?\d.*|@[+-]?\d.*|!.*|True|False"


@dataclass
class _KgtkParts(GraphParts):
    texts: pd.DataFrame | None = None  # head, role, language and text


def is_kgtk(source: Source) -> bool:
    """Return whether the file has ``node1`` and ``node2``, or ``id`` and quoted labels."""
    table = load_table(source)
    if _find_label_name(table):
        return source.suffix != ".csv" or source.data[: 2**16].count(b"\t") > 1
    if source.options.content == "triples" or not (named := find_named_row(table, ["id", "label"])):
        return False
    cells = table.sample_column(named[1]["label"], named[0] + 1)
    return any(re.fullmatch(r"'.*'@[A-Za-z][\w-]*", cell) for cell in cells)


def read_kgtk(source: Source) -> GraphParts:
    """Read edges between symbols as triples, and the other edges as text or literals."""
    table = load_table(source)
    if b'"' in source.data:
        table = read_delimited(source.data, ".tsv", source.options.encoding, 2, allow_quoting=False)
        table = (
            table
            if _find_label_name(table) or find_named_row(table, ["id"])
            else load_table(source)
        )
    if not (label_name := _find_label_name(table)):
        rows = select_columns(table, ["id", "label"], {"id": "id"}, {})
        return _add_values(GraphParts(), _melt_nodes(rows), rows)
    names = {"head": "node1", "relation": label_name, "tail": "node2", "edge": "id"}
    given = source.options.columns if source.options.content == "triples" else {}
    rows = select_columns(table, ["node1", "node2"], names, given, ["label", *MEASURE_ROLES])
    heads, relations, tails = (rows.columns[role] for role in ("head", "relation", "tail"))
    head_texts, tail_texts = (pd.Series(c.dictionary, dtype="str") for c in (heads, tails))
    rows.is_kept &= ~map_cells(heads, head_texts.str.startswith("#").to_numpy())
    relation_texts = [text or DEFAULT_RELATION for text in relations.dictionary.to_pylist()]
    rows.columns["relation"] = relations = replace_texts(relations, relation_texts)
    rows.require_ids()
    ignored = []
    if "edge" in rows.columns:
        edge_ids = pd.Series(rows.columns["edge"].dictionary, dtype="str")
        is_qualifier = map_cells(heads, head_texts.isin(edge_ids).to_numpy()) & rows.is_kept
        # An id that only numbers the rows is not what a node1 refers to.
        if is_qualifier.any() and not edge_ids.str.isdigit().any():
            ignored = [f"edges about other edges ({is_qualifier.sum():,})"]
            rows.is_kept &= ~is_qualifier
    is_literal = tail_texts.str.fullmatch(_STRUCTURED)
    if not head_texts.str.isdigit().any():  # otherwise, the nodes are numbered
        is_literal |= tail_texts.str.fullmatch(_QUANTITY)
    is_value = map_cells(tails, (is_literal & ~tail_texts.isin(head_texts)).to_numpy())
    is_value |= map_cells(relations, np.isin(relation_texts, list(_TEXT_RELATIONS)))
    links, values = (rows.select_rows(mask, rows.columns) for mask in (~is_value, is_value))
    parts = extract_edges(links, source)
    is_undirected = map_cells(
        relations, np.array([t.startswith("_") for t in relation_texts], bool)
    )
    if is_undirected[links.is_kept].any():
        parts = add_reverse_edges(parts, is_undirected[links.is_kept])
    typed = links.select_rows(map_cells(relations, np.isin(relation_texts, _TYPE_RELATIONS)), [])
    types = {"entity": typed.get_values(heads), "type": typed.get_values(tails)}
    parts = replace(parts, types=pd.DataFrame(types, dtype=object), ignored_columns=ignored)
    columns = {"head": heads, "relation": relations, "value": tails}
    frame = pd.DataFrame({name: values.get_values(column) for name, column in columns.items()})
    return _add_values(parts, frame, rows)


def choose_texts(files: list[Any], options: ReadOptions) -> GraphParts:
    """Choose each id's text among all files, since labels often have files of their own."""
    texts = pd.concat([parts.texts for parts in files])
    expected = (options.language or "en").lower()
    tags, stem = texts["language"], expected.partition("-")[0]
    stems = tags.str.replace(r"-.*", "", regex=True)
    if options.language and (tags != "").any() and not (stems == stem).any():
        choices = sorted(set(tags) - {""})[:30]
        raise InputError(
            t"No text is in {Parameter('language', options.language)}; there is {choices}."
        )
    rank = np.select([tags == expected, stems == stem, tags == "", stems == "en"], range(4), 4)
    best = texts.iloc[np.argsort(rank, kind="stable")].drop_duplicates(["head", "role"])
    frame = best.pivot(index="head", columns="role", values="text")
    frame = frame.reindex(columns=["name", "description"]).astype(object).fillna("")
    frame.index = frame.index.astype(object)
    relations = {text for parts in files for text in parts.triples["relation"].unique().to_pylist()}
    relations.update(*(parts.literals["relation"].unique() for parts in files))
    is_relation = frame.index.isin(relations) | frame.index.astype("str").str.fullmatch(r"P\d+")
    return GraphParts(
        entities=frame[~is_relation | frame.index.isin(options.known_ids)], relations=frame
    )


def _find_label_name(table: RawTable) -> str:
    return next((n for n in _LABEL_NAMES if find_named_row(table, ["node1", n, "node2"])), "")


def _melt_nodes(rows: TableRows) -> pd.DataFrame:
    """Return a node file's cells as edges. A bar separates the values of a list."""
    rows.require_ids()
    ids = rows.get_values(rows.columns["id"])
    rows.is_kept[ids.index[ids.str.startswith("#")]] = False
    frames = []
    for index in filter(rows.header.__getitem__, rows.list_unused()):
        cells = rows.get_values(rows.read_column(index))
        values = cells.str.findall(r"(?:\\.|[^|\\])+").explode().dropna()
        frames.append(
            pd.DataFrame(
                {"head": ids[values.index], "relation": rows.header[index], "value": values}
            )
        )
    return pd.concat(frames, ignore_index=True)


def _add_values(parts: GraphParts, edges: pd.DataFrame, rows: TableRows) -> GraphParts:
    codes, distinct = pd.factorize(edges["value"])
    parsed = pd.DataFrame(list(map(_parse_value, distinct)), columns=["value", "language", "unit"])
    edges = edges.assign(
        **{name: column.to_numpy(object)[codes] for name, column in parsed.items()}
    )
    edges = edges.astype("str")
    if parts.types is None:
        is_type = edges["relation"].isin(_TYPE_RELATIONS)
        parts.types = edges.loc[is_type, ["head", "value"]].set_axis(["entity", "type"], axis=1)
        edges = edges[~is_type]
    is_text = edges["relation"].isin(list(_TEXT_RELATIONS))
    texts = edges[is_text].assign(role=lambda e: e["relation"].map(_TEXT_RELATIONS))
    literals = edges[~is_text]
    # Quantities in different units are not comparable, so each unit is a relation of its own.
    is_mixed = literals.groupby("relation")["unit"].transform("nunique").gt(1) & (
        literals["unit"] != ""
    )
    relations = literals["relation"].mask(
        is_mixed, literals["relation"] + " (" + literals["unit"] + ")"
    )
    parts.literals = literals.assign(relation=relations)[["head", "relation", "value"]].astype(
        object
    )
    return _KgtkParts(
        **vars(report_rows(parts, rows)), texts=texts.rename(columns={"value": "text"})
    )


def _parse_value(value: str) -> tuple[str, str, str]:
    """Return a value without its syntax, its language and its unit."""
    if string := _STRING.fullmatch(value):
        text = unescape_text(string[1] or string[2] or "")
        return normalize_text(text), (string[3] or "").lower(), ""
    if date := re.fullmatch(r"\^\+?([^/]+)(?:/\d+)?", value):
        return re.sub(r"-00(?=-|T|$)", "-01", date[1]), "", ""  # 00 is an unknown month or day
    if quantity := re.fullmatch(_QUANTITY, value):
        return quantity[1], "", quantity[2] or ""
    return value, "", ""
