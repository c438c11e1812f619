"""One fitted first stage per fold, and the one that learns every fact."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from ..graph import GraphDelta, IndexedGraph, encode_reciprocal
from ..training import FitContext, ValidationSplit, shares_model
from ._base import GraphCompleter


def fit_first_stages(
    estimator: GraphCompleter, splits: list[ValidationSplit], context: FitContext
) -> tuple[list[GraphCompleter], GraphCompleter | None]:
    """Return a model of each split's training triples, and perhaps a finished one of all facts.

    Where there is none, ``finish_fit`` is still to be called on the last split's model.
    """
    if len(splits) == 1 or not shares_model(splits[0]):
        models = [clone(estimator) for _ in splits]
        for fold, (model, split) in enumerate(zip(models, splits, strict=True)):
            model.fit_split(split, context.for_fold(fold))
        return models, None

    # The target facts are few, so one model learns the others, and copies of it learn those.
    source, final = splits[0].source, splits[0].build_final_graph()
    held_out = final.build_index(np.concatenate([s.internal_validation_triples for s in splits]))
    facts = final.train_triples[~held_out.contains(encode_reciprocal(final.train_triples))]
    shared_split = ValidationSplit(source, replace(final, train_triples=facts))
    shared = clone(estimator)
    shared.fit_split(shared_split, context)
    shared.finish_fit(shared_split)

    def extend(graph: IndexedGraph) -> GraphCompleter:
        new_facts = graph.train_triples[held_out.contains(encode_reciprocal(graph.train_triples))]
        indices = np.arange(len(graph.entities))
        delta = GraphDelta(graph, new_facts, source, indices, np.zeros(len(indices), bool))
        return shared.apply_delta(
            delta, replace(context.options, random_state=context.advance_seed())
        )

    return [extend(split.graph) for split in splits], extend(final)
