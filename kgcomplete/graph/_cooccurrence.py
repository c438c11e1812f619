"""Which relations an entity can be expected to have, judging by those that it has."""

import numpy as np
from scipy import sparse

from ._index import FactIndex
from ._runs import expand_runs

_MAX_DENSE_WIDTH = 4096


class RelationCooccurrence:
    """The fraction of entities that have a directed relation, among those with an anchor's others.

    An entity's kind is rarely stated, and this stands in for it: a city has no birthplace because
    nothing that lies in a country has one. An entity with no facts is expected to be like any of
    ``n_entities``.
    """

    def __init__(self, facts: FactIndex, n_entities: int) -> None:
        ones = np.ones(len(facts.query_relations), np.float32)
        shape = (facts.n_entities, facts.n_directed_relations)
        self.has = sparse.csr_array((ones, facts.query_relations, facts.entity_queries), shape)
        support_counts = self.has.sum(axis=0)
        self._overall = support_counts / n_entities
        implies = (sparse.diags_array(1 / (support_counts + 1)) @ (self.has.T @ self.has)).tocsr()
        self._implies = implies.toarray() if shape[1] <= _MAX_DENSE_WIDTH else implies

    def score_anchors(self, anchors: np.ndarray) -> np.ndarray:
        """Return a fraction from 0 to 1 for every relation, of shape (n_anchors, n_relations)."""
        own = self.has[anchors]
        n_own = np.diff(own.indptr)[:, None]
        totals = own @ self._implies
        totals = totals.toarray() if sparse.issparse(totals) else totals
        return np.where(n_own, totals / np.maximum(n_own, 1), self._overall)

    def score_queries(self, queries: np.ndarray) -> np.ndarray:
        """Return that fraction for each query."""
        anchors, relations = queries.T
        starts = self.has.indptr[anchors]
        n_own = self.has.indptr[anchors + 1] - starts
        rows, own = expand_runs(starts, n_own)
        implied = self._implies[self.has.indices[own], relations[rows]] if len(rows) else None
        totals = np.bincount(rows, implied, minlength=len(queries))
        return np.where(n_own, totals / np.maximum(n_own, 1), self._overall[relations])
