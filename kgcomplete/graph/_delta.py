"""What a graph adds to, and changes in, the graph of a fitted model."""

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ._container import KnowledgeGraph
from ._index import unique_rows
from ._indexed import IndexedGraph
from ._reciprocal import encode_reciprocal
from ._schema import Schema
from ._spelling import check_new_ids
from ._vocabulary import Vocabulary


@dataclass(frozen=True)
class GraphDelta:
    """The changes that a model has yet to learn.

    Attributes
    ----------
    graph : IndexedGraph
        The model's graph with the changes.
    new_facts : ndarray
        Those of its facts that were never trained on.
    source : KnowledgeGraph
        The source of features.
    entity_indices : ndarray
        The index in ``graph`` of each entity of the source.
    has_new_text : ndarray of bool
        Whether each entity of the source is new, or has another name or description now.
    given_features : collection of str
        The features that came with the source. They hold for all its entities, changed or not.
    stated_triples : ndarray
        The source's distinct true and false rows.
    adds_only_entities : bool
        Whether nothing changes but for new entities without facts.
    """

    graph: IndexedGraph
    new_facts: np.ndarray
    source: KnowledgeGraph
    entity_indices: np.ndarray
    has_new_text: np.ndarray
    given_features: Collection[str] = ()
    stated_triples: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    adds_only_entities: bool = False


def compute_delta(
    previous: IndexedGraph,
    graph: KnowledgeGraph,
    add_features: Callable[[KnowledgeGraph], KnowledgeGraph],
) -> GraphDelta:
    """Return what a graph changes. Where it contradicts the model, the graph wins."""
    is_fact, truth = graph.is_fact(), graph.truth()
    is_negative = ~truth if graph.weights is None else ~truth & (graph.weights > 0)
    indices = _assign_indices(
        previous.entities, graph.entities, _find_described(graph), graph, graph.codes[truth][:, ::2]
    )
    has_text = np.logical_or(*_find_stated_texts(graph.relations))
    relation_indices = _assign_indices(
        previous.relations, graph.relations, has_text, graph, graph.codes[truth][:, 1]
    )
    table, has_new_text = _merge_texts(previous.entities, graph.entities, indices)
    relations, renamed = _merge_texts(previous.relations, graph.relations, relation_indices)

    heads, predicates, tails = graph.codes.T
    rows = np.column_stack([indices[heads], relation_indices[predicates], indices[tails]])
    stated = replace(
        previous,
        entities=previous.entities.with_table(indices[has_new_text], table[has_new_text]),
        relations=previous.relations.with_table(relation_indices[renamed], relations[renamed]),
        train_triples=unique_rows(rows[is_fact])[0],
        validation_triples=rows[:0],
        negative_triples=unique_rows(rows[is_negative])[0],
    )
    stated.check_labels()
    stated_triples = np.concatenate([stated.train_triples, stated.negative_triples])
    stated_index = stated.build_index(stated_triples)

    def remove_restated(old_rows: np.ndarray) -> np.ndarray:
        return old_rows[~stated_index.contains(encode_reciprocal(old_rows))]

    own = graph.with_ids(stated.entities.ids[indices], stated.relations.ids[relation_indices])
    weights = None if graph.weights is None else graph.weights[is_fact]
    merged = replace(
        stated,
        metadata=previous.metadata.merge(
            _drop_copies(own), rows[is_fact], weights, stated.entities.ids
        ),
        train_triples=np.concatenate(
            [remove_restated(previous.train_triples), stated.train_triples]
        ),
        validation_triples=remove_restated(previous.validation_triples),
        negative_triples=np.concatenate(
            [remove_restated(previous.negative_triples), stated.negative_triples]
        ),
    )
    if not len(merged.train_triples):
        raise ValueError("The graph's false rows would withdraw every fact that the model has.")
    new_facts = stated.train_triples[~_find_trained(previous, stated.train_triples)]
    described = copy.copy(graph)
    described.entities = table
    return GraphDelta(
        merged,
        new_facts,
        add_features(described),
        indices,
        has_new_text,
        list(graph.features),
        stated_triples,
    )


