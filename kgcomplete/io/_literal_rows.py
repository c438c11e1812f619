"""Relations in a plain table whose tails are values, and not entities."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._raw_table import TEXT
from ._values import DATE_PATTERN, MISSING_PATTERN, NUMBER_PATTERN, VALUE_PATTERN
from .formats import GraphParts


def move_literal_rows(parts: list[GraphParts]) -> None:
    """Move to ``literals`` the relations whose tails are all dates, or numbers and not all whole.

    Whole numbers may be ids. So is a code such as 250.01 if it is also a head, is described, or is
    a tail in a file that holds only entities.
    """
    tables = [part for part in parts if part.may_hold_values and len(part.triples)]
    if not (candidates := {relation for part in tables for relation in _sample_relations(part)}):
        return
    rows = pd.concat([_select_tails(part.triples, candidates) for part in tables]).drop_duplicates()
    known = [part.triples["head"] for part in parts]
    known += [part.triples["tail"] for part in parts if not part.may_hold_values]
    ids = [column.unique().dictionary_decode() for column in known]
    ids += [pa.array(part.entities.index, TEXT) for part in parts if part.entities is not None]
    is_known = np.asarray(pc.is_in(pa.array(rows["tail"], TEXT), pa.concat_arrays(ids)))
    tails = rows["tail"].str
    is_missing = tails.fullmatch(MISSING_PATTERN)
    is_evidence = ~is_missing & ~tails.fullmatch(r"[+-]?[0-9]+(?:\.0)?")
    flags = pd.DataFrame(
        {
            "other": ~(
                is_missing | tails.fullmatch(NUMBER_PATTERN) | tails.fullmatch(DATE_PATTERN)
            ),
            "entity": is_evidence & is_known,
            "value": is_evidence,
        }
    )
    found = flags.groupby(rows["relation"].to_numpy()).any()
    relations = set(found.index[found["value"] & ~found["other"] & ~found["entity"]])
    for part in tables:
        is_literal = _match_relations(part.triples, relations)
        if not is_literal.any():
            continue
        moved = part.triples.filter(is_literal)
        if "weight" in moved.column_names:  # such a row is not a known fact
            moved = moved.filter(pc.not_equal(moved["weight"].fill_null(1.0), 0))
        columns = {"head": "head", "relation": "relation", "value": "tail"}
        cells = {name: moved[role].cast(TEXT).to_numpy() for name, role in columns.items()}
        part.literals = pd.DataFrame(cells, dtype=object)
        heads = pd.Index(part.literals["head"].unique(), dtype=object)
        part.entities = pd.DataFrame({"name": "", "description": ""}, heads)
        part.triples = part.triples.filter(~is_literal)


def _sample_relations(part: GraphParts) -> list[str]:
    """Return the relations whose last tail could be a value, so that most files cost no more."""
    relations, tails = (part.triples[role].combine_chunks() for role in ("relation", "tail"))
    last = np.full(len(relations.dictionary), -1)
    last[relations.indices.to_numpy()] = tails.indices.to_numpy()
    used = np.flatnonzero(last >= 0)
    pattern = f"^(?:{VALUE_PATTERN}|{MISSING_PATTERN})$"
    is_value = pc.match_substring_regex(tails.dictionary.take(last[used]), pattern)
    # Numbered entities, the other common case, have nothing but digits.
    if not pc.any(is_value).as_py() or pc.all(pc.ascii_is_decimal(tails.dictionary)).as_py():
        return []
    return relations.dictionary.take(used).filter(is_value).to_pylist()


def _match_relations(triples: pa.Table, relations: set[str]) -> np.ndarray:
    column = triples["relation"].combine_chunks()
    is_match = np.asarray(pc.is_in(column.dictionary, pa.array(list(relations), TEXT)))
    return is_match[column.indices.to_numpy()]


def _select_tails(triples: pa.Table, relations: set[str]) -> pd.DataFrame:
    """Return the distinct pairs of these relations and their tails."""
    rows = triples.select(["relation", "tail"]).filter(_match_relations(triples, relations))
    pairs = rows.combine_chunks().group_by(rows.column_names).aggregate([])
    return pd.DataFrame(
        {name: pd.array(pairs[name].cast(TEXT), "str") for name in rows.column_names}
    )
