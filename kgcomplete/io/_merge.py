"""One graph from the parts of its files."""

import operator
from functools import reduce
from string.templatelib import Template

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import InputError, Parameter
from ..graph import KnowledgeGraph, Schema, parse_values, pivot_literals
from ..graph._columns import TRIPLE_ROLES
from ..graph._tables import lookalikes
from ._raw_table import TEXT
from ._values import VALUE_PATTERN, describe_unreadable
from .formats import GraphParts, warn_input

# This fraction of a file's rows may be skipped, and this many of those are named.
_MAX_BAD_FRACTION = 0.05
_NAMED_ROW_COUNT = 5
_SPREADSHEET_ERROR = r"#(?:DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)"


def report_skipped_rows(parts: list[GraphParts], max_bad_rows: int | None, warn: bool) -> None:
    """Raise for a file with too many bad rows, or else ``warn`` once about those of all files."""
    reports = []
    for part in filter(operator.attrgetter("skipped_rows"), parts):
        count, unit = len(part.skipped_rows), part.row_unit
        total = part.row_count or count + len(part.triples)
        first = sorted(part.skipped_rows)[:_NAMED_ROW_COUNT]
        causes = "; ".join(f"{unit} {number} {part.skipped_rows[number]}" for number in first)
        causes += f"; and {count - len(first):,} more" * (count > len(first))
        if count > (_MAX_BAD_FRACTION * total if max_bad_rows is None else max_bad_rows):
            raise InputError(
                t"{part.path}: {count:,} of {total:,} {unit}s cannot be read: {causes}. Correct "
                t"them, or skip them with {Parameter('max_bad_rows', count)}."
            )
        reports.append(f"{part.path}: Skipped {count:,} of {total:,} {unit}s: {causes}.")
    if reports and warn:
        warn_input(" ".join(reports))


def collect_ids(parts: list[GraphParts], *roles: str) -> pd.Index:
    """Return the distinct ids in these columns of the triples."""
    ids = [c.dictionary for part in parts for role in roles for c in part.triples[role].chunks]
    return pd.Index(pc.unique(pa.chunked_array(ids, TEXT)).to_numpy(False), dtype=object)


def merge_parts(parts: list[GraphParts]) -> KnowledgeGraph:
    """Concatenate the files' triples, and add the text, types, attributes and schema of all."""
    tables = [part.triples for part in parts if len(part.triples)] or [GraphParts().triples]
    table = pa.concat_tables(tables, promote_options="default")
    triples = table.select(TRIPLE_ROLES[:3]).to_pandas(types_mapper=pd.ArrowDtype)
    for role, default in {"label": True, "weight": 1.0, "time": None}.items():
        if role in table.column_names:
            column = table[role] if default is None else table[role].fill_null(default)
            triples[role] = column.to_numpy()
    entities = _overlay_texts([part.entities for part in parts])
    relations = _overlay_texts([part.relations for part in parts])
    literals = _concatenate([part.literals for part in parts])
    types = _concatenate([part.types for part in parts])
    attributes, ignored = _merge_attributes(parts, literals)
    if len(types) or len(attributes):
        # What is said of a relation, or of the document itself, does not make it an entity.
        ids = collect_ids(parts, "head", "tail").append(entities.index)
        types = types[types["entity"].isin(ids)] if len(types) else types
        attributes = attributes[attributes.index.isin(ids)].dropna(axis=1, how="all")
    graph = KnowledgeGraph(
        triples,
        entities["description"],
        entities["name"],
        types=types if len(types) else None,
        attributes=attributes if attributes.size else None,
        relation_names=relations["name"],
        relation_descriptions=relations["description"],
        schema=reduce(operator.or_, [part.schema for part in parts if part.schema], Schema()),
        literals=literals.reset_index(drop=True) if len(literals) else None,
        ignored_columns=dict.fromkeys(
            [f"{part.path}: {name}" for part in parts for name in part.ignored_columns] + ignored
        ),
    )
    if pairs := lookalikes(graph.relations.index):
        warn_input(
            f"The relations {pairs[0][0]!r} and {pairs[0][1]!r} are kept apart, as typed (such "
            f"pairs: {len(pairs)}). If they are one relation, spell them alike."
        )
    return graph


def _concatenate(frames: list[pd.DataFrame | None]) -> pd.DataFrame:
    present = [frame for frame in frames if frame is not None and len(frame)]
    return pd.concat(present) if present else pd.DataFrame()


def _overlay_texts(frames: list[pd.DataFrame | None]) -> pd.DataFrame:
    """Return each id's last name and last description that is not empty."""
    texts = _concatenate(frames).reindex(columns=["name", "description"])
    if texts.index.is_unique:
        return texts
    return texts.mask(texts == "").groupby(level=0, sort=False).last()


def _merge_attributes(
    parts: list[GraphParts], literals: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """Return the attributes, in which a later file's value wins, and the ignored columns."""
    pieces: dict[str, list[tuple[GraphParts, pd.Series]]] = {}
    for part in parts:
        for name, values in () if part.attributes is None else part.attributes.items():
            pieces.setdefault(name, []).append((part, values[values.notna() & (values != "")]))
    columns = dict(pivot_literals(literals).items()) if len(literals) else {}
    ignored: list[str] = []
    for name, sources in pieces.items():
        values = pd.concat([values for _, values in sources])
        if isinstance(values.dtype, pd.StringDtype):
            values = values[~values.str.fullmatch(_SPREADSHEET_ERROR)]
        # All files' values decide together how to read "1,234" or "03/04/2020".
        parsed = parse_values(values[~values.index.duplicated(keep="last")])
        if parsed is not None:
            parsed = parsed.replace([np.inf, -np.inf], np.nan) if parsed.dtype == float else parsed
            is_compatible = name in columns and columns[name].dtype == parsed.dtype
            columns[name] = parsed.combine_first(columns[name]) if is_compatible else parsed
            continue
        ignored += [f"{part.path}: {name}" for part, _ in sources]
        _warn_if_measured(t"{sources[0][0].path}: The column {name!r}", values)
    if len(literals):
        unread = literals[~literals["relation"].isin(list(columns))]
        for name, values in unread["value"].groupby(unread["relation"].to_numpy(object)):
            _warn_if_measured(t"The relation {name!r}", values)
    frame = pd.DataFrame(columns)
    return frame.set_axis(frame.index.astype(object).rename("id")), ignored


def _warn_if_measured(subject: Template, values: pd.Series) -> None:
    """Warn about values that are mostly decimals or dates, and that ``parse_values`` rejects."""
    texts = values.head(10_000).astype("str")
    is_value = texts.str.fullmatch(VALUE_PATTERN)
    if (
        is_value.mean() > 0.5
        and not texts[is_value].str.isdigit().all()
        and parse_values(values) is None
    ):
        warn_input(t"{subject} is not an attribute: {describe_unreadable(values)}")
