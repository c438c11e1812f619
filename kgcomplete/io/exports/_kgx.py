"""The edges file of KGX, the exchange format of Biolink graphs, as TSV or JSON Lines."""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._delimited import guard_formula
from ._base import (
    TRIPLE,
    ExportOptions,
    get_labels,
    get_probabilities,
    get_reasons,
    iterate_triples,
    select_statements,
    skip_invalid_rows,
    warn_caller,
)

_FIELDS = (
    *("id", "subject", "predicate", "object", "negated"),
    *("knowledge_level", "agent_type", "has_confidence_score", "description"),
)
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "urn:kgcomplete:edge")
_CURIE = re.compile(r"[A-Za-z_][\w.-]*:\S+")
_PLAIN_CELL = re.compile(r'(?![\s"])[^\x00-\x1f]+(?<!\s)')


def encode_kgx(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return one edge for each triple. A false row is a negated edge."""
    table = select_statements(table)
    if options.suffix == ".tsv":
        table = skip_invalid_rows(
            table,
            dict.fromkeys(TRIPLE, _is_plain_cell),
            "KGX's TSV has no quoting, so an id cannot have a control character, outer spaces, or "
            "the first character of a quotation or a formula. Write .jsonl",
        )
    ids = dict.fromkeys(table[TRIPLE].to_numpy(object).ravel())
    if others := [label for label in ids if not _CURIE.fullmatch(label)]:
        warn_caller(
            t"KGX expects CURIEs, but {len(others):,} of the ids are not, such as {others[0]!r}. "
            t"They are written unchanged."
        )
    if options.suffix == ".tsv":
        lines = ["\t".join(_FIELDS)]
        lines += map(_format_line, _build_edges(table))
    else:
        lines = list(map(json.dumps, _build_edges(table)))
    return "".join(f"{line}\n" for line in lines).encode()


def _is_plain_cell(label: str) -> bool:
    return bool(_PLAIN_CELL.fullmatch(label)) and guard_formula(label) == label


def _format_line(edge: dict[str, Any]) -> str:
    if "description" in edge:
        # Without quoting, a spreadsheet would take a leading quote as the start of a quoted cell.
        text = edge["description"]
        edge["description"] = f"'{text}" if text.startswith('"') else guard_formula(text)
    return "\t".join(str(edge.get(name, "")) for name in _FIELDS)


def _build_edges(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    is_reviewed = "label" in table
    columns = get_labels(table), get_probabilities(table), get_reasons(table)
    for triple, label, probability, reason in zip(iterate_triples(table), *columns, strict=True):
        edge: dict[str, Any] = {"id": uuid.uuid5(_NAMESPACE, json.dumps(triple)).urn}
        edge |= zip(("subject", "predicate", "object"), triple, strict=True)
        # Omitted unless true: the kgx package reads the TSV cell "False" as true.
        if not label:
            edge["negated"] = True
        if probability is None:
            edge |= {"knowledge_level": "not_provided", "agent_type": "not_provided"}
        elif is_reviewed:
            edge["knowledge_level"] = "knowledge_assertion"
            edge["agent_type"] = "manual_validation_of_automated_agent"
        else:
            edge |= {"knowledge_level": "prediction", "agent_type": "computational_model"}
            edge["has_confidence_score"] = probability
        if reason:
            edge["description"] = reason
        yield edge
