"""A Cypher script that adds relationships between the existing nodes of a Neo4j database."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import batched
from typing import Any, NamedTuple

import pandas as pd

from ..._errors import InputError, Parameter
from ._base import (
    ExportOptions,
    get_labels,
    get_probabilities,
    get_reasons,
    iterate_triples,
    select_changes,
    skip_invalid_rows,
    warn_caller,
)

# A statement compares each of its rows with each of its nodes, so batches keep the time linear.
_BATCH_SIZE = 250
_NODE_KEY = re.compile(r"(?:([^.\\]*)\.)?([^|\\]+(?:\|[^|\\]+)*)")
_ID_FUNCTIONS = ("id()", "elementId()")
# A part of a composite id, escaped as read_graph escapes it.
_ID_PART = r"replace(replace(toString({}), '\\', '\\\\'), '|', '\\|')"
_SPACED_ID = re.compile(r"\w+:(?!//)")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# Even in a quoted name, Neo4j expands \u0060 to a backtick. A backslash before a backtick could
# hide the name's end from a client that splits the script into statements.
_UNQUOTABLE_NAME = re.compile(r"\\([uU`]|\Z)")
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), *range(127, 160), 0x2028, 0x2029)}
_ESCAPES |= str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})

_HEADER = """\
// Written by kgcomplete. It creates no node, and no relationship that exists.
// A statement returns the rows that it skips: those whose head or tail is not exactly one node.
"""
_STATEMENT = """
OPTIONAL MATCH (n{head.label}) WHERE {head.expression} IN [{head_values}]
WITH collect(n) AS headNodes
OPTIONAL MATCH (n{tail.label}) WHERE {tail.expression} IN [{tail_values}]
WITH headNodes, collect(n) AS tailNodes
UNWIND [
{rows}
] AS row
WITH row,
  [n IN headNodes WHERE {head.expression} IN row.head] AS heads,
  [n IN tailNodes WHERE {tail.expression} IN row.tail] AS tails
{change}
RETURN collect(CASE WHEN size(heads) <> 1 OR size(tails) <> 1 THEN
  {{head: row.head[0], headMatches: size(heads), tail: row.tail[0], tailMatches: size(tails)}}
END) AS skipped;
"""
_MERGE = """\
FOREACH (h IN CASE WHEN size(heads) = 1 AND size(tails) = 1 THEN heads ELSE [] END |
  FOREACH (t IN tails |
    MERGE (h)-[r:{type}]->(t)
    ON CREATE SET r.kgcomplete_probability = row.probability, r.kgcomplete_reason = row.reason))"""
_DELETE = """\
WITH row, heads, tails, heads[0] AS h, tails[0] AS t
OPTIONAL MATCH (h)-[r:{type}]->(t) WHERE size(heads) = 1 AND size(tails) = 1
WITH row, heads, tails, collect(r) AS matches
FOREACH (r IN matches | DELETE r)"""


class _NodeKey(NamedTuple):
    """What identifies the node ``n``, as Cypher: ``:Label`` or "", and an expression."""

    label: str
    expression: str


class _Node(NamedTuple):
    key: _NodeKey
    values: str


def encode_cypher(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return one statement for each batch of rows that share a relation and their node keys."""
    table = select_changes(table, options)
    keys = _parse_node_keys(table, options.node_key)
    find_node: Callable[[str], Any] = cache(partial(_find_node, keys=keys))
    table = skip_invalid_rows(
        table,
        dict.fromkeys(("head", "tail"), find_node),
        t"{Parameter('node_key')} has no entry for an id's space, which is its text before ':'",
    )
    table = skip_invalid_rows(
        table,
        {"relation": lambda relation: not _UNQUOTABLE_NAME.search(relation)},
        "a relationship type cannot have a backslash before 'u', before a backtick or at its end",
    )
    groups = defaultdict(list)
    for (head_id, relation, tail_id), label, probability, reason in zip(
        iterate_triples(table),
        get_labels(table).tolist(),
        get_probabilities(table),
        get_reasons(table),
        strict=True,
    ):
        head, tail = find_node(head_id), find_node(tail_id)
        groups[label, relation, head.key, tail.key].append(
            (head.values, tail.values, probability, reason)
        )
    statements = [
        _STATEMENT.format(
            head=head_key,
            tail=tail_key,
            head_values=", ".join(dict.fromkeys(row[0] for row in batch)),
            tail_values=", ".join(dict.fromkeys(row[1] for row in batch)),
            rows=",\n".join(_format_row(*row) for row in batch),
            change=(_MERGE if label else _DELETE).format(type=_quote_name(relation)),
        )
        for (label, relation, head_key, tail_key), rows in groups.items()
        for batch in batched(rows, _BATCH_SIZE, strict=False)
    ]
    return "".join([_HEADER, *statements]).encode()


