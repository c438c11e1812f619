"""The row that describes each entity: its facts, its words and its dense features."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...evidence import compute_tf_idf
from ...graph import IndexedGraph
from .._features import count_words

_MAX_WORDS = 128
# Commoner words have little weight, and would take most of the time.
_MAX_WORD_FRACTION, _MIN_STOP_WORD_COUNT = 0.1, 100


class RidgeSettings(NamedTuple):
    """The parameters of ``RidgeCompleter``, as numbers."""

    alpha: float
    text_weight: float
    degree_exponent: float
    n_neighbors: int


class Design(NamedTuple):
    """The rows under one setting. Their dot products are the regression's kernel."""

    matrix: sparse.csr_array  # a column per (directed relation, answer), then one per word
    word_starts: np.ndarray  # each row's first entry that is a word
    vectors: np.ndarray
    row_scales: np.ndarray


@dataclass(frozen=True, eq=False)
class RidgeInputs:
    """A graph with its entities' tables of unit vectors."""

    graph: IndexedGraph
    tables: dict[str, np.ndarray]

    @cached_property
    def edge_weights(self) -> np.ndarray:
        """The weight of each edge of the graph's index, with a mean of 1."""
        weights, n_edges = self.graph.edge_weights, len(self.graph.fact_index.answers)
        return np.ones(n_edges) if weights is None else weights / weights.mean()

    @cached_property
    def _words(self) -> sparse.csr_array:
        degrees = self.graph.fact_index.degrees
        counts = sparse.csr_array(count_words(self.graph.entities, np.arange(len(degrees))))
        frequencies = counts[degrees > 0].sum(axis=0)
        limit = max(_MAX_WORD_FRACTION * np.count_nonzero(degrees), _MIN_STOP_WORD_COUNT)
        counts.data[frequencies[counts.indices] > limit] = 0
        counts.eliminate_zeros()
        return compute_tf_idf(counts, degrees > 0, _MAX_WORDS)

    @cached_property
    def _columns(self) -> np.ndarray:
        facts = self.graph.fact_index
        keys = facts.relations * facts.n_entities + facts.answers
        return np.unique(keys, return_inverse=True)[1]

    def build_design(self, settings: RidgeSettings) -> Design:
        """Return rows whose facts have a mean squared length of 1, and text ``text_weight``."""
        facts, columns = self.graph.fact_index, self._columns
        row_scales = (facts.degrees + 1.0) ** -settings.degree_exponent
        values = self.edge_weights * row_scales[facts.anchors]
        values *= (np.bincount(columns) ** -float(settings.degree_exponent))[columns]
        values *= np.sqrt(np.count_nonzero(facts.degrees) / (values @ values))
        edges = sparse.csr_array((values, columns, facts.entity_starts))
        scale = np.sqrt(settings.text_weight / (1 + len(self.tables)))
        matrix = sparse.hstack([edges, scale * self._words], format="csr", dtype=np.float32)
        vectors = np.hstack([np.empty((facts.n_entities, 0)), *self.tables.values()], dtype="f4")
        vectors *= scale
        return Design(matrix, matrix.indptr[:-1] + facts.degrees, vectors, row_scales)
