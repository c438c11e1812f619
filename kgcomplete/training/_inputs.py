"""From the arguments of ``fit`` to a split that holds out only ``X_val``."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._errors import InputError, Parameter
from ..graph import (
    GraphMetadata,
    IndexedGraph,
    KnowledgeGraph,
    Vocabulary,
    encode_reciprocal,
    unique_rows,
)
from ..schema import add_inferred_schema
from ._hold_out import MIN_HELD_OUT
from ._validation import NO_TRIPLES, ValidationSplit

type LabelledGraph = tuple[KnowledgeGraph, Any]  # with the labels that override its own, or None
type LabelledTriples = tuple[np.ndarray, np.ndarray]


def index_inputs(
    inputs: list[LabelledGraph], target_relations: Any, random: np.random.RandomState
) -> ValidationSplit:
    """Check and index ``X`` and, if there is a second input, ``X_val``."""
    (source, y), *validation_inputs = inputs
    is_fact = source.is_fact(y)
    if not is_fact.any():
        raise ValueError("The graph is empty: it has no true triple to learn from.")
    entities = Vocabulary.from_table("entity", source.entities)
    relations = Vocabulary.from_table("relation", source.relations)
    triples, truth = _select_weighted(source, y, source.codes)
    weights = None if source.weights is None else source.weights[is_fact]
    graph = IndexedGraph(
        entities,
        relations,
        unique_rows(triples[truth])[0],
        NO_TRIPLES,
        unique_rows(triples[~truth])[0],
        GraphMetadata().merge(source, source.codes[is_fact], weights, entities.ids),
    )
    split = ValidationSplit(source, add_inferred_schema(_set_targets(graph, target_relations)))
    for validation, y_val in validation_inputs:
        split = _add_external(
            split, *_select_weighted(validation, y_val, graph.find(validation)), random
        )
        if not len(split.external_validation_triples):
            raise InputError(
                t"{Parameter('X_val')} has no true triple that is new to the graph and whose ids "
                t"are all in it. Pass held-out facts of the same graph, or no {Parameter('X_val')}."
            )
    split.graph.check_labels()
    return split


def index_untrained(
    fitted: IndexedGraph,
    inputs: list[LabelledGraph],
    target_relations: Any,
    random: np.random.RandomState,
) -> ValidationSplit:
    """Validate on every given or known fact that a fitted first stage was not trained on."""
    ((source, y), *validation_inputs), known = inputs, fitted.validation_triples
    parts = [
        (known, np.ones(len(known), bool)),
        _select_weighted(source, y, fitted.resolve(source)),
    ]
    parts += [
        _select_weighted(graph, y_val, fitted.find(graph)) for graph, y_val in validation_inputs
    ]
    triples, truth = map(np.concatenate, zip(*parts, strict=True))
    split = _add_external(
        ValidationSplit(source, _set_targets(fitted, target_relations)), triples, truth, random
    )
    if len(split.target_triples) < MIN_HELD_OUT:
        raise ValueError(
            f"The frozen estimator was trained on all but {len(split.target_triples)} of these "
            f"facts, and the re-ranker needs at least {MIN_HELD_OUT} others. Fit the estimator "
            "with X_val, or pass facts that it has not seen."
        )
    split.graph.check_labels()
    return split


def _select_weighted(graph: KnowledgeGraph, y: Any, triples: np.ndarray) -> LabelledTriples:
    rows = slice(None) if graph.weights is None else graph.weights > 0
    return triples[rows], graph.truth(y)[rows]


def _set_targets(graph: IndexedGraph, labels: Any) -> IndexedGraph:
    if labels is None:
        return graph
    try:
        targets = graph.relations.resolve_distinct(labels)
    except ValueError as error:
        ids = graph.relations.ids[:20].tolist()
        raise InputError(
            t"{Parameter('target_relations', labels)} must be among the graph's relations: {ids}."
        ) from error
    if not np.isin(graph.train_triples[:, 1], targets).any():
        raise InputError(t"The graph has no fact of {Parameter('target_relations', labels)}.")
    return replace(graph, target_relations=targets)


def _add_external(
    split: ValidationSplit, triples: np.ndarray, truth: np.ndarray, random: np.random.RandomState
) -> ValidationSplit:
    graph, is_seen = split.graph, triples.min(axis=1) >= 0
    positives = unique_rows(triples[is_seen & truth])[0]
    # A fact that also trains would inflate every figure; it stays a training fact.
    positives = random.permutation(
        positives[~graph.fact_index.contains(encode_reciprocal(positives))]
    )
    negatives = unique_rows(triples[is_seen & ~truth])[0]
    all_negatives = unique_rows(np.concatenate([graph.negative_triples, negatives]))[0]
    return replace(
        split,
        graph=replace(graph, validation_triples=positives, negative_triples=all_negatives),
        external_validation_triples=positives,
        validation_negatives=graph.select_targets(negatives),
        unseen_fraction=float((~is_seen[truth]).sum() / max(truth.sum(), 1)),
    )
