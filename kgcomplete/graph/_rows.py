"""The columns of a graph's rows: the triple, and its label, weight and time."""

import re
import warnings
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, InputWarning, Parameter
from ._columns import ROW_ROLES, listed, triple_columns, usual_columns
from ._tables import COLUMNS
from ._values import TIME_DTYPE, is_date, is_number, parse_values

DEFAULT_RELATION = "related_to"
_FLOAT_KINDS = ("floating", "mixed-integer-float", "decimal")
_MIN_TEXT_VALUES = 10
_VALUE_START = re.compile(r"[+-]?[0-9]+[.,/-][0-9]")


def build_row_frame(triples: Any, given: Mapping[str, str | int]) -> tuple[pd.DataFrame, list[Any]]:
    """Return the rows under the names of their roles, and the names of the other columns."""
    if isinstance(triples, pd.DataFrame):
        frame = triples
    elif isinstance(triples, np.ndarray) and triples.ndim == 2:
        frame = pd.DataFrame(triples)
    else:
        frame = pd.DataFrame(_check_rows(triples) or np.empty((0, 3)), dtype=object)
    found = _find_row_columns(frame, given)
    rows = frame.iloc[:, list(found.values())].set_axis(list(found), axis=1).reset_index(drop=True)
    if "relation" not in rows:
        rows["relation"] = DEFAULT_RELATION
    for role, convert in {"weight": convert_weights, "time": convert_times}.items():
        if role not in rows:
            continue
        values, name = convert(rows[role]), frame.columns[found[role]]
        if values is not None:
            rows[role] = values
            continue
        del found[role], rows[role]
        expected = "numbers" if role == "weight" else "dates with one reading, such as 2020-04-03"
        message = t"The column {name!r} is not a {role}, since its values are not all {expected}."
        if role in given:
            raise InputError(message)
        warnings.warn(InputWarning(message + t" It is ignored."), stacklevel=3)
    return rows, [name for index, name in enumerate(frame) if index not in found.values()]


def _check_rows(triples: Any) -> list[Any]:
    if isinstance(triples, str | bytes | Mapping) or not isinstance(triples, Iterable):
        raise TypeError(
            "Expected a KnowledgeGraph, or a list, array or DataFrame of triples; got "
            f"{type(triples).__name__}. To read a file, use read_graph."
        )
    rows = list(triples)
    for index, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray):
            raise ValueError(
                f"Row {index} is {row!r}, not a triple. Triples need the shape (n, 3), "
                "as in [(head, relation, tail)]."
            )
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Row {index} has {len(row)} values and row 0 has {len(rows[0])}: {row!r}. "
                "Triples need the shape (n, 3)."
            )
    return rows


def _find_row_columns(frame: pd.DataFrame, given: Mapping[str, str | int]) -> dict[str, int]:
    header = list(frame.columns)
    if not given and isinstance(frame.columns, pd.RangeIndex):
        if not 3 <= len(header) <= len(ROW_ROLES):
            raise ValueError(
                "Triples need the shape (n, 3): head, relation and tail, with optional columns of "
                f"true-or-false labels, weights and times. Got the shape {frame.shape}."
            )
        return _infer_roles(frame, dict(zip(COLUMNS, range(3), strict=True)), header[3:])
    found = triple_columns(header, given)
    is_named = "label" in given or usual_columns(header, ["label"])
    if "label" in found and not is_named:
        return _infer_roles(frame, found, [found.pop("label")])
    return found


def _infer_roles(frame: pd.DataFrame, found: dict[str, int], indices: list[int]) -> dict[str, int]:
    """Add the columns that follow a triple and have no usual name, by the type of their values."""
    for index in indices:
        column = frame.iloc[:, index].dropna()
        kind = pd.api.types.infer_dtype(column)
        is_binary = kind != "string" and column.astype(object).isin([0, 1]).all()
        choices = {role: {**found, role: index} for role in ROW_ROLES[3:]}
        # An array of floats has no other way to hold a label.
        if is_binary and (kind not in _FLOAT_KINDS or frame.dtypes.iloc[0].kind == "f"):
            role = "label"
        elif kind in _FLOAT_KINDS:
            role = "weight"
            if is_binary and not column.all() and "label" not in found:
                message = (
                    t"The floats 0.0 and 1.0 of column {index} are read as weights. For labels, "
                    t"use False and True, or pass {Parameter('columns', choices['label'])}."
                )
                warnings.warn(InputWarning(message), stacklevel=5)
        elif (parsed := parse_values(column)) is not None and parsed.dtype == TIME_DTYPE:
            role = "time"
        else:
            role = None
        if role is None or role in found:
            raise InputError(
                t"Column {index} has {listed(column.drop_duplicates()[:3].tolist())}. After the "
                t"tail, a row may have one label (True or False), one weight (a float) and one "
                t"time (a date). Name its role, as in {Parameter('columns', choices['weight'])}, "
                t"or leave it out with {Parameter('columns', [0, 1, 2])}."
            )
        found[role] = index
    return found


def convert_labels(values: Any, row_count: int) -> np.ndarray:
    """Return one boolean per row, from booleans or from 0 and 1."""
    labels = np.asarray(values)
    if labels.shape != (row_count,):
        raise ValueError(
            f"Expected one label for each of {row_count} rows; got shape {labels.shape}."
        )
    if labels.dtype != bool:
        invalid = np.flatnonzero(~pd.Series(labels, dtype=object).isin([0, 1]))
        if len(invalid):
            raise ValueError(
                f"A label must be True or False (or 1 or 0); row {invalid[0]} has "
                f"{labels.tolist()[invalid[0]]!r}."
            )
    return labels.astype(bool)


