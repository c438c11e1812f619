"""Cytoscape's simple interaction format: a source, a relation and any number of targets a line."""

import re
import sys

import pandas as pd

from ...graph._columns import TRIPLE_ROLES, usual_columns
from .._raw_table import COMMENT, normalize_text
from .._values import NUMBER_PATTERN
from ._base import GraphParts, Source, encode_triples
from ._documents import decode_text

_PATHWAY_COMMONS_HEADER = ["PARTICIPANT_A", "INTERACTION_TYPE", "PARTICIPANT_B"]
_NUMBER = re.compile(NUMBER_PATTERN)


def read_sif(source: Source) -> GraphParts:
    """Read the edges, and the lone nodes as entities with no fact."""
    parts = GraphParts(row_unit="line")
    rows = _split_rows(decode_text(source))
    if rows and _is_header(header := next(iter(rows.values()))):
        # With a header, further cells are columns and not targets.
        parts.ignored_columns = header[3:]
        end = next((number for number, row in rows.items() if row[0] == "PARTICIPANT"), None)
        parts.ignored_columns += ["the table of participants"] * (end is not None)
        rows = {
            number: row[:3] if header[3:] else row
            for number, row in rows.items()
            if row != header and (end is None or number < end)
        }
    _check_targets(rows)
    relations = {row[1] for row in rows.values() if len(row) > 2}
    facts: dict[tuple[str, str, str], None] = {}
    lone_nodes: dict[str, None] = {}
    for number, row in rows.items():
        if len(row) == 2 or "" in row[:2]:
            parts.skipped_rows[number] = f"lacks a source, a relation or a target: {row[:3]}"
        elif any(cell.startswith('"') and cell.count('"') == 1 for cell in row):
            parts.skipped_rows[number] = f"has an unclosed quote: {row[:3]}"
        elif len(row) > 2:
            facts |= {(row[0], row[1], tail): None for tail in row[2:] if tail}
        elif relations.isdisjoint(row[0].split()[1:-1]):
            lone_nodes[row[0]] = None
        else:
            parts.skipped_rows[number] = f"has spaces where other lines have tabs: {row[0][:80]!r}"
    parts.triples, parts.row_count = encode_triples(facts), len(rows)
    index = pd.Index(list(lone_nodes), dtype=object)
    parts.entities = pd.DataFrame({"name": "", "description": ""}, index)
    return parts


def _split_rows(text: str) -> dict[int, list[str]]:
    """Return the cells by line number. If the file has tabs, spaces are part of the names."""
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", text)]
    lines = ["" if COMMENT.match(line) else line for line in lines]
    separator = "\t" if any("\t" in line for line in lines) else None
    filled = [line for line in lines if line]
    for mark in ",;":
        if filled and not separator and all(line.count(mark) > 1 for line in filled):
            raise ValueError(f"Its cells are separated by {mark!r}. Use tabs, or name it .csv.")
    # SIF has no quoting, but R's write.table quotes every name.
    is_quoted = all(line.startswith('"') for line in filled)
    rows = {}
    for number, line in enumerate(lines, 1):
        cells = line.split(separator)
        if is_quoted:
            cells = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        if any(row := [sys.intern(normalize_text(cell)) for cell in cells]):
            rows[number] = row
    return rows


def _is_header(row: list[str]) -> bool:
    names = [name.lower().replace("interaction", "relation") for name in row[:3]]
    is_usual = usual_columns(names, TRIPLE_ROLES[:3]) == {"head": 0, "relation": 1, "tail": 2}
    return row[:3] == _PATHWAY_COMMONS_HEADER or (is_usual and min(map(len, names)) > 1)


def _check_targets(rows: dict[int, list[str]]) -> None:
    """Raise if the last cells are numbers and no source is: they are probably weights."""
    long_rows = {number: row for number, row in rows.items() if len(row) > 3}
    if (
        long_rows
        and all(_NUMBER.fullmatch(row[-1]) for row in long_rows.values())
        and not any(_NUMBER.fullmatch(cell) for row in rows.values() for cell in row[:3:2])
    ):
        number, row = next(iter(long_rows.items()))
        raise ValueError(
            f"Line {number} ends with the number {row[-1]}, which SIF reads as one more target. If "
            "it is a weight, save the file as .tsv with the header head, relation, tail, weight."
        )
