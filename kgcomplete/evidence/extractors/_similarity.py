"""Evidence from the similarity of entities in one table of vectors."""

from functools import partial

import numpy as np

from ...graph import compile_kernel, invert_relations
from .._arrays import Arrays
from .._batch import Batch
from .._context import Context
from .._vectors import compute_cosines, normalise_rows
from ._base import Citation, FeatureExtractor, name_side_columns, to_facts

SIMILARITY_PREFIX = "similarity_"
MIN_CITED_COSINE = 0.3
COSINE_TOLERANCE = 0.01
MAX_SIMILAR_FRACTION = 0.25
MAX_SAMPLED_ANSWERS = 128


class Similarity(FeatureExtractor):
    """Cosines of the candidate with the anchor, the known answers and the anchor's neighbours."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = ["cosine", *name_side_columns("answers_max", "answers_mean")]
        self.columns += name_side_columns("neighbours_max", "neighbours_mean")
        self._wide = self._narrow = context.unit_vectors[kind.removeprefix(SIMILARITY_PREFIX)]
        self._answer_samples: dict[int, np.ndarray] = {}
        if self._wide.shape[1] > self.constants.set_vector_width:
            self._narrow = normalise_rows(self._wide[:, : self.constants.set_vector_width])

    def compute_features(self, batch: Batch) -> np.ndarray:
        facts, constants = self.facts, self.constants
        columns = [compute_cosines(self._wide, *batch.triples.T[::2].copy())]
        edges = facts.entity_starts[batch.anchors], facts.degrees[batch.anchors]
        for spans, max_compared in [
            ((batch.starts, batch.counts), constants.max_compared_answers),
            (edges, constants.max_compared_neighbours),
        ]:
            arrays = (self._narrow, facts.answers, *spans, batch.answers)
            sides = _compare_with_sets(arrays, max_compared, constants.max_averaged_vectors)
            columns.append(batch.join_sides(sides))
        return np.column_stack(columns)

    def find_citations(self, batch: Batch) -> list[Citation]:
        """Cite, for each side, the known answer that is most similar to the candidate.

        A cosine that is usual among the relation's answers says nothing: in a table of types, all
        diseases are alike.
        """
        citations = []
        for side, answer in enumerate(batch.answers.tolist()):
            others = self.facts.answers[batch.starts[side] :][: batch.counts[side]]
            others = others[others != answer]
            cosines = self._compare(answer, others)
            if cosines.max(initial=0) < MIN_CITED_COSINE:
                continue
            other, cosine = int(others[cosines.argmax()]), min(float(cosines.max()), 1.0)
            peers = self._sample_answers(int(batch.relations[side]))
            is_as_similar = self._compare(answer, peers) > cosine - COSINE_TOLERANCE
            is_as_similar &= (peers != answer) & (peers != other)
            if np.count_nonzero(is_as_similar) <= MAX_SIMILAR_FRACTION * len(peers):
                facts = to_facts([(batch.anchors[side], batch.relations[side], other)])
                citations.append(
                    Citation(self.kind, cosine, facts, similar=(answer, other), source=self.kind)
                )
        return citations

    def _compare(self, entity: int, others: np.ndarray) -> np.ndarray:
        return compute_cosines(self._wide, np.full_like(others, entity), others)

    def _sample_answers(self, relation: int) -> np.ndarray:
        """Return evenly spaced entities among the answers of a directed relation."""
        if relation not in self._answer_samples:
            queries = np.flatnonzero(self.facts.query_relations == invert_relations(relation))
            queries = queries[:: len(queries) // MAX_SAMPLED_ANSWERS + 1]
            self._answer_samples[relation] = self.facts.anchors[self.facts.query_starts[queries]]
        return self._answer_samples[relation]


@partial(compile_kernel, fastmath=True)
def _compare_with_sets(arrays: Arrays, max_compared: int, max_averaged: int) -> np.ndarray:
    """Return each answer's highest and mean cosine with the other targets of a span of edges."""
    units, targets, starts, counts, answers = arrays
    width, side = units.shape[1], 0
    out, total = np.zeros((len(starts), 2), np.float32), np.empty(width, np.float32)
    while side < len(starts):
        start, count = starts[side], counts[side]
        if not count:
            side += 1
            continue
        averaged = targets[start : start + count : (count - 1) // max_averaged + 1]
        compared = targets[start : start + count : (count - 1) // max_compared + 1]
        total[:] = 0
        for other in averaged:
            for axis in range(width):
                total[axis] += units[other, axis]
        while side < len(starts) and starts[side] == start and counts[side] == count:
            answer, n_own = answers[side], 0
            for other in averaged:
                n_own += other == answer
            best = dot = np.float32(0)
            if n_own < len(averaged):
                for axis in range(width):
                    value = units[answer, axis]
                    dot += value * (total[axis] - np.float32(n_own) * value)
                out[side, 1] = dot / (len(averaged) - n_own)
            for other in compared:
                dot = np.float32(0)
                for axis in range(width):
                    dot += units[answer, axis] * units[other, axis]
                if other != answer:
                    best = max(best, dot)
            out[side, 0] = best
            side += 1
    return out
