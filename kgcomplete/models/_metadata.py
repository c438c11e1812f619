"""Entities' types and attributes as one numeric feature."""

from typing import Any

import numpy as np
import pandas as pd

from ..graph import IndexedGraph
from ..schema import build_type_matrix

METADATA_FEATURE = "metadata"
_MAX_CATEGORIES = 64
_MIN_CATEGORY_FRACTION = 0.002  # standardising would give a rarer category a huge value
_N_QUANTILES = 33


def add_metadata_feature(graph: IndexedGraph, features: dict[str, Any]) -> dict[str, Any] | None:
    """Add the metadata to ``features`` and return its encoding, unless it is empty or there."""
    if METADATA_FEATURE in features:
        return None
    encoding = _fit_encoding(graph)
    if not (values := encode_metadata(graph, encoding)).any():
        return None
    features[METADATA_FEATURE] = values
    return encoding


def _fit_encoding(graph: IndexedGraph) -> dict[str, Any]:
    """Return the frequent types and categories, and the quantiles of numbers and dates."""
    minimum = max(2, _MIN_CATEGORY_FRACTION * len(graph.entities))

    def select_frequent(column: pd.Series) -> list[Any]:
        counts = column.value_counts()
        return counts.index[counts >= minimum][:_MAX_CATEGORIES].tolist()

    columns: list[tuple[Any, Any]] = []
    for name, column in graph.metadata.attributes.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns.append((name, select_frequent(column)))
        elif column.count() >= minimum:
            columns.append(
                (
                    name,
                    np.unique(np.nanquantile(_to_numbers(column), np.linspace(0, 1, _N_QUANTILES))),
                )
            )
    return {"types": select_frequent(graph.metadata.types["type"]), "attributes": columns}


def encode_metadata(graph: IndexedGraph, encoding: dict[str, Any]) -> np.ndarray:
    """Return indicators of types, categories and known values, and each value's quantile."""
    types = build_type_matrix(graph.metadata.types, graph.entities, encoding["types"])[0]
    columns = list(types[:, : len(encoding["types"])].toarray().T)
    for name, levels in encoding["attributes"]:
        column = graph.metadata.attributes[name]
        if isinstance(levels, list):
            columns += [column.isin([level]).to_numpy() for level in levels]
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            raise ValueError(
                f"The attribute {name!r} held numbers or dates in the fit, and has text now."
            )
        quantiles = np.interp(_to_numbers(column), levels, np.linspace(-1, 1, len(levels)))
        columns += [np.nan_to_num(quantiles), column.notna().to_numpy()]
    return np.array(columns, np.float16).reshape(-1, len(graph.entities)).T


def _to_numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(float)
