"""What a fitted model keeps of a graph besides its triples and texts."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ._container import KnowledgeGraph
from ._entity_data import build_type_frame, merge_attributes, merge_types
from ._index import unique_rows
from ._schema import Schema


@dataclass(frozen=True, eq=False)
class GraphMetadata:
    """Types, attributes and schemas by id, and weights by index.

    Attributes
    ----------
    attributes : DataFrame
        With a row for each of the model's entities, or with no column.
    enforced_items : list of (property, relation index)
        The inferred items that held-out facts have confirmed.
    weighted_triples, weights : ndarray
        The facts whose weight is not 1, and their weights.
    """

    types: pd.DataFrame = field(default_factory=lambda: build_type_frame(None))
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    declared_schema: Schema = field(default_factory=Schema)
    inferred_schema: Schema = field(default_factory=Schema)
    enforced_items: list[tuple[str, int]] = field(default_factory=list)
    weighted_triples: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))

    def merge(
        self, graph: KnowledgeGraph, facts: np.ndarray, weights: np.ndarray | None, ids: pd.Index
    ) -> Self:
        """Add what a graph says, which has the model's ids. Its values replace earlier ones.

        ``facts`` are its facts as indices, with their ``weights``, and ``ids`` are all entities.
        """
        kept_types = self.types[~self.types["entity"].isin(graph.types["entity"])]
        merged = replace(
            self,
            types=merge_types([kept_types, graph.types]),
            attributes=merge_attributes([graph.attributes, self.attributes], ids),
            declared_schema=self.declared_schema | graph.schema,
        )
        if weights is None:
            return merged
        triples, copies = unique_rows(np.concatenate([self.weighted_triples, facts]))
        old_rows, new_rows = np.split(copies, [len(self.weights)])
        values = np.zeros(len(triples))
        values[old_rows] = self.weights
        values[new_rows] = 0
        np.maximum.at(values, new_rows, weights)  # copies of a fact count once
        return replace(merged, weighted_triples=triples[values != 1], weights=values[values != 1])

    def to_state(self) -> dict[str, Any]:
        """Return builtins and arrays for a saved model."""
        return vars(self) | {
            "types": {name: _to_builtins(column) for name, column in self.types.items()},
            "attributes": [(name, *_export_column(own)) for name, own in self.attributes.items()],
            "declared_schema": self.declared_schema.to_state(),
            "inferred_schema": self.inferred_schema.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], ids: pd.Index) -> Self:
        """Invert ``to_state``, for the entities ``ids``."""
        attributes = {
            name: values if categories is None else pd.Categorical.from_codes(values, categories)
            for name, values, categories in state["attributes"]
        }
        objects: dict[str, Any] = {
            name: Schema(**state[name]) for name in ("declared_schema", "inferred_schema")
        }
        objects |= {
            "types": pd.DataFrame(state["types"], dtype=object),
            "attributes": pd.DataFrame(attributes, ids),
        }
        return replace(cls(**state), **objects)


def _to_builtins(values: pd.Series | pd.Index) -> list[Any]:
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _export_column(column: pd.Series) -> tuple[np.ndarray, list[Any] | None]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), _to_builtins(column.cat.categories)
    return column.to_numpy(), None
