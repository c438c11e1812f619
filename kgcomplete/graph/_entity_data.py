"""The types and attributes of entities, and how they and the schema match a graph's ids."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, InputWarning, Parameter
from ._columns import listed, usual_columns
from ._schema import TYPE_PROPERTIES, Schema
from ._tables import build_index, check_distinct
from ._values import convert_typed_values


def build_type_frame(types: Any) -> pd.DataFrame:
    """Return a row of ``entity`` and ``type`` for each type of each entity."""
    if types is None:
        return pd.DataFrame(np.empty((0, 2), object), columns=["entity", "type"], dtype=object)
    if isinstance(types, pd.DataFrame):
        types = _set_id_index(types)
        columns = [name for name in types if str(name).casefold() == "type"] or list(types)
        if len(columns) != 1 or isinstance(types.index, pd.RangeIndex):
            raise InputError(
                t"A frame of {Parameter('types')} needs the columns 'entity' and 'type'; it has "
                t"{listed(list(types.columns))}."
            )
        types = types[columns[0]]
    elif isinstance(types, Mapping):
        types = pd.Series(list(types.values()), build_index(types), dtype=object)
    if not isinstance(types, pd.Series):
        raise TypeError(
            "types must map each entity id to a type or a list of types, or be a frame of entity "
            f"and type; got {type(types).__name__}."
        )
    types = types.astype(object).explode().dropna()
    if not types.map(pd.api.types.is_scalar).all():
        raise InputError(t"Each of the {Parameter('types')} must be text or a number.")
    types = types[types != ""]
    rows = {"entity": types.index.to_numpy(object), "type": types.to_numpy(object)}
    return pd.DataFrame(rows, dtype=object)


def merge_types(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the frames' distinct rows, sorted."""
    if not any(map(len, frames)):
        return frames[0].reset_index(drop=True)
    frame = pd.concat(frames).drop_duplicates()
    return frame.sort_values(list(frame), key=lambda ids: ids.astype("str"), ignore_index=True)


def build_attribute_frame(attributes: Any) -> pd.DataFrame:
    """Return floats, dates and categories by entity id."""
    if isinstance(attributes, Mapping) and all(isinstance(v, Mapping) for v in attributes.values()):
        attributes = pd.DataFrame(list(attributes.values()), build_index(attributes))
    if isinstance(attributes, pd.Series):
        attributes = attributes.to_frame()
    if not isinstance(attributes, pd.DataFrame | None):
        raise TypeError(
            "attributes must be a frame indexed by entity id, or map each id to a dict of values; "
            f"got {type(attributes).__name__}."
        )
    frame = pd.DataFrame() if attributes is None else _set_id_index(attributes)
    check_distinct(frame.index, "attributes")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(t"{Parameter('attributes')} has two columns named {name!r}.")
    return pd.DataFrame({name: _convert_column(frame[name]) for name in frame}, frame.index)


def _set_id_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Index a frame by its id column, if it has one and no index of its own."""
    # Filtering leaves row numbers in an integer index. Only an unmistakable column replaces those.
    is_numbered = isinstance(frame.index, pd.RangeIndex)
    header = [name if is_numbered or name in ("id", "entity") else "" for name in frame]
    found = usual_columns(header, ["id"])
    if found and frame.index.name is None and frame.index.dtype.kind == "i":
        ids = frame.iloc[:, found["id"]]
        return frame.drop(columns=ids.name).set_axis(build_index(ids))
    return frame


def _convert_column(column: pd.Series) -> pd.Series:
    converted = convert_typed_values(column)
    if converted is None:
        if pd.api.types.infer_dtype(column.dropna()) not in ("string", "empty"):
            kinds = sorted({type(value).__name__ for value in column.dropna()})
            raise InputError(
                t"The column {column.name!r} of {Parameter('attributes')} must hold only numbers, "
                t"only dates or only text; it holds values of {kinds}."
            )
        return column.replace("", None).astype("category")
    if converted.dtype == float and np.isinf(converted).any():
        raise InputError(
            t"The column {column.name!r} of {Parameter('attributes')} is infinite for the entity "
            t"{column.index[np.isinf(converted)][0]!r}. Use NaN for a gap."
        )
    return converted


def merge_attributes(frames: list[pd.DataFrame], entity_ids: pd.Index) -> pd.DataFrame:
    """Return the frames' columns on ``entity_ids``. An earlier frame's value wins."""
    columns: dict[Any, pd.Series] = {}
    for frame in frames:
        for name, column in frame.reindex(entity_ids).items():
            if name in columns:
                column = columns[name].astype(object).combine_first(column.astype(object))
                column = _convert_column(column)
            columns[name] = column
    return pd.DataFrame(columns, entity_ids)


def check_id_overlap(
    tables: Mapping[str, pd.Index],
    entity_ids: pd.Index,
    codes: list[np.ndarray],
    listed_ids: list[pd.Index],
) -> None:
    """Object to each of ``tables`` that has no id in the triples' ``codes`` or ``listed_ids``."""
    if not any(map(len, tables.values())):
        return
    is_known = np.zeros(len(entity_ids), dtype=bool)
    for indices in (*codes, *map(entity_ids.get_indexer, listed_ids)):
        is_known[indices] = True
    for name, ids in tables.items():
        if not len(ids) or not is_known.any() or is_known[entity_ids.get_indexer(ids)].any():
            continue
        known_ids = entity_ids[is_known]
        message = (
            t"None of the ids of {Parameter(name)} is in the triples or has a text. It has "
            t"{listed(ids[:3].tolist())}, and they have {listed(known_ids[:3].tolist())}."
        )
        if isinstance(ids, pd.RangeIndex):
            raise InputError(message + t" Index it by entity id.")
        warnings.warn(InputWarning(message + t" They are added as entities."), stacklevel=3)


def check_schema(schema: Any, known_ids: list[pd.Index], types: pd.Series) -> Schema:
    """Return the schema, and warn about ids that may be misspelt. They stay in it."""
    if not isinstance(schema, Schema | None):
        raise TypeError(f"schema must be a kgcomplete.Schema; got {type(schema).__name__}.")
    schema = Schema() if schema is None else schema
    # Ontologies declare more relations and classes than their facts use, under IRIs or CURIEs.
    relations = [key for key in schema.list_relations() if ":" not in str(key)]
    if unknown := [key for key in relations if not any(key in ids for ids in known_ids)]:
        message = (
            t"{Parameter('schema')} names relations that the graph lacks: {listed(unknown)}. "
            t"It has {listed(known_ids[0].tolist())}."
        )
        warnings.warn(InputWarning(message), stacklevel=3)
    known_types = set(types)
    declared = {t for name in TYPE_PROPERTIES for ts in getattr(schema, name).values() for t in ts}
    unknown = sorted((key for key in declared - known_types if ":" not in str(key)), key=str)
    if unknown and known_types:
        message = (
            t"{Parameter('schema')} names types that no entity has: {listed(unknown)}. The "
            t"entities have {listed(sorted(known_types, key=str))}."
        )
        warnings.warn(InputWarning(message), stacklevel=3)
    return schema
