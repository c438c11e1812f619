"""Several indexes read as one, so that a large graph is never indexed twice."""

import numpy as np

from ._index import FactIndex


class FactUnion:
    """The triples of ``parts``, which have none in common."""

    def __init__(self, *parts: FactIndex) -> None:
        self.n_entities, self.n_relations = parts[0].n_entities, parts[0].n_relations
        self.parts = [part for part in parts if len(part)] or [parts[0]]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def counts(self, queries: np.ndarray) -> np.ndarray:
        """Return each query's number of answers."""
        return np.sum([part.spans(queries)[1] for part in self.parts], axis=0)

    def get_answers(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return all answers of the queries, as two flat arrays: query position and answer."""
        rows, answers = np.hstack([part.get_answers(queries) for part in self.parts])
        return rows, answers

    def contains(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return whether each directed triple is here."""
        return np.any([part.contains(directed_triples) for part in self.parts], axis=0)