def find_described_entities(previous: IndexedGraph, graph: KnowledgeGraph) -> np.ndarray:
    """Return whether each entity of a graph is unknown and described."""
    return _find_unknown(previous.entities, graph.entities, graph) & _find_described(graph)


def compute_entity_delta(
    previous: IndexedGraph, graph: KnowledgeGraph, is_new: np.ndarray
) -> GraphDelta:
    """Return the delta of these entities of a graph alone, whose features it has already."""
    indices = len(previous.entities) + np.cumsum(is_new) - 1
    entities = previous.entities.with_table(indices[is_new], graph.entities[is_new])
    entities.base = previous.entities
    own = copy.copy(graph)
    own.types = graph.types[graph.types["entity"].isin(graph.entities.index[is_new])]
    own.attributes, own.schema = graph.attributes[is_new], Schema()
    no_facts = previous.train_triples[:0]
    metadata = previous.metadata.merge(own, no_facts, None, entities.ids)
    return GraphDelta(
        replace(previous, entities=entities, metadata=metadata),
        no_facts,
        graph,
        indices,
        is_new,
        adds_only_entities=True,
    )


def _drop_copies(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Keep one row of attributes for an entity that a graph gives both by id and by name."""
    if graph.attributes.index.has_duplicates:
        graph.attributes = graph.attributes.groupby(level=0, sort=False).first()
    return graph


def _find_described(graph: KnowledgeGraph) -> np.ndarray:
    """Return whether each entity has a name, a description, a type, an attribute or a vector."""
    has_data = (
        graph.entities.index.isin(graph.types["entity"])
        | graph.attributes.notna().any(axis=1).to_numpy()
    )
    return (
        np.logical_or(*_find_stated_texts(graph.entities))
        | has_data
        | ("vectors" in graph.features)
    )


def _find_unknown(vocabulary: Vocabulary, table: pd.DataFrame, graph: KnowledgeGraph) -> np.ndarray:
    """Return whether each label is no id, and no name unless the table gives it another name."""
    is_unknown = (vocabulary.find(table.index) < 0) & graph.introduces_entities
    own = table[is_unknown]
    is_unknown[is_unknown] = ~vocabulary.has_name(own.index) | _find_stated_texts(own)[0]
    return is_unknown


def _assign_indices(
    vocabulary: Vocabulary,
    table: pd.DataFrame,
    is_described: np.ndarray,
    graph: KnowledgeGraph,
    fact_codes: np.ndarray,
) -> np.ndarray:
    is_new = _find_unknown(vocabulary, table, graph)
    # An id that is only in the tables, which slices share, is in no row that could be a mistake.
    columns = [1] if vocabulary.kind == "relation" else [0, 2]
    is_used, is_in_fact = (
        np.isin(np.arange(len(table)), codes) for codes in (graph.codes[:, columns], fact_codes)
    )
    check_new_ids(
        vocabulary, table.index[is_new], is_described[is_new], (is_in_fact | ~is_used)[is_new]
    )
    indices = len(vocabulary) + np.cumsum(is_new) - 1
    indices[~is_new] = vocabulary.resolve(table.index.to_numpy()[~is_new])
    return indices


def _find_stated_texts(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows have a name of their own, and which a description."""
    ids = np.array(list(map(str, table.index)), dtype=object)
    return table["name"].to_numpy() != ids, table["description"].to_numpy() != ""


def _merge_texts(
    vocabulary: Vocabulary, table: pd.DataFrame, indices: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table with the known text where it is silent, and which rows have new text."""
    is_known = indices < len(vocabulary)
    columns, changed = {}, ~is_known
    for column, texts, stated in zip(
        ("name", "description"),
        (vocabulary.names, vocabulary.descriptions),
        _find_stated_texts(table),
        strict=True,
    ):
        old = texts[np.where(is_known, indices, 0)]
        columns[column] = np.where(is_known & ~stated, old, table[column].to_numpy())
        changed |= columns[column] != old
    return pd.DataFrame(columns, index=table.index, dtype=object), changed


def _find_trained(previous: IndexedGraph, rows: np.ndarray) -> np.ndarray:
    found = previous.has_indices(rows)
    found[found] = previous.fact_index.contains(encode_reciprocal(rows[found]))
    return found
