"""The sparse index of known facts, over directed triples."""

from functools import cached_property

import numpy as np

from ._reciprocal import (
    count_directed_relations,
    decode_relations,
    encode_relations,
    is_inverse,
)
from ._runs import expand_runs


def unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct rows of non-negative integers, and each row's index among them."""
    sizes = rows.max(axis=0, initial=0) + 1
    keys, inverse = np.unique(np.ravel_multi_index(tuple(rows.T), sizes), return_inverse=True)
    return np.column_stack(np.unravel_index(keys, sizes)), inverse


class FactIndex:
    """The distinct facts of a graph in both directions, sorted by anchor, relation and answer.

    Attributes
    ----------
    anchors, relations, answers : ndarray of shape (2 * n_facts,)
        The columns of the sorted directed triples, called edges.
    entity_starts : ndarray of shape (n_entities + 1,)
        Entity ``e`` anchors the edges ``entity_starts[e]:entity_starts[e + 1]``.
    query_starts : ndarray of shape (n_queries + 1,)
        The same kind of offsets for the queries that have an answer.
    """

    def __init__(self, triples: np.ndarray, n_entities: int, n_relations: int) -> None:
        self.n_directed_relations = count_directed_relations(n_relations)
        if self.n_directed_relations * n_entities**2 >= 2**63:
            raise ValueError(
                f"{n_entities:,} entities and {n_relations:,} relations are too many: the number "
                "of relations times the square of the number of entities must be below 4.6e18."
            )
        self.n_entities = n_entities
        self.n_relations = n_relations
        heads, relations, tails = np.array(np.transpose(triples), np.int64, order="C")
        keys = np.concatenate(
            [
                self._join_columns(heads, encode_relations(relations), tails),
                self._join_columns(tails, encode_relations(relations, True), heads),
            ]
        )
        keys.sort()
        keys = keys[_find_changes(keys)]
        # np.divmod is several times slower than a division by a scalar.
        edge_queries = keys // n_entities
        anchors = edge_queries // self.n_directed_relations
        self.answers = np.subtract(keys, edge_queries * n_entities, out=keys)
        self.relations = edge_queries - anchors * self.n_directed_relations
        self.entity_starts = np.searchsorted(anchors, np.arange(n_entities + 1))
        self.query_starts = np.append(np.flatnonzero(_find_changes(edge_queries)), len(keys))

    # An index that is only walked never needs these three, which are half its size.

    @cached_property
    def anchors(self) -> np.ndarray:
        """The first column of the edges."""
        return np.repeat(np.arange(self.n_entities), self.degrees)

    @cached_property
    def query_keys(self) -> np.ndarray:
        """``anchor * n_directed_relations + relation`` of each query that has an answer, sorted."""
        return self._edge_keys[self.query_starts[:-1]] // self.n_entities

    @cached_property
    def _edge_keys(self) -> np.ndarray:
        return self._join_columns(self.anchors, self.relations, self.answers)

    def __len__(self) -> int:
        return len(self.answers) // 2

    @property
    def edges(self) -> np.ndarray:
        """Every fact as two directed triples, of shape (2 * n_facts, 3)."""
        return np.column_stack([self.anchors, self.relations, self.answers])

    @property
    def triples(self) -> np.ndarray:
        """Every fact once, as ``(h, r, t)``."""
        forward = np.flatnonzero(~is_inverse(self.relations))
        relations = decode_relations(self.relations[forward])
        return np.column_stack([self.anchors[forward], relations, self.answers[forward]])

    @property
    def queries(self) -> np.ndarray:
        """The queries that have an answer, of shape (n_queries, 2)."""
        return np.column_stack(np.divmod(self.query_keys, self.n_directed_relations))

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of facts that each entity takes part in."""
        return np.diff(self.entity_starts)

    @cached_property
    def entity_queries(self) -> np.ndarray:
        """Entity ``e`` anchors the queries ``entity_queries[e]:entity_queries[e + 1]``."""
        return np.searchsorted(self.query_starts, self.entity_starts)

    @cached_property
    def query_relations(self) -> np.ndarray:
        """The directed relation of each query that has an answer."""
        return self.relations[self.query_starts[:-1]].astype(np.int32)

    @cached_property
    def query_sizes(self) -> np.ndarray:
        """The number of answers of each such query."""
        return np.diff(self.query_starts)

    def spans(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first edge of each query and its number of answers."""
        keys = self._query_key(queries)
        starts = self.query_starts[np.searchsorted(self.query_keys, keys)]
        stops = self.query_starts[np.searchsorted(self.query_keys, keys, side="right")]
        return starts, stops - starts

    def get_answers(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return all answers of the queries, as two flat arrays: query position and answer."""
        rows, edges = expand_runs(*self.spans(queries))
        return rows, self.answers[edges]

    def find_edges(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return where each directed triple stands, or would stand, among the edges."""
        return np.searchsorted(self._edge_keys, self._edge_key(directed_triples))

    def contains(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return whether each directed triple is a fact."""
        keys = self._edge_key(directed_triples)
        if not len(self._edge_keys):
            return np.zeros(len(keys), dtype=bool)
        return self._edge_keys.take(self.find_edges(directed_triples), mode="clip") == keys

    def union(self, *more_triples: np.ndarray) -> FactIndex:
        """Return the index of these facts and more ``(h, r, t)`` rows."""
        triples = np.concatenate([self.triples, *more_triples])
        return FactIndex(triples, self.n_entities, self.n_relations)

    def _query_key(self, queries: np.ndarray) -> np.ndarray:
        return queries[:, 0].astype(np.int64) * self.n_directed_relations + queries[:, 1]

    def _edge_key(self, directed_triples: np.ndarray) -> np.ndarray:
        return self._join_columns(*directed_triples.T)

    def _join_columns(
        self, anchors: np.ndarray, relations: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        keys = np.multiply(anchors, self.n_directed_relations, dtype=np.int64, casting="unsafe")
        keys += relations
        keys *= self.n_entities
        keys += answers
        return keys


def _find_changes(values: np.ndarray) -> np.ndarray:
    """Return whether each value differs from the one before it."""
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes
