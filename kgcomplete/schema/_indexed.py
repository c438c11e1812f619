"""A schema over the indices of a model's entities, relations and types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import (
    Schema,
    Vocabulary,
    decode_relations,
    encode_relations,
    find_equivalent_relations,
)
from ..graph._schema import TYPE_PROPERTIES
from ..graph._tables import build_index

# A property and a relation's index.
type Item = tuple[str, int]

DEPRECATED_ENTITIES: Item = ("deprecated", -1)
ENTAILING_PROPERTIES = ("symmetric", "inverse", "transitive")
_SUPPORT_COLUMNS = ["property", "relation", "value", "support", "exceptions", "confidence"]
# What a property of a relation says of its inverse.
_INVERSE_PROPERTIES = {
    "transitive": "transitive",
    "acyclic": "acyclic",
    "symmetric": "symmetric",
    "domain": "range",
    "range": "domain",
}


def build_type_matrix(
    types: pd.DataFrame, entities: Vocabulary, type_names: Sequence[Any] = ()
) -> tuple[sparse.csr_array, list[Any]]:
    """Return ``graph.types`` as a boolean matrix of entities by types, and the types' names.

    The first columns are ``type_names``. Ids that are not among ``entities`` are skipped.
    """
    names = list(dict.fromkeys([*type_names, *sorted(types["type"].unique(), key=repr)]))
    rows, columns = entities.find(types["entity"]), build_index(names).get_indexer(types["type"])
    ends = rows[rows >= 0], columns[rows >= 0]
    shape = len(entities), len(names)
    return sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape), names


@dataclass(frozen=True)
class IndexedSchema:
    """Items, each a ``(property, relation)`` pair with a value.

    Attributes
    ----------
    items : dict
        The value is the other relation for ``"inverse"``, a tuple of types for ``"domain"`` and
        ``"range"``, a tuple of entities for ``DEPRECATED_ENTITIES``, and otherwise None.
    support : dict
        The numbers of confirming cases and of exceptions of each item that was inferred.
    """

    n_relations: int
    items: Mapping[Item, Any] = field(default_factory=dict)
    support: Mapping[Item, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def from_schema(
        cls,
        schema: Schema,
        entities: Vocabulary,
        relations: Vocabulary,
        type_names: Sequence[Any] = (),
    ) -> Self:
        """Index the items whose ids are in the vocabularies. Those with support stay inferred."""
        relation_indices = {key: index for index, key in enumerate(relations.ids)}
        type_indices = {name: index for index, name in enumerate(type_names)}
        inverses = {second: first for first, second in schema.inverse.items()} | schema.inverse
        items: dict[Item, Any] = {}
        for name, key, value in schema.list_items():
            if key not in relation_indices and key in inverses and name in _INVERSE_PROPERTIES:
                name, key = _INVERSE_PROPERTIES[name], inverses[key]
            if name == "inverse":
                if value not in relation_indices:
                    continue
                value = relation_indices[value]
            elif name in TYPE_PROPERTIES:
                # If no entity has any of the types, they tell nothing about the types in use.
                value = tuple(type_indices[t] for t in value if t in type_indices)
                if not value:
                    continue
            if key in relation_indices:
                items.setdefault((name, relation_indices[key]), value)
        deprecated = entities.find(schema.deprecated)
        if (deprecated >= 0).any():
            items[DEPRECATED_ENTITIES] = tuple(deprecated[deprecated >= 0].tolist())
        rows = [] if schema.support is None else schema.support.to_dict("records")
        support = {
            item: (row["support"], row["exceptions"])
            for row in rows
            if (item := (row["property"], relation_indices.get(row["relation"], -2))) in items
        }
        return cls(len(relations), items, support)

    def to_schema(
        self, entities: Vocabulary, relations: Vocabulary, type_names: Sequence[Any] = ()
    ) -> Schema:
        """Return the items by id, with the support of the inferred ones."""
        state, rows = Schema().to_state(), []
        for (name, relation), value in self.items.items():
            if (name, relation) == DEPRECATED_ENTITIES:
                state[name] += entities.ids[list(value)].tolist()
                continue
            key = relations.ids[relation]
            if value is None:
                state[name].append(key)
            else:
                is_inverse = name == "inverse"
                value = relations.ids[value] if is_inverse else [type_names[t] for t in value]
                state[name][key] = value
            if (name, relation) in self.support:
                support, exceptions = self.support[name, relation]
                rows.append(
                    (name, key, value, support, exceptions, support / (support + exceptions))
                )
        properties = list(state)
        rows.sort(key=lambda row: properties.index(row[0]))
        columns = {
            name: [row[index] for row in rows] for index, name in enumerate(_SUPPORT_COLUMNS)
        }
        return Schema(**state, support=columns)

    @property
    def declared_items(self) -> list[Item]:
        """The items that have no support."""
        return [item for item in self.items if item not in self.support]

    @property
    def inferred_items(self) -> list[Item]:
        """The items that have support."""
        return list(self.support)

    @property
    def mirror_pairs(self) -> list[tuple[int, int]]:
        """``(r, s)`` for each pair of inverses and ``(r, r)`` for each symmetric relation."""
        return [
            (relation, relation if value is None else value)
            for (name, relation), value in self.items.items()
            if name in ("symmetric", "inverse")
        ]

    @cached_property
    def equivalents(self) -> np.ndarray:
        """For each directed relation, the smallest one that states the same facts."""
        return find_equivalent_relations(self.mirror_pairs, self.n_relations)

    @cached_property
    def classes(self) -> np.ndarray:
        """For each relation, the smallest one that states the same facts in either direction."""
        return decode_relations(self.equivalents[encode_relations(np.arange(self.n_relations))])

    def select(self, items: Iterable[Item]) -> IndexedSchema:
        """Return the schema of these items alone."""
        selected = {item: self.items[item] for item in items}
        support = {item: self.support[item] for item in selected if item in self.support}
        return IndexedSchema(self.n_relations, selected, support)

    def merge(self, inferred: IndexedSchema) -> IndexedSchema:
        """Return these items and those of ``inferred`` that neither repeat nor contradict them."""
        merged = self
        mirrored = {relation for pair in self.mirror_pairs for relation in pair}
        # Mirrors come first, since they decide which relations the other properties apply to.
        for item, value in inferred.items.items():
            if item[0] in ("symmetric", "inverse") and mirrored.isdisjoint([item[1], value]):
                extended = merged._add(inferred, [item])
                if extended._find_conflicts() <= merged._find_conflicts():
                    merged = extended
        others = [item for item in inferred.items if item[0] not in ("symmetric", "inverse")]
        extended = merged._add(inferred, [item for item in others if item not in self.items])
        conflicts = extended._find_conflicts()
        return extended.select(
            item for item in extended.items if item in merged.items or item not in conflicts
        )

    def _add(self, other: IndexedSchema, items: list[Item]) -> IndexedSchema:
        added = other.select(items)
        return IndexedSchema(
            self.n_relations, {**self.items, **added.items}, {**self.support, **added.support}
        )

    def _find_conflicts(self) -> set[Item]:
        """Return the items that are acyclic and symmetric, or transitive and functional."""
        properties = {(name, self.classes[r]) for name, r in self.items if r >= 0}
        opposites = {"transitive": "functional", "functional": "transitive"}
        return {
            (name, relation)
            for name, relation in self.items
            if (name == "acyclic" and self.is_symmetric(relation))
            or (name in opposites and (opposites[name], self.classes[relation]) in properties)
        }

    def is_symmetric(self, relation: int) -> bool:
        """Return whether the relation is symmetric, by its own item or through inverses."""
        forward, backward = self.equivalents[encode_relations(relation, np.array([False, True]))]
        return bool(forward == backward)
