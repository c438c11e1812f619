"""Triples to score, sorted so that those with a query or an entity in common share work."""

from typing import NamedTuple

import numpy as np

from ..graph import FactIndex, add_inverse_triples, is_inverse


class Pairs(NamedTuple):
    """Each triple once, directed from its end of higher priority and sorted by that anchor."""

    anchors: np.ndarray
    relations: np.ndarray
    answers: np.ndarray
    rows: np.ndarray


class Batch:
    """``(h, r, t)`` rows, and their *sides*: each directed from both ends, sorted by query.

    Attributes
    ----------
    triples : ndarray of shape (n, 3)
    anchors, relations, answers, starts, counts, known : ndarray of shape (2 * n,)
        Each side, the first edge and the number of answers of its query, and whether it is a fact.
    """

    def __init__(self, facts: FactIndex, triples: np.ndarray) -> None:
        self.triples = triples
        sides = add_inverse_triples(triples)
        shape = (facts.n_entities, facts.n_directed_relations, facts.n_entities)
        self._order = np.argsort(np.ravel_multi_index(tuple(sides.T), shape))
        sides = sides.take(self._order, axis=0)
        self.anchors, self.relations, self.answers = np.ascontiguousarray(sides.T)
        self.starts, self.counts = facts.spans(sides)
        self.known = facts.contains(sides)
        indices = np.empty_like(self._order)
        indices[self._order] = np.arange(len(indices))
        self._side_indices = np.ascontiguousarray(indices.reshape(2, -1).T)

    def __len__(self) -> int:
        return len(self.triples)

    def join_sides(self, side_values: np.ndarray) -> np.ndarray:
        """Turn one row per side into one per triple: the head's columns, then the tail's."""
        return side_values.take(self._side_indices, axis=0).reshape(len(self), -1)

    def get_rows(self, sides: np.ndarray) -> np.ndarray:
        """Return the triple of each side."""
        return self._order[sides] % max(len(self), 1)

    def select_pairs(self, priorities: np.ndarray) -> Pairs:
        """Return each triple from its end of higher priority, and from its head in a tie."""
        margins = priorities[self.anchors] - priorities[self.answers]
        sides = np.flatnonzero(margins >= is_inverse(self.relations))
        rows = self.get_rows(sides)
        return Pairs(self.anchors[sides], self.relations[sides], self.answers[sides], rows)
