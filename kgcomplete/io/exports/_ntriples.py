"""N-Triples."""

import re
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote

import pandas as pd
lazy import pyoxigraph as ox

from ..formats._rdf import _OWN_BASE
from ._base import ExportOptions, get_labels, get_reasons, iterate_triples, select_statements

_CODEPOINT_ESCAPE = re.compile(r"\\(?=[uU])")


def encode_ntriples(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return one statement for each triple, with its reason as a comment."""
    if not get_labels(table).all():
        raise ValueError(
            "N-Triples would state the rows labelled false as facts. Leave them out, or write CSV."
        )
    return serialize_triples(select_statements(table))


def serialize_triples(table: pd.DataFrame) -> bytes:
    """Return the rows as N-Triples. An id that is no IRI is percent-encoded under a URN."""
    make_term = cache(_make_term)
    statements = (
        ox.Triple(make_term(head, True), make_term(relation, False), make_term(tail, True))
        for head, relation, tail in iterate_triples(table)
    )
    text = ox.serialize(statements, format=ox.RdfFormat.N_TRIPLES) or b""
    if "reason" not in table:
        return text
    # SPARQL expands \u000a before it parses, which would end the comment.
    comments = (_CODEPOINT_ESCAPE.sub(r"\\ ", reason) for reason in get_reasons(table))
    return b"".join(
        line + (f" # {comment}\n" if comment else "\n").encode()
        for line, comment in zip(text.splitlines(), comments, strict=True)
    )


def _make_term(label: str, may_be_blank: bool) -> Any:
    with suppress(ValueError):
        # BlankNode accepts a colon in its label, but the parsers of N-Triples and Turtle do not.
        if may_be_blank and label.startswith("_:") and ":" not in label[2:]:
            return ox.BlankNode(label[2:])
        if not label.startswith(_OWN_BASE):
            return ox.NamedNode(label)
    return ox.NamedNode(_OWN_BASE + quote(label, safe=""))
