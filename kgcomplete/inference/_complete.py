"""Answers to queries."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._parameters import check_integer
from ..estimators import GraphCompleter, get_final_estimator
from ..graph import (
    FactIndex,
    FactUnion,
    decode_reciprocal,
    encode_reciprocal,
    encode_relations,
    unique_rows,
)
from ..ranking import find_top_answers
from ._tables import build_triple_table, resolve_labels

_TRIPLES_PER_BLOCK = 2**17

# For each answer: the position of its query, its triple and its log-odds.
Answers = tuple[np.ndarray, ...]


def complete(
    model: BaseEstimator,
    queries: Any,
    k: int = 10,
    candidates: Any = None,
    *,
    include_known: bool = False,
) -> pd.DataFrame:
    """Fill the one ``None`` of each query: its head, its relation or its tail.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    queries : list, array or DataFrame of shape (n_queries, 3)
        Entities and relations by id or by name.
    k : int, default=10
        The most answers to give for each query.
    candidates : list, optional
        The only entities to answer with, or the only relations if every query asks for one.
    include_known : bool, default=False
        Whether known facts may be answers. Rows labelled false never are.

    Returns
    -------
    DataFrame
        ``query`` (its position), ``head``, ``relation``, ``tail``, ``rank``, ``probability`` and
        the three names, with each query's best answer first.
    """
    estimator = get_final_estimator(model)
    check_integer("k", k)
    graph = estimator.graph_
    filter_index = graph.negative_index if include_known else graph.filter_index
    rows = _resolve_queries(estimator, queries)
    asks_relation = rows[:, 1] < 0

    parts: list[Answers] = [(np.empty(0, np.int64), np.empty((0, 3), np.int64), np.empty(0))]
    if asks_relation.any():
        allowed = resolve_labels(candidates, graph.relations) if asks_relation.all() else None
        query_indices, *found = _complete_relations(
            estimator, rows[asks_relation], filter_index, k, allowed
        )
        parts.append((np.flatnonzero(asks_relation)[query_indices], *found))
    if not asks_relation.all():
        allowed = resolve_labels(candidates, graph.entities)
        query_indices, *found = _complete_entities(
            estimator, rows[~asks_relation], filter_index, k, allowed
        )
        parts.append((np.flatnonzero(~asks_relation)[query_indices], *found))

    query_indices, triples, log_odds = (
        np.concatenate(column) for column in zip(*parts, strict=True)
    )
    order = np.argsort(query_indices, kind="stable")
    query_indices, triples = query_indices[order], triples[order]
    ranks = np.arange(len(query_indices)) - np.searchsorted(query_indices, query_indices) + 1
    probabilities = estimator.compute_probabilities(triples, log_odds[order])
    table = build_triple_table(graph, triples, rank=ranks, probability=probabilities)
    table.insert(0, "query", query_indices)
    return table


def _resolve_queries(estimator: GraphCompleter, queries: Any) -> np.ndarray:
    """Return the queries as ``(h, r, t)`` positions, with -1 for what they ask."""
    if isinstance(queries, pd.DataFrame):
        named = ["head", "relation", "tail"]
        queries = queries[named] if set(named) <= set(queries.columns) else queries
    labels = np.array(queries, dtype=object)
    if labels.shape == (3,) and not any(isinstance(part, tuple | list) for part in labels):
        labels = labels[None]
    if not labels.size:
        return np.empty((0, 3), np.int64)
    if labels.ndim != 2 or labels.shape[1] != 3:
        raise ValueError(
            'Queries need the shape (n, 3), as in [("antibiotic", "treats", None)]; got the shape '
            f"{labels.shape}."
        )
    asked = pd.isna(labels)
    wrong = np.flatnonzero(asked.sum(axis=1) != 1)
    if len(wrong):
        raise ValueError(
            f"Query {wrong[0]} is {tuple(labels[wrong[0]])}, but a query has exactly one None. "
            "To score whole triples, use predict_proba."
        )
    rows = np.full(labels.shape, -1)
    graph = estimator.graph_
    for column, vocabulary in enumerate((graph.entities, graph.relations, graph.entities)):
        given = ~asked[:, column]
        rows[given, column] = vocabulary.resolve(labels[given, column])
    return rows


def _complete_entities(
    estimator: GraphCompleter,
    rows: np.ndarray,
    filter_index: FactIndex | FactUnion,
    k: int,
    allowed: Any,
) -> Answers:
    asks_head = rows[:, 0] < 0
    queries = np.column_stack(
        [np.where(asks_head, rows[:, 2], rows[:, 0]), encode_relations(rows[:, 1], asks_head)]
    )
    distinct, copies = unique_rows(queries)
    answers, scores = find_top_answers(estimator.ranking_scorer, distinct, filter_index, k, allowed)
    query_indices, columns = np.nonzero(answers[copies] >= 0)
    chosen = copies[query_indices], columns
    triples = decode_reciprocal(np.column_stack([queries[query_indices], answers[chosen]]))
    return query_indices, triples, estimator.compute_log_odds(triples, scores[chosen])


def _complete_relations(
    estimator: GraphCompleter,
    rows: np.ndarray,
    filter_index: FactIndex | FactUnion,
    k: int,
    allowed: Any,
) -> Answers:
    relations = np.arange(filter_index.n_relations) if allowed is None else allowed
    found = []
    n_blocks = min(len(rows), len(rows) * len(relations) // _TRIPLES_PER_BLOCK + 1)
    for query_indices in np.array_split(np.arange(len(rows)), n_blocks):
        triples = rows[query_indices].repeat(len(relations), axis=0)
        triples[:, 1] = np.tile(relations, len(query_indices))
        log_odds = np.where(
            filter_index.contains(encode_reciprocal(triples)),
            -np.inf,
            estimator.compute_log_odds(triples),
        )
        log_odds = log_odds.reshape(len(query_indices), len(relations))
        best = np.argsort(-log_odds, axis=1, kind="stable")[:, :k]
        inner, columns = np.nonzero(np.isfinite(np.take_along_axis(log_odds, best, axis=1)))
        chosen = inner * len(relations) + best[inner, columns]
        found.append((query_indices[inner], triples[chosen], log_odds.ravel()[chosen]))
    return tuple(np.concatenate(column) for column in zip(*found, strict=True))