def _parse_measure(column: pd.Series) -> pd.Series | None:
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return parse_values(column.astype(object) if is_categorical else column)


def convert_weights(column: pd.Series) -> np.ndarray | None:
    """Return floats, with 1 for a gap, or None if the values are not numbers."""
    if column.isna().all():
        return np.ones(len(column))
    parsed = _parse_measure(column)
    if parsed is None or parsed.dtype != float:
        return None
    weights = parsed.fillna(1).to_numpy()
    if len(invalid := np.flatnonzero((weights < 0) | np.isinf(weights))):
        raise InputError(
            t"A weight must be finite and at least 0; row {invalid[0]} has {weights[invalid[0]]}. "
            t"To ignore the weights, name the head, relation and tail with {Parameter('columns')}."
        )
    return weights


def convert_times(column: pd.Series) -> np.ndarray | None:
    """Return times in UTC, with NaT for a gap, or None if the values are not dates or numbers.

    Numbers are years if all have four digits, and otherwise Unix times.
    """
    if column.isna().all():
        return np.full(len(column), "NaT", TIME_DTYPE)
    parsed = _parse_measure(column)
    if parsed is None or parsed.dtype != float:
        return parsed.to_numpy() if parsed is not None and parsed.dtype == TIME_DTYPE else None
    numbers = parsed.dropna()
    if numbers.between(1000, 9999).all() and (numbers % 1 == 0).all():
        return (parsed.to_numpy() - 1970).astype("datetime64[Y]").astype(TIME_DTYPE)
    # The unit is the largest of s, ms, µs and ns that keeps the times before the year 5000.
    for microseconds in (1e6, 1e3, 1, 1e-3):
        if numbers.abs().max() * microseconds < 1e17:
            return (parsed.to_numpy() * microseconds).round().astype(TIME_DTYPE)
    return None


def split_literal_rows(
    rows: pd.DataFrame, entity_ids: list[pd.Index]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the rows that link entities, and ``head``, ``relation`` and ``value`` of the rest."""
    is_literal = _find_literal_rows(rows, entity_ids)
    if not is_literal.any():
        return rows, None
    literals = rows[is_literal]
    is_fact = np.ones(len(literals), dtype=bool)
    if "label" in rows:
        is_fact &= convert_labels(rows["label"], len(rows))[is_literal]
    if "weight" in rows:
        is_fact &= literals["weight"].to_numpy() > 0
    if not is_fact.all():
        message = (
            t"{(~is_fact).sum():,} attribute values are false or have weight 0, and are skipped. "
            t"The first is in row {literals.index[~is_fact][0]}."
        )
        warnings.warn(InputWarning(message), stacklevel=3)
    literals = literals.loc[is_fact, COLUMNS].astype(object).rename(columns={"tail": "value"})
    return rows[~is_literal], literals


def _find_literal_rows(rows: pd.DataFrame, entity_ids: list[pd.Index]) -> np.ndarray:
    """Mark the rows of relations whose tails are all dates, or all numbers and not all whole.

    A tail that is a head, or is among ``entity_ids``, is an entity whatever its type.
    """
    is_literal = np.zeros(len(rows), dtype=bool)
    tails = rows["tail"]
    if tails.dtype.kind not in "fM" and (
        tails.dtype != object or pd.api.types.infer_dtype(tails) in ("string", "integer")
    ):
        return is_literal
    tails = tails.astype(object)
    known_ids = {*filter(pd.api.types.is_scalar, chain(rows["head"], *entity_ids))}
    for indices in tails.groupby(rows["relation"].to_numpy(object)).indices.values():
        values = tails.iloc[indices].dropna().tolist()
        if all(map(is_number, values)):
            values = [value for value in values if value % 1]
        elif not all(map(is_date, values)):
            continue
        is_literal[indices] = bool(values) and known_ids.isdisjoint(values)
    return is_literal


def warn_about_text_values(
    codes: np.ndarray, entities: pd.DataFrame, relation_ids: pd.Index
) -> None:
    """Warn about relations whose tails spell decimals or dates. Ids such as 250.01 do too."""
    sample_tails = np.zeros(len(relation_ids), dtype=np.int64)
    sample_tails[codes[:, 1]] = codes[:, 2]
    names = []
    for relation, tail in enumerate(entities.index[sample_tails]):
        if not (isinstance(tail, str) and _VALUE_START.match(tail)):
            continue
        tails = np.unique(codes[codes[:, 1] == relation, 2])
        table = entities.iloc[tails]
        if (
            len(tails) < _MIN_TEXT_VALUES
            or (table["name"] + table["description"] != table.index).any()
        ):
            continue
        values = parse_values(table["name"])
        is_value = values is not None and (
            values.dtype == TIME_DTYPE or (values.dtype == float and (values % 1).any())
        )
        if is_value and not np.isin(tails, codes[:, 0]).any():
            names.append(relation_ids[relation])
    if names:
        message = (
            t"The tails of {listed(names)} look like decimals or dates, but are text, and so are "
            t"entities. For attributes, convert them to floats or dates, or use read_graph."
        )
        warnings.warn(InputWarning(message), stacklevel=3)
