"""A fitted model with more of the graph added."""

import copy
from collections.abc import Callable, Sized
from functools import partial
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ..decisions import (
    DecisionLog,
    Source,
    Status,
    convert_to_logits,
    count_changes,
    find_reviewed,
    find_rows,
    find_statuses,
    revert_decisions,
)
from ..estimators import GraphCompleter, get_final_estimator
from ..graph import GraphDelta, KnowledgeGraph, as_graph, compute_delta, unique_rows


def update(model: BaseEstimator, graph: Any, undecided: Any = None) -> BaseEstimator:
    """Return a new model with a graph's facts, false rows and entities added.

    New facts are evidence at once, and Conv-TransE trains briefly on them. Descriptions alone
    need no training. Only new and changed text is encoded. The text encoders, the re-ranker's
    networks and the calibration stay as they were fitted, and ``model`` is not changed.

    In a graph with labels, the rows that were open are decisions: accepted or rejected
    suggestions. A correction of the ranking and the probabilities is refitted to all decisions.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    graph : KnowledgeGraph or triples
        The changes, or the whole graph with them. Only a ``KnowledgeGraph`` introduces entities
        and relations; it may have descriptions and no triples. A known entity keeps the text
        that the graph does not replace. A false row withdraws a known fact, and a true row
        overrules an earlier false one. It may be an empty list.
    undecided : KnowledgeGraph or triples, optional
        Triples whose decision is taken back. One that an update added, or a false row, is open
        again, and a withdrawn fact is restored. A fact of the fitted graph stays one.

    Returns
    -------
    A model of the same kind. Its final estimator's ``changes_`` counts what changed.

    Examples
    --------
    >>> umls = load_umls()
    >>> model = ConvTransE(max_epochs=5, random_state=0).fit(umls.train)
    >>> later = update(model, KnowledgeGraph([("phage", "affects", "bacterium")]))
    >>> len(complete(later, [("phage", "affects", None)], k=3))
    3
    """
    previous = get_final_estimator(model).graph_
    no_rows = as_graph([previous.get_ids(previous.train_triples[0])])[:0]
    graph = no_rows if _is_empty(graph) else as_graph(graph)
    undecided = no_rows if _is_empty(undecided) else as_graph(undecided, keep_rows=True)
    return _update_nested(model, partial(_update_estimator, graph, undecided), [])


def _is_empty(rows: Any) -> bool:
    """Return whether there are no rows, and no ``KnowledgeGraph``, which may describe entities."""
    if isinstance(rows, KnowledgeGraph):
        return False
    return rows is None or (isinstance(rows, Sized) and not len(rows))


def _update_nested(
    model: BaseEstimator,
    update_estimator: Callable[[GraphCompleter, list[BaseEstimator]], GraphCompleter],
    steps: list[BaseEstimator],
) -> BaseEstimator:
    if isinstance(model, GraphCompleter):
        return update_estimator(model, steps)
    updated = copy.copy(model)
    if isinstance(model, Pipeline):
        *before, (name, last) = model.steps
        steps = steps + [step for _, step in before if step not in (None, "passthrough")]
        last = _update_nested(last, update_estimator, steps)
        updated.steps = [*copy.deepcopy(before), (name, last)]
    elif isinstance(model, FrozenEstimator):
        updated.estimator = _update_nested(model.estimator, update_estimator, steps)
    else:
        updated.best_estimator_ = _update_nested(model.best_estimator_, update_estimator, steps)
    return updated


def _update_estimator(
    graph: KnowledgeGraph,
    undecided: KnowledgeGraph,
    estimator: GraphCompleter,
    steps: list[BaseEstimator],
) -> GraphCompleter:
    def add_features(described: KnowledgeGraph) -> KnowledgeGraph:
        for step in steps:
            described = step.transform(described)
        return described

    previous = estimator.graph_
    reverted = unique_rows(previous.resolve(undecided))[0]
    reopened, log = revert_decisions(previous, estimator.decision_log, reverted)
    delta = compute_delta(reopened, graph, add_features)
    if len(both := reverted[find_rows(delta.stated_triples, reverted) >= 0]):
        raise ValueError(
            f"The triple {previous.get_ids(both[0])} is both in the graph and undecided "
            f"({len(both)} such triples in all). Remove it from one of them."
        )
    source = Source.UNLABELLED_UPDATE if graph.labels is None else Source.LABELLED_UPDATE
    decisions = _list_decisions(estimator, delta, source)
    updated = estimator.apply_delta(delta)
    updated.set_decisions(log.merge(decisions))
    updated.changes_ = count_changes(previous, estimator.decision_log, delta, decisions, reverted)
    return updated


def _list_decisions(estimator: GraphCompleter, delta: GraphDelta, source: Source) -> DecisionLog:
    """Return the stated rows that change a triple's truth, with what the model held of them."""
    triples = delta.stated_triples
    statuses = find_statuses(estimator.graph_, triples)
    is_accepted = find_statuses(delta.graph, triples) != Status.FALSE
    is_open, was_false = statuses == Status.OPEN, statuses == Status.FALSE
    base_probabilities, probabilities = np.full((2, len(triples)), np.nan)
    rows = np.flatnonzero(is_open & estimator.graph_.has_indices(triples))
    if source == Source.LABELLED_UPDATE and len(rows):
        probabilities[rows] = estimator.compute_probabilities(triples[rows])
        # No score is behind a probability that the schema decides.
        rows = rows[estimator.constraints.compute_verdicts(triples[rows]) == 0]
        log_odds = estimator.compute_base_log_odds(triples[rows])
        base = special.expit(convert_to_logits(log_odds, estimator.calibration_))
        is_reviewed = find_reviewed(np.maximum(base, probabilities[rows]), is_accepted[rows])
        base_probabilities[rows[is_reviewed]] = base[is_reviewed]
    statuses[was_false] = Status.OPEN
    sources = np.full(len(triples), source, np.int8)
    log = DecisionLog(triples, is_accepted, sources, statuses, base_probabilities, probabilities)
    return log[is_open | (is_accepted == was_false)]