def _parse_node_keys(
    table: pd.DataFrame, node_key: str | Mapping[str, str] | None
) -> dict[str, _NodeKey]:
    """Return the key of each id space. The key of "" is for all other ids, whole."""
    if node_key is None:
        # A database may have both kinds of number, and the wrong kind links unrelated nodes.
        ids = [*table["head"].tolist(), *table["tail"].tolist()]
        if ids and all(map(str.isdecimal, ids)):
            raise InputError(
                t"The ids are numbers. If they are Neo4j's internal ids, as in an APOC export, "
                t"pass {Parameter('node_key', 'id()')}. If a property holds them, name it, as in "
                t"{Parameter('node_key', 'Person.personId')}."
            )
        if ids and all(map(_SPACED_ID.match, ids)):
            space = ids[0].partition(":")[0]
            warn_caller(
                t"Nodes are matched by their property 'id', as in {ids[0]!r}. If {space!r} is an "
                t"id space of Neo4j CSV, name each space's label and property instead, as in "
                t"{Parameter('node_key', {space: f'{space}.key'})}."
            )
        node_key = "id"
    specifications = node_key if isinstance(node_key, Mapping) else {"": node_key}
    return {space: _parse_node_key(text) for space, text in specifications.items()}


def _parse_node_key(text: str) -> _NodeKey:
    if not isinstance(text, str) or not (parts := _NODE_KEY.fullmatch(text)):
        raise InputError(
            t"{Parameter('node_key')} must be 'property', 'Label.property', 'id()' or "
            t"'elementId()', with no backslash; got {text!r}."
        )
    label, name = parts.groups()
    properties = [f"n.{_quote_name(part)}" for part in name.split("|")]
    if name in _ID_FUNCTIONS:
        expression = name.replace("()", "(n)")
    elif len(properties) == 1:
        expression = properties[0]
    else:
        expression = f"({" + '|' + ".join(map(_ID_PART.format, properties))})"
    return _NodeKey(f":{_quote_name(label)}" if label else "", expression)


def _find_node(entity: str, keys: Mapping[str, _NodeKey]) -> _Node | None:
    """Return an entity's key and the values that it may have there, or None if it has no key."""
    space, separator, value = entity.partition(":")
    if not (space and separator and space in keys):
        space, value = "", entity
    if space not in keys:
        return None
    # A file does not say whether the database holds 7 as a string or as an integer.
    is_integer = _INTEGER.fullmatch(value) and abs(int(value)) < 2**63
    return _Node(keys[space], _quote_text(value) + (f", {value}" if is_integer else ""))


def _format_row(head_values: str, tail_values: str, probability: float | None, reason: str) -> str:
    number = "null" if probability is None else repr(probability).replace("e+", "e")
    properties = f"probability: {number}, reason: {_quote_text(reason) if reason else 'null'}"
    return f"  {{head: [{head_values}], tail: [{tail_values}], {properties}}}"


def _quote_text(text: str) -> str:
    return f"'{text.translate(_ESCAPES)}'"


def _quote_name(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
