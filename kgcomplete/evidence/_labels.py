"""How well the labels of entities, such as types or binned attributes, fit each relation."""

import numpy as np
from scipy import sparse

from ..graph import decode_relations, encode_relations, expand_runs, is_inverse
from ._arrays import Arrays, get_values, rank_within_runs, summarise_runs
from ._batch import Batch
from ._context import Context

SIDE_COLUMNS = [f"{name}_{s}" for name in ("frequency", "lift") for s in ("min", "mean", "max")]
PAIR_COLUMNS = [f"pair_{column}" for column in SIDE_COLUMNS]
PAIR_BLOCK = 2**14


class LabelStatistics:
    """Weighted counts of the labels at each end of each relation, and of their pairs.

    A *frequency* is the smoothed fraction of the relation's facts with the label at that end. A
    *lift* divides it by the label's frequency among the reference entities, and for a pair by the
    product of its labels' frequencies under the relation. Both are logarithms.

    Attributes
    ----------
    labels : csr_array of shape (n_entities, n_labels + 1)
        Each entity's rarest labels among those of two or more reference entities. The last label
        stands for having none.
    """

    def __init__(self, context: Context, labels: sparse.csr_array) -> None:
        self._facts, constants = context.facts, context.constants
        facts, self._prior_count = context.facts, constants.label_prior_count
        self.labels = _select_labels(labels, context.is_reference, constants.max_labels)
        self._paired = _select_labels(labels, context.is_reference, constants.max_paired_labels)
        self._base_rates = (context.is_reference @ self.labels + 1) / (
            context.is_reference.sum() + 1
        )
        weights = context.edge_weights
        self._weights = np.ones(len(facts.answers)) if weights is None else weights.astype(float)
        self._totals = np.bincount(facts.relations, self._weights, facts.n_directed_relations)
        shape = (facts.n_directed_relations, facts.n_entities)
        anchors = sparse.csr_array((self._weights, (facts.relations, facts.anchors)), shape)
        self._counts = self._to_keys(anchors @ self.labels, np.arange(shape[0]))

        edges = np.flatnonzero(~is_inverse(facts.relations))
        runs, head_labels = _list_labels(self._paired, facts.anchors[edges])
        edges = edges[runs]
        keys = decode_relations(facts.relations[edges]) * self.labels.shape[1] + head_labels
        keys, rows = np.unique(keys, return_inverse=True)
        shape = (len(keys), facts.n_entities)
        tails = sparse.csr_array((self._weights[edges], (rows, facts.answers[edges])), shape)
        self._pair_counts = self._to_keys(tails @ self._paired, keys)

    def compute_features(self, batch: Batch) -> np.ndarray:
        """Return the head's ``SIDE_COLUMNS``, the tail's, and ``PAIR_COLUMNS``."""
        sides = np.column_stack([batch.anchors, batch.relations, batch.answers])
        own = np.zeros(len(sides))
        own[batch.known] = self._weights[self._facts.find_edges(sides[batch.known])]
        runs, labels = _list_labels(self.labels, batch.anchors)
        frequencies = self._get_frequencies(batch.relations[runs], labels, own[runs])
        values = _summarise_logs(runs, frequencies, self._base_rates[labels], len(sides))
        own, pairs = batch.join_sides(own)[:, 0], np.empty((len(batch), len(PAIR_COLUMNS)))
        for start in range(0, len(batch), PAIR_BLOCK):
            rows = slice(start, start + PAIR_BLOCK)
            pairs[rows] = self._score_pairs(batch.triples[rows], own[rows])
        return np.column_stack([batch.join_sides(values), pairs])

    def _score_pairs(self, triples: np.ndarray, own: np.ndarray) -> np.ndarray:
        ends = []
        for entities, inverse in [(triples[:, 0], False), (triples[:, 2], True)]:
            runs, labels = _list_labels(self._paired, entities)
            relations = encode_relations(triples[runs, 1], inverse)
            ends.append((runs, labels, self._get_frequencies(relations, labels, own[runs])))
        (head_runs, head_labels, head_rates), (tail_runs, tail_labels, tail_rates) = ends
        lengths, n_labels = np.bincount(tail_runs), self.labels.shape[1]
        heads, tails = expand_runs((np.cumsum(lengths) - lengths)[head_runs], lengths[head_runs])
        runs, expected = head_runs[heads], head_rates[heads] * tail_rates[tails]
        keys = (triples[runs, 1] * n_labels + head_labels[heads]) * n_labels + tail_labels[tails]
        counts = get_values(self._pair_counts, keys) - own[runs]
        totals = self._totals[encode_relations(triples[runs, 1])] - own[runs]
        # The prior is worth a fixed count in each cell, so a rare pair's lift stays near zero.
        prior = self._prior_count
        frequencies = expected * (counts + prior) / (expected * totals + prior)
        return _summarise_logs(runs, frequencies, expected, len(triples))

    def _get_frequencies(
        self, relations: np.ndarray, labels: np.ndarray, own: np.ndarray
    ) -> np.ndarray:
        counts = get_values(self._counts, relations * self.labels.shape[1] + labels) - own
        counts = counts.clip(0) + self._prior_count * self._base_rates[labels]
        return counts / (self._totals[relations] - own + self._prior_count)

    def _to_keys(self, counts: sparse.csr_array, row_keys: np.ndarray) -> Arrays:
        counts.sort_indices()
        rows, labels = counts.tocoo().coords
        return row_keys[rows] * self.labels.shape[1] + labels, counts.data


def _select_labels(table: sparse.csr_array, is_reference: np.ndarray, cap: int) -> sparse.csr_array:
    entities, labels = table.nonzero()
    counts = np.bincount(labels, is_reference[entities])[labels]
    order = np.lexsort((labels, counts, entities))
    order = order[counts[order] > 1]
    order = order[rank_within_runs(entities[order]) < cap]
    unlabelled = np.setdiff1d(np.arange(table.shape[0]), entities[order])
    entities = np.r_[entities[order], unlabelled]
    labels = np.r_[labels[order], np.full_like(unlabelled, table.shape[1])]
    shape = (table.shape[0], table.shape[1] + 1)
    return sparse.csr_array((np.ones(len(labels)), (entities, labels)), shape)


def _list_labels(table: sparse.csr_array, entities: np.ndarray) -> Arrays:
    starts = table.indptr[entities]
    runs, indices = expand_runs(starts, table.indptr[entities + 1] - starts)
    return runs, table.indices[indices]


def _summarise_logs(runs: np.ndarray, rates: np.ndarray, bases: np.ndarray, n: int) -> np.ndarray:
    return np.hstack([summarise_runs(runs, np.log(each), n) for each in (rates, rates / bases)])
