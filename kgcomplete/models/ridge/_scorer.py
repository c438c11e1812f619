"""The regressions' predictions as a scorer."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...evidence import Citation, insert_neighbour
from ...graph import (
    FactUnion,
    add_inverse_triples,
    compile_kernel,
    decode_reciprocal,
    invert_relations,
    invert_triples,
    is_inverse,
)
from ...ranking import Retrieval, Scorer
from ._inputs import Design, RidgeInputs, RidgeSettings
from ._neighbors import Arrays
from ._regression import Coefficients, predict_left_out

_LINEAR_RANGE = 0.01  # predictions below this are noise, and larger ones go on a log scale
_POPULARITY_WEIGHT = 0.01  # orders the answers that no neighbour has
_MAX_CACHED_VALUES = 2**25


@compile_kernel
def _to_log_scale(values: np.ndarray) -> np.ndarray:
    """Transform a contiguous array in place. Most of a query's predictions are 0."""
    flat = values.reshape(-1)
    for i, value in enumerate(flat):
        if value != 0:
            flat[i] = np.copysign(np.log1p(abs(value) * np.float32(2 / _LINEAR_RANGE)), value)
    return values


class RidgeScorer(Scorer):
    """The sum of what the head's and the tail's neighbours say of a triple, on a log scale.

    A known fact has the score that it would have if it were missing.
    """

    shortlist_size = 0
    n_features = 10
    logits_are_scores = True

    def __init__(
        self, inputs: RidgeInputs, settings: RidgeSettings, coefficients: Coefficients
    ) -> None:
        self.inputs, self.settings, self.coefficients = inputs, settings, coefficients
        self.facts = facts = inputs.graph.fact_index
        self._edges = facts.answers, inputs.edge_weights.astype(np.float32)
        anchors, relations = facts.queries.T
        self._answer_counts = sparse.csr_array(
            (facts.query_sizes.astype(np.float32), (relations, anchors)),
            (facts.n_directed_relations, facts.n_entities),
        )

    @cached_property
    def _design(self) -> Design:
        return self.inputs.build_design(self.settings)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        neighbors, weights = self.coefficients
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        return sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), (len(weights),) * 2)

    @cached_property
    def _dependents(self) -> Arrays:
        table = self._matrix.T.tocsr()
        table.eliminate_zeros()
        return table.indptr, table.indices, table.data

    @cached_property
    def _get_totals(self) -> Callable[[int], np.ndarray]:
        """Gives the sum of each entity's predictions over all answers of a directed relation."""
        # A bound method would be a reference cycle, which keeps a discarded scorer's tables alive.
        matrix, counts = self._matrix, self._answer_counts
        cache = lru_cache(_MAX_CACHED_VALUES // self.facts.n_entities + 2)
        return cache(lambda relation: matrix @ counts[[relation]].toarray()[0])

    def _get_arrays(self, queries: np.ndarray) -> tuple[Arrays, ...]:
        """Return what ``_add_predictions`` reads for these queries."""
        facts = self.facts
        index = facts.entity_queries, facts.query_relations, facts.query_starts
        own = queries[:, 0].copy(), queries[:, 1].copy(), *facts.spans(queries)
        return tuple(self.coefficients), self._dependents, index, self._edges, own

    @property
    def screening_scorer(self) -> Scorer:
        return self

    def retrieve(self, queries: np.ndarray, k: int, filter_index: FactUnion) -> Retrieval:
        """Only answers with a positive prediction are found, and popularity is left out."""
        rows, excluded = filter_index.get_answers(queries)
        starts = np.append(0, np.bincount(rows, minlength=len(queries)).cumsum())
        answers, sums = np.full((len(queries), k), -1), np.zeros((len(queries), k), np.float32)
        exclusions = starts, excluded[np.argsort(rows, kind="stable")]
        _find_best_answers(self._get_arrays(queries), exclusions, (answers, sums))
        return Retrieval(answers, np.where(answers >= 0, _to_log_scale(sums), -np.inf))

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        sums = np.zeros((len(queries), self.facts.n_entities), np.float32)
        _fill_predictions(self._get_arrays(queries), sums)
        relations, inverse = np.unique(queries[:, 1], return_inverse=True)
        popularity = self._answer_counts[invert_relations(relations)].log1p().toarray()
        popularity *= _POPULARITY_WEIGHT
        for row, index in zip(_to_log_scale(sums), inverse, strict=True):
            row += popularity[index]
        sums += (
            _POPULARITY_WEIGHT * np.log1p(self.facts.spans(queries)[1], dtype=np.float32)[:, None]
        )
        return torch.from_numpy(sums)

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        return self._join_sides(*self._predict_sides(directed_triples)[1:])

    def compute_features(self, directed_triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sides, values, counts = self._predict_sides(directed_triples)
        totals, order = np.empty(len(sides), np.float32), np.argsort(sides[:, 1], kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(sides[order, 1])) + 1):
            if len(rows):
                totals[rows] = self._get_totals(int(sides[rows[0], 1]))[sides[rows, 0]]
        scaled = _to_log_scale(np.stack([values[0], totals, values[2]]))
        scores = self._join_sides(values, counts)
        columns = np.vstack([scaled, np.log1p(values[1:2])]).reshape(8, -1)
        return scores, np.column_stack([scores, values[0].reshape(2, -1).sum(axis=0), *columns])

    def _join_sides(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        scores = _to_log_scale(values[0].reshape(2, -1).sum(axis=0, keepdims=True))[0]
        popularity = np.log1p(counts, dtype=np.float32).reshape(2, -1).sum(axis=0)
        return scores + _POPULARITY_WEIGHT * popularity

    def _predict_sides(self, directed_triples: np.ndarray) -> Arrays:
        """Return the triples from their heads and then from their tails, with values and counts.

        The values are the prediction, the number of neighbours behind it, and their top weight.
        The count is that of other entities with the same answer.
        """
        from_tail = is_inverse(directed_triples[:, 1:2])
        forward = np.where(from_tail, invert_triples(directed_triples), directed_triples)
        sides = np.concatenate([forward, invert_triples(forward)])
        starts, counts = self.facts.spans(invert_triples(sides))
        values = np.zeros((4, len(sides)), np.float32)
        order = np.argsort(starts, kind="stable")
        _predict(
            self.coefficients, self._edges, (starts, counts, sides[:, 0].copy()), order, values
        )
        if len(known := np.flatnonzero(values[3])):
            edges, anchors, design = (
                self.facts.find_edges(sides[known]),
                sides[known, 0],
                self._design,
            )
            entries = design.matrix.indptr[anchors] + edges - self.facts.entity_starts[anchors]
            left_out = predict_left_out(design, self.settings, self.coefficients, anchors, entries)
            values[0, known] = left_out * values[3, known]
            counts[known] -= 1
        return sides, values, counts

    def cite(self, triple: np.ndarray) -> list[Citation]:
        citations = []
        for side in add_inverse_triples(np.reshape(triple, (1, 3))):
            neighbors, weights = (table[side[0]] for table in self.coefficients)
            analogous = np.column_stack([neighbors, np.tile(side[1:], (len(neighbors), 1))])
            rows = np.flatnonzero(self.facts.contains(analogous) & (weights > 0))
            for row, fact in zip(rows, decode_reciprocal(analogous[rows]).tolist(), strict=True):
                similar = int(side[0]), int(neighbors[row])
                strength = min(float(weights[row]), 1.0)
                citations.append(Citation("regression", strength, (tuple(fact),), similar=similar))
        return sorted(citations, key=lambda citation: -citation.strength)


@compile_kernel
def _add_predictions(
    arrays: tuple[Arrays, ...], query: int, sums: np.ndarray, touched: np.ndarray | None
) -> int:
    """Add one query's predictions to ``sums``, and return the number of additions.

    ``touched`` receives their entities, as far as it has room.
    """
    (neighbors, weights), dependents, index, (answers, edge_weights), queries = arrays
    entity_queries, query_relations, query_starts = index
    anchor, relation, n = queries[0][query], queries[1][query], 0
    # The answers that the anchor's neighbours have.
    for i, neighbor in enumerate(neighbors[anchor]):
        weight = weights[anchor, i]
        if weight == 0:
            continue
        first, stop = entity_queries[neighbor], entity_queries[neighbor + 1]
        own = first + np.searchsorted(query_relations[first:stop], relation)
        if own < stop and query_relations[own] == relation:
            for edge in range(np.uint64(query_starts[own]), np.uint64(query_starts[own + 1])):
                sums[np.uint64(answers[edge])] += weight * edge_weights[edge]
                if touched is not None and n < len(touched):
                    touched[n] = answers[edge]
                n += 1
    # The entities that have one of the known answers as a neighbour.
    starts, entities, dependent_weights = dependents
    for edge in range(queries[2][query], queries[2][query] + queries[3][query]):
        weight = edge_weights[edge]
        for j in range(np.uint64(starts[answers[edge]]), np.uint64(starts[answers[edge] + 1])):
            sums[np.uint64(entities[j])] += dependent_weights[j] * weight
            if touched is not None and n < len(touched):
                touched[n] = entities[j]
            n += 1
    return n


@compile_kernel
def _fill_predictions(arrays: tuple[Arrays, ...], sums: np.ndarray) -> None:
    for query in range(len(sums)):
        _add_predictions(arrays, query, sums[query], None)


@compile_kernel
def _find_best_answers(arrays: tuple[Arrays, ...], exclusions: Arrays, best: Arrays) -> None:
    """Fill each query's best answers and their predictions, in time linear in the additions."""
    n_entities, (starts, excluded) = len(arrays[0][0]), exclusions
    sums, touched = np.zeros(n_entities, np.float32), np.empty(n_entities, np.uint32)
    for query in range(len(starts) - 1):
        n, lowest = _add_predictions(arrays, query, sums, touched), np.float32(0)
        for i in range(starts[query], starts[query + 1]):
            sums[excluded[i]] = 0
        for i in range(min(n, n_entities)):
            entity = touched[i] if n <= n_entities else np.uint32(i)
            if sums[entity] > lowest:
                lowest = insert_neighbour(query, entity, sums[entity], best)
            sums[entity] = 0


@compile_kernel
def _predict(
    coefficients: Coefficients, edges: Arrays, sides: Arrays, order: np.ndarray, out: np.ndarray
) -> None:
    """Fill three values of each side, and its own weight if it is a fact."""
    (answers, edge_weights), (starts, counts, anchors) = edges, sides
    column, first, stop = np.zeros(len(coefficients.weights), np.float32), 0, 0
    for side in order:
        if not counts[side]:
            continue
        if starts[side] >= stop:  # sides with the same relation and answer share the column
            column[answers[first:stop]] = 0
            first, stop = int(starts[side]), int(starts[side] + counts[side])
            column[answers[first:stop]] = edge_weights[first:stop]
        neighbors, weights = (
            coefficients.neighbors[anchors[side]],
            coefficients.weights[anchors[side]],
        )
        total = support = highest = np.float32(0)
        for i in range(len(neighbors)):
            value = weights[i] * column[np.uint32(neighbors[i])]
            total += value
            support += np.float32(value != 0)
            highest = max(highest, value)
        out[0, side], out[1, side], out[2, side] = total, support, highest
        out[3, side] = column[anchors[side]]
