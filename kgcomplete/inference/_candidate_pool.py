"""The scored candidates of a whole-graph search, and the choice among them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..estimators import GraphCompleter
from ..graph import decode_reciprocal, encode_reciprocal
from ..ranking import POOL_SIZE, Findings, diversify_results, generate_candidates

_MIN_WATCHED = 1000  # a shorter list has too few triples in the control sample


@dataclass(eq=False)
class CandidatePool:
    """Collects the candidates of some of ``queries``, and scores each triple once."""

    estimator: GraphCompleter
    queries: np.ndarray
    top: int
    diverse: bool
    include_entailed: bool
    exhaustive: bool
    bar: Any
    _keys: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    _scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    # Each column is a query's index and the index of one of its candidates.
    _sources: np.ndarray = field(default_factory=lambda: np.empty((2, 0), np.int64))

    @property
    def _key_shape(self) -> tuple[int, int, int]:
        """Keys sort by relation first, since a relation's triples share the most work."""
        graph = self.estimator.graph_
        return len(graph.relations), len(graph.entities), len(graph.entities)

    def _decode_keys(self, keys: np.ndarray) -> np.ndarray:
        relations, heads, tails = np.unravel_index(keys, self._key_shape)
        return np.column_stack([heads, relations, tails])

    def add_queries(self, indices: np.ndarray) -> None:
        """Find and score the candidates of these queries."""
        estimator, indices = self.estimator, np.sort(indices)
        found = [np.empty((2, 0), np.int64)]
        for triples, rows in generate_candidates(
            estimator.ranking_scorer,
            self.queries[indices],
            estimator.graph_.filter_index,
            max(POOL_SIZE, 4 * self.top) // max(len(self.queries), 1),
            exhaustive=self.exhaustive,
        ):
            heads, relations, tails = decode_reciprocal(triples).T
            keys = np.ravel_multi_index((relations, heads, tails), self._key_shape)
            found.append(np.stack([indices[rows], keys]))
            self.bar.update(len(np.unique(rows)))
        sources = np.hstack(found)
        self._add_triples(np.setdiff1d(sources[1], self._keys))
        sources[1] = pd.Index(self._keys).get_indexer(sources[1])
        self._sources = np.hstack([self._sources, sources[:, sources[1] >= 0]])

    def _add_triples(self, keys: np.ndarray) -> None:
        estimator, triples = self.estimator, self._decode_keys(keys)
        reasoner = estimator.constraints.enforced
        is_kept = ~reasoner.find_violations(triples)
        if not self.include_entailed:
            is_kept &= ~reasoner.find_entailed(triples)
        if not len(triples := triples[is_kept]):
            return
        if estimator.triple_classifier is None:
            scores = estimator.compute_log_odds(triples)
        else:
            scores = estimator.calibrated_scorer.score_triples(encode_reciprocal(triples))
        self._keys = np.append(self._keys, keys[is_kept])
        self._scores = np.append(self._scores, scores)

    def _sort_candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the order of the candidates, best first, and their triples in that order."""
        order = np.lexsort((self._keys, -self._scores))
        return order, self._decode_keys(self._keys[order])

    def get_findings(self) -> Findings:
        """Return each candidate's rank, and whether it would be chosen, for each of its queries."""
        estimator, (order, triples) = self.estimator, self._sort_candidates()
        is_top = np.zeros(len(order), bool)
        if estimator.triple_classifier is None:
            probabilities = estimator.calibration_.compute_probabilities(self._scores[order])
            is_top[self._choose_rows(triples, probabilities, max(self.top, _MIN_WATCHED))] = True
        else:
            is_top[: max(2 * self.top, _MIN_WATCHED)] = True
        ranks = np.argsort(order)[self._sources[1]]
        return Findings(self._sources[0], ranks, is_top[ranks])

    def select_best(self, min_probability: float) -> tuple[np.ndarray, np.ndarray]:
        """Return up to ``top`` triples and their probabilities, best first."""
        estimator, (order, triples) = self.estimator, self._sort_candidates()
        log_odds = self._scores[order]
        if estimator.triple_classifier is not None:
            # The classifier knows only triples like its labelled rows, so the ranker preselects.
            log_odds = estimator.compute_log_odds(triples[: 2 * self.top])
            order = np.argsort(-log_odds, kind="stable")
            triples, log_odds = triples[order], log_odds[order]
        probabilities = estimator.compute_probabilities(triples, log_odds)
        is_likely = probabilities >= min_probability
        triples, probabilities = triples[is_likely], probabilities[is_likely]
        rows = self._choose_rows(triples, probabilities, self.top)
        return triples[rows], probabilities[rows]

    def _choose_rows(self, triples: np.ndarray, probabilities: np.ndarray, top: int) -> np.ndarray:
        """Return the rows of a consistent list among triples that come likeliest first."""
        reasoner, order = self.estimator.constraints.enforced, np.arange(len(triples))
        if self.diverse:
            order = diversify_results(triples, probabilities, top)
        is_chosen = np.zeros(len(order), bool)
        if self.include_entailed:
            is_chosen = reasoner.find_entailed(triples[order])
        is_chosen[reasoner.select_consistent(triples[order], top)] = True
        return np.sort(order[is_chosen][:top])
