"""A fitted model's graph: its entities, its relations and its triples, as indices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ._container import KnowledgeGraph
from ._index import FactIndex
from ._metadata import GraphMetadata
from ._reciprocal import add_inverse_triples, encode_reciprocal
from ._union import FactUnion
from ._vocabulary import Vocabulary
lazy from ._cooccurrence import RelationCooccurrence

_PLAIN_FIELDS = ("target_relations", "n_reference_entities", "n_warm_entities")
_TRIPLE_FIELDS = ("train_triples", "validation_triples", "negative_triples")


def translate_triples(
    graph: KnowledgeGraph,
    entities: Vocabulary,
    relations: Vocabulary,
    look_up: Callable[[Vocabulary, Any], np.ndarray] = Vocabulary.find,
) -> np.ndarray:
    """Return a graph's rows as indices into the vocabularies; by default -1 for an unknown id."""
    triples = np.empty_like(graph.codes)
    for columns, vocabulary, table in (
        ([0, 2], entities, graph.entities),
        ([1], relations, graph.relations),
    ):
        used, inverse = np.unique(graph.codes[:, columns], return_inverse=True)
        triples[:, columns] = look_up(vocabulary, table.index.to_numpy()[used])[inverse]
    return triples


@dataclass(frozen=True, eq=False)
class IndexedGraph:
    """Triples are ``(h, r, t)`` indices into the two vocabularies.

    Attributes
    ----------
    train_triples : ndarray
        The facts that train the model and count as evidence.
    validation_triples : ndarray
        Facts that are known, and are never evidence.
    negative_triples : ndarray
        Rows labelled false.
    target_relations : ndarray or None
        The relations that the model serves; by default all.
    n_reference_entities : int or None
        So many first entities, or with None all, count in the evidence's statistics without a fact.
    n_warm_entities : int
        So many first entities were trained as candidates, whether or not they have a fact.
    """

    entities: Vocabulary
    relations: Vocabulary
    train_triples: np.ndarray
    validation_triples: np.ndarray
    negative_triples: np.ndarray
    metadata: GraphMetadata
    target_relations: np.ndarray | None = None
    n_reference_entities: int | None = 0
    n_warm_entities: int = 0

    def build_index(self, triples: np.ndarray) -> FactIndex:
        """Return an index of these triples."""
        return FactIndex(triples, len(self.entities), len(self.relations))

    @cached_property
    def fact_index(self) -> FactIndex:
        """The training triples."""
        return self.build_index(self.train_triples)

    @cached_property
    def validation_index(self) -> FactIndex:
        """The validation triples."""
        return self.build_index(self.validation_triples)

    @cached_property
    def negative_index(self) -> FactIndex:
        """Everything that is known to be false: the false rows, and their mirrors but for facts."""
        metadata, negatives = self.metadata, self.negative_triples
        if not len(negatives):
            return self.build_index(negatives)
        enforced = {r for name, r in metadata.enforced_items if name in ("symmetric", "inverse")}
        inferred = metadata.inferred_schema.find_mirror_pairs(self.relations.ids)
        pairs = metadata.declared_schema.find_mirror_pairs(self.relations.ids)
        pairs += [pair for pair in inferred if pair[0] in enforced]
        parts = [negatives]
        for relation, mirror in [*pairs, *(pair[::-1] for pair in pairs)]:
            triples = negatives[negatives[:, 1] == relation][:, ::-1]
            triples[:, 1] = mirror
            parts.append(triples[~self.known_index.contains(encode_reciprocal(triples))])
        return self.build_index(np.concatenate(parts))

    @cached_property
    def known_index(self) -> FactUnion:
        """Everything that is known to be true."""
        return FactUnion(self.fact_index, self.validation_index)

    @cached_property
    def filter_index(self) -> FactUnion:
        """Everything that is never suggested."""
        return FactUnion(self.fact_index, self.validation_index, self.negative_index)

    @cached_property
    def is_cold_start(self) -> np.ndarray:
        """Whether each entity has no training triple."""
        return (self.fact_index.degrees == 0) & (
            np.arange(len(self.entities)) >= self.n_warm_entities
        )

    def has_cold_start_entity(self, triples: np.ndarray) -> np.ndarray:
        """Return whether either end of each triple is a cold-start entity."""
        return self.is_cold_start[triples[:, 0]] | self.is_cold_start[triples[:, 2]]

    @cached_property
    def cooccurrence(self) -> RelationCooccurrence:
        """Which relations suit which entities."""
        return RelationCooccurrence(self.fact_index, int((~self.is_cold_start).sum()))

    @cached_property
    def is_target(self) -> np.ndarray:
        """Whether each relation is one that the model serves."""
        relations = np.arange(len(self.relations))
        return np.isin(
            relations, relations if self.target_relations is None else self.target_relations
        )

    def select_targets(self, triples: np.ndarray) -> np.ndarray:
        """Return the triples of the target relations."""
        return triples if self.target_relations is None else triples[self.is_target[triples[:, 1]]]

    @cached_property
    def edge_weights(self) -> np.ndarray | None:
        """The weight of each edge of ``fact_index``, or None if all are 1."""
        if not len(self.metadata.weights):
            return None
        edges, facts = add_inverse_triples(self.metadata.weighted_triples), self.fact_index
        is_trained, weights = facts.contains(edges), np.ones(len(facts.answers))
        weights[facts.find_edges(edges[is_trained])] = np.tile(self.metadata.weights, 2)[is_trained]
        return weights

    def has_indices(self, triples: np.ndarray) -> np.ndarray:
        """Return whether the indices of each triple are within both vocabularies."""
        sizes = len(self.entities), len(self.relations), len(self.entities)
        return np.asarray((triples < sizes).all(axis=1))

    def find(self, graph: KnowledgeGraph) -> np.ndarray:
        """Return a graph's rows as indices here, with -1 for an unknown id."""
        return translate_triples(graph, self.entities, self.relations)

    def resolve(self, graph: KnowledgeGraph) -> np.ndarray:
        """Return a graph's rows as indices here. Names serve as ids; an unknown label raises."""
        return translate_triples(graph, self.entities, self.relations, Vocabulary.resolve)

    def get_ids(self, triple: np.ndarray) -> tuple[Any, Any, Any]:
        """Return one triple as the ids that the user gave."""
        head, relation, tail = triple
        return self.entities.ids[head], self.relations.ids[relation], self.entities.ids[tail]

    def check_labels(self) -> None:
        """Raise if a triple is both a fact and labelled false."""
        negatives = self.negative_triples
        if (
            len(negatives)
            and (both := self.known_index.contains(encode_reciprocal(negatives))).any()
        ):
            raise ValueError(
                f"The triple {self.get_ids(negatives[both][0])} is labelled both true and false "
                f"({both.sum()} such triples in all). Remove one of its rows."
            )

    def to_state(self) -> dict[str, Any]:
        """Return builtins and arrays for a saved model."""
        return {
            "entities": self.entities.to_state(),
            "relations": self.relations.to_state(),
            "metadata": self.metadata.to_state(),
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            **{name: getattr(self, name).astype(np.int32) for name in _TRIPLE_FIELDS},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Invert ``to_state``."""
        fields: dict[str, Any] = {
            name: Vocabulary(**state[name]) for name in ("entities", "relations")
        }
        fields |= {name: state[name].astype(np.int64) for name in _TRIPLE_FIELDS}
        fields["metadata"] = GraphMetadata.from_state(state["metadata"], fields["entities"].ids)
        return cls(**state | fields)
