"""OpenKE's files: a count, then head, tail and relation by number, and what the numbers mean."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ...graph._columns import TRIPLE_ROLES, find_columns
from .._files import MAX_BYTES, plain_name, read_bytes
from .._layout import Layout
from .._raw_table import normalize_text
from .._rows import TableRows, map_cells, match_cells, replace_texts
from ._base import GraphParts, Source
from ._edges import extract_edges
from ._table_source import load_table

_COUNT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d+)[ \t,;]*[\r\n]+(?=\s*\d+[ \t,;]+\d+[ \t,;]+\d+\s)")
_NUMBERED_LINE = re.compile(r"(.*[^\s,;])[ \t,;]+(\d+)")


def is_openke(source: Source) -> bool:
    """Return whether the file is a count and numbered triples, or gives each id a number."""
    if source.options.content == "triples":
        return bool(_COUNT.match(source.data[:1000] + b"\n"))
    start = source.data[: 2**14].decode(source.options.encoding, errors="ignore")
    lines = start.removeprefix("\ufeff").strip().splitlines()[:5]
    is_counted = bool(lines) and lines[0].strip().isdigit()
    matches = [_NUMBERED_LINE.fullmatch(line.strip()) for line in lines[is_counted:]]
    numbers = [int(match[2]) for match in matches if match]
    if source.options.columns or not numbers or not all(matches):
        return False
    is_named = plain_name(source.path).stem.lower().endswith("2id")
    return is_counted or is_named or (len(numbers) > 2 and numbers == list(range(len(numbers))))


def read_openke(source: Source) -> GraphParts:
    """Read triples with the ids of ``entity2id.txt`` and ``relation2id.txt``, or one of those."""
    if source.options.content != "triples":
        return _read_numbering(source)
    table = load_table(source)
    start = next(row for row, cells in enumerate(table.top) if any(cells)) + 1
    model = next(cells for cells in table.top[start:] if any(cells))
    indices = {"head": 0, "relation": 2, "tail": 1} | find_columns(
        model, (), source.options.columns
    )
    rows = TableRows(table, Layout(None, start, indices, model))
    if (count := int(table.top[start - 1][0])) != rows.row_count:
        raise ValueError(
            f"Its first line announces {count:,} triples, and {rows.row_count:,} follow. If the "
            "file is complete, correct that line."
        )
    files = {kind: _find_sibling(source.path, f"{kind}2id") for kind in ("entity", "relation")}
    numberings = {
        kind: _parse_numbering(read_bytes(path, lambda _: MAX_BYTES)[0], path, source)
        for kind, path in files.items()
        if path
    }
    for role in TRIPLE_ROLES[:3]:
        kind = "relation" if role == "relation" else "entity"
        if (ids := numberings.get(kind)) is not None:
            column = rows.columns[role]
            texts = [ids.get(number, "") for number in column.dictionary.to_pylist()]
            is_unknown = map_cells(column, np.array([not text for text in texts]))
            rows.skip_rows(
                is_unknown & ~match_cells(column, ""), f"has a {role} that {kind}2id lacks"
            )
            rows.columns[role] = replace_texts(column, texts)
    return extract_edges(rows, source)


def _find_sibling(path: Path, stem: str) -> Path | None:
    paths = sorted(path.expanduser().parent.glob(f"{stem}.*", case_sensitive=False))
    return next((p for p in paths if plain_name(p).suffix.lower() in (".txt", ".tsv")), None)


def _parse_numbering(data: bytes, path: Path, source: Source) -> dict[str, str]:
    """Return each number's id."""
    ids: dict[str, str] = {}
    lines = re.split(r"\r\n?|\n", data.decode(source.options.encoding))
    for number, line in enumerate(map(normalize_text, lines), 1):
        if match := _NUMBERED_LINE.fullmatch(line):
            if ids.setdefault(match[2], match[1]) != match[1]:
                raise ValueError(f"Line {number} of {path.name} repeats the number {match[2]}.")
        elif line and (ids or not line.isdigit()):
            raise ValueError(
                f"Line {number} of {path.name} is not an id and its number: {line[:60]!r}."
            )
    if len(set(ids.values())) < len(ids):
        # Entities that share a name stay distinct.
        is_repeated = pd.Series(ids).duplicated(keep=False)
        ids |= {number: f"{ids[number]} ({number})" for number in is_repeated.index[is_repeated]}
    return ids


def _read_numbering(source: Source) -> GraphParts:
    """Name the numbers if the triples use those. Otherwise, the file only lists ids."""
    names = pd.Series(_parse_numbering(source.data, source.path, source), dtype=object)
    is_by_id = (
        not names.index.isin(source.options.known_ids).sum()
        > names.isin(source.options.known_ids).sum()
    )
    texts = pd.DataFrame({"name": "" if is_by_id else names, "description": ""}, names.index)
    texts = texts.set_axis(pd.Index(names)) if is_by_id else texts
    parts = GraphParts(ignored_columns=["column 1"] * is_by_id)
    if source.options.content == "relations":
        parts.relations = texts
    else:
        parts.entities = texts
    return parts
