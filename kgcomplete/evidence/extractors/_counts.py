"""Evidence from how many facts the entities and the relation have."""

import numpy as np
from scipy import sparse

from ...graph import FactIndex
from .._batch import Batch
from .._context import Context
from .._rules import to_votes
from ._base import FeatureExtractor, name_side_columns


def compute_relation_statistics(facts: FactIndex) -> tuple[np.ndarray, np.ndarray]:
    """Return each directed relation's answers per query, and its self-loops per query."""
    n_edges = np.bincount(facts.relations, minlength=facts.n_directed_relations)
    n_queries = np.bincount(facts.query_relations, minlength=len(n_edges))
    n_loops = np.bincount(facts.relations[facts.anchors == facts.answers], minlength=len(n_edges))
    return (n_edges + 1) / (n_queries + 1), n_loops / (n_queries + 1)


class Counts(FeatureExtractor):
    """Known answers, degrees, the relation's answers per query, and self-loops."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        side_columns = name_side_columns("answers", "unanswered", "degree", "fan_out")
        self.columns = [*side_columns, "self_loop"]
        fan_outs, self._loop_fractions = compute_relation_statistics(context.facts)
        self._fan_outs = np.log(fan_outs)

    def compute_features(self, batch: Batch) -> np.ndarray:
        answers = batch.counts - batch.known
        own_edges = batch.known * (1 + (batch.anchors == batch.answers))
        sides = np.empty((len(answers), 4), np.float32)
        sides[:, 0] = np.log1p(answers, dtype=np.float32)
        sides[:, 1] = answers == 0
        sides[:, 2] = np.log1p(self.facts.degrees[batch.anchors] - own_edges, dtype=np.float32)
        sides[:, 3] = self._fan_outs[batch.relations]
        return np.c_[batch.join_sides(sides), batch.triples[:, 0] == batch.triples[:, 2]]

    def compute_votes(self, queries: np.ndarray) -> list[sparse.csr_array]:
        """Vote for the anchor itself, by the relation's fraction of self-loops."""
        votes, rows = to_votes(self._loop_fractions[queries[:, 1]]), np.arange(len(queries))
        shape = (len(rows), self.facts.n_entities)
        return [sparse.csr_array((votes, (rows, queries[:, 0])), shape)]
