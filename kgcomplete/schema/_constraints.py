"""What a schema means for a model's candidates."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..graph import FactIndex, IndexedGraph, Schema, encode_reciprocal, encode_relations
from ._indexed import ENTAILING_PROPERTIES, IndexedSchema, Item, build_type_matrix
from ._infer import infer_indexed_schema
from ._reasoner import Reasoner

_MIN_CONFIRMING_FACTS = 3


class Constraints:
    """The schema of a model's graph, over the facts that reasoning may use.

    Attributes
    ----------
    types : csr_array of bool, of shape (n_entities, n_types)
    schema : IndexedSchema
        The declared items and the inferred ones, which are evidence.
    declared : Reasoner
        The declared items, which decide probabilities.
    enforced : Reasoner
        Those and the confirmed inferred items, which filter suggestions.
    """

    def __init__(self, graph: IndexedGraph, facts: FactIndex) -> None:
        self.graph, self.facts, metadata = graph, facts, graph.metadata
        self.types, self._type_names = build_type_matrix(metadata.types, graph.entities)
        self._vocabularies = graph.entities, graph.relations, self._type_names
        declared, inferred = (
            IndexedSchema.from_schema(schema, *self._vocabularies)
            for schema in (metadata.declared_schema, metadata.inferred_schema)
        )
        self.schema = declared.merge(inferred)
        self._reasoner = Reasoner(self.schema, facts, self.types)
        confirmed = [item for item in metadata.enforced_items if item in self.schema.support]
        self.declared = self._reasoner.select(self.schema.declared_items)
        self.enforced = self._reasoner.select(self.schema.declared_items + confirmed)

    def to_schema(self) -> Schema:
        """Return the declared and the inferred items, by id."""
        return self.schema.to_schema(*self._vocabularies)

    def get_relations(self, name: str) -> np.ndarray:
        """Return the relations that are declared or inferred to have a property."""
        return np.array([r for own, r in self.schema.items if own == name], dtype=np.int64)

    def compute_verdicts(self, triples: np.ndarray) -> np.ndarray:
        """Return 1 for an entailed triple, -1 for one that breaks a declaration, and else 0.

        A fact has 0, so that its score still tells how well it fits the others.
        """
        verdicts = -self.declared.find_violations(triples).astype(np.int8)
        if any(name in ENTAILING_PROPERTIES for name, _ in self.enforced.schema.items):
            verdicts[self.enforced.find_entailed(triples) & (verdicts == 0)] = 1
        if len(rows := np.flatnonzero(verdicts)):
            verdicts[rows[self.facts.contains(encode_reciprocal(triples[rows]))]] = 0
        return verdicts

    @cached_property
    def _allowed_types(self) -> dict[int, tuple[int, ...]]:
        return {
            encode_relations(relation, name == "domain"): types
            for (name, relation), types in self.enforced.schema.items.items()
            if name in ("domain", "range")
        }

    def find_mistyped_answers(self, directed_relation: int) -> np.ndarray:
        """Return the entities whose types rule them out as answers of a relation."""
        if directed_relation not in self._allowed_types:
            return np.empty(0, np.int64)
        is_allowed = np.isin(np.arange(self.types.shape[1]), self._allowed_types[directed_relation])
        return np.flatnonzero((np.diff(self.types.indptr) > 0) & ~(self.types @ is_allowed))

    def find_redundant(self, triples: np.ndarray) -> np.ndarray:
        """Return which triples the facts entail under the items that have no exception."""
        items = [item for item in self.schema.items if not self.schema.support.get(item, (0, 0))[1]]
        return self._reasoner.select(items).find_entailed(triples)

    def find_refuted_items(self, triples: np.ndarray) -> set[Item]:
        """Return the items that would have filtered one of these true triples."""
        found = (
            self._reasoner.find_entailed_by_item(triples),
            self._reasoner.find_violations_by_item(triples),
        )
        return {item for rows in found for item in rows if len(rows[item])}

    def find_confirmed_items(self, held_out: np.ndarray, refuted: set[Item]) -> list[Item]:
        """Return the inferred items whose relations have held-out facts, none of them lost."""
        counts = np.bincount(held_out[:, 1], minlength=self.facts.n_relations)
        return [
            item
            for item, (_, n_exceptions) in self.schema.support.items()
            if item not in refuted
            # A rule that is always stated has no consequence that is missing.
            and (
                counts[item[1]] >= _MIN_CONFIRMING_FACTS
                or (item[0] in ENTAILING_PROPERTIES and not n_exceptions)
            )
        ]


def add_inferred_schema(graph: IndexedGraph) -> IndexedGraph:
    """Return the graph with the schema that its training triples show."""
    types, type_names = build_type_matrix(graph.metadata.types, graph.entities)
    inferred = infer_indexed_schema(graph.fact_index, types)
    schema = inferred.to_schema(graph.entities, graph.relations, type_names)
    return replace(graph, metadata=replace(graph.metadata, inferred_schema=schema))


def drop_refuted_items(graph: IndexedGraph, new_facts: np.ndarray) -> IndexedGraph:
    """Return the graph without enforcing the inferred items that its new facts violate."""
    if not (graph.metadata.enforced_items and len(new_facts)):
        return graph
    violations = Constraints(graph, graph.fact_index).enforced.find_violations_by_item(new_facts)
    items = [item for item in graph.metadata.enforced_items if not len(violations.get(item, ()))]
    return replace(graph, metadata=replace(graph.metadata, enforced_items=items))
