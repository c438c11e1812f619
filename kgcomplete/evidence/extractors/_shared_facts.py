"""Evidence from the facts that a candidate shares with the known answers of the query.

A *neighbour feature* is a query of the graph, seen from its answers: all films of one director
have the feature ``(director, directed, ?)``.
"""

from functools import partial

import numpy as np

from ...graph import compile_kernel, expand_runs
from .._arrays import Arrays, find_keys, rank_within_runs
from .._batch import Batch
from .._context import Context
from ._base import Citation, FeatureExtractor, name_side_columns, scale_confidences, to_facts


class SharedFacts(FeatureExtractor):
    """The confidence of "entities with a neighbour feature of the candidate answer the query"."""

    columns = name_side_columns("best", "sum", "typical")

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        facts, sizes = context.facts, context.facts.query_sizes
        features = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        edges = np.flatnonzero(sizes[features] > 1)
        # All entities keep features by one random priority, so that two hubs keep the same ones.
        priorities = np.random.default_rng(0).permutation(len(sizes))
        edges = edges[np.argsort(facts.answers[edges] * len(sizes) + priorities[features[edges]])]
        ranks = rank_within_runs(facts.answers[edges])
        edges = edges[ranks < self.constants.max_neighbour_features]
        self._features, self._prior = features[edges], self.constants.shared_prior_count
        self._starts = np.searchsorted(facts.answers[edges], np.arange(facts.n_entities + 1))
        self._weights = (1 / (sizes[self._features] - 1 + self._prior)).astype(np.float32)

    def compute_features(self, batch: Batch) -> np.ndarray:
        queries = np.searchsorted(self.facts.query_starts, batch.starts)
        tables = (self.facts.answers, self._starts, self._features, self._weights)
        sides = (batch.starts, batch.counts, batch.answers, batch.known, queries)
        support = np.zeros(len(self.facts.query_starts), np.uint8)
        values = _compute_confidences(tables, sides, self.constants.max_shared_answers, support)
        return batch.join_sides(scale_confidences(values))

    def find_citations(self, batch: Batch) -> list[Citation]:
        return [citation for side in range(2) for citation in self._cite_side(batch, side)]

    def _cite_side(self, batch: Batch, side: int) -> list[Citation]:
        """Cite the two best neighbour features, each with one known answer that has it."""
        facts, (anchor, answer) = self.facts, (batch.anchors[side], int(batch.answers[side]))
        known_answers = facts.answers[batch.starts[side] :][: batch.counts[side]]
        known_answers = known_answers[known_answers != answer]
        citations = []
        for feature in self._select_features(anchor, answer, known_answers):
            first, stop = facts.query_starts[feature : feature + 2].tolist()
            fewer, more = sorted([known_answers, facts.answers[first:stop]], key=len)
            shared = fewer[find_keys(more, fewer)[0]]
            query, other = (facts.anchors[first], facts.relations[first]), int(shared[0])
            answered = (anchor, batch.relations[side], other)
            cited = to_facts([(*query, answer), (*query, other), answered])
            if tuple(batch.triples[0]) not in cited:
                strength, pair = len(shared) / (stop - first - 1 + self._prior), (answer, other)
                citations.append(
                    Citation(self.kind, strength, cited, similar=pair, source="shared_fact")
                )
        return citations

    def _select_features(self, anchor: int, answer: int, known_answers: np.ndarray) -> np.ndarray:
        """Return the answer's two most confident features, by a sample of the known answers."""
        facts, starts = self.facts, self._starts
        features = np.sort(self._features[starts[answer] : starts[answer + 1]])
        # A shared fact about the anchor itself is a direct link, and is cited as one.
        features = features[facts.anchors[facts.query_starts[features]] != anchor]
        sample = known_answers[:: len(known_answers) // self.constants.max_shared_answers + 1]
        _, entries = expand_runs(starts[sample], starts[sample + 1] - starts[sample])
        support = np.bincount(find_keys(features, self._features[entries])[1])
        confidences = support / (facts.query_sizes[features[: len(support)]] - 1 + self._prior)
        return features[
            np.argsort(-confidences, kind="stable")[: min(2, np.count_nonzero(support))]
        ]


@partial(compile_kernel, fastmath=True)
def _compute_confidences(
    tables: Arrays, sides: Arrays, max_answers: int, support: np.ndarray
) -> np.ndarray:
    targets, feature_starts, features, weights = tables
    starts, counts, answers, known, queries = sides
    out = np.zeros((len(starts), 3), np.float32)
    side = 0
    while side < len(starts):
        start, count = starts[side], counts[side]
        if not count:
            side += 1
            continue
        sample = targets[start : start + count : (count - 1) // max_answers + 1]
        for other in sample:
            for feature in features[feature_starts[other] : feature_starts[other + 1]]:
                support[np.uint32(feature)] += 1
        support[queries[side]] = 0
        while side < len(starts) and starts[side] == start and counts[side]:
            answer, total = answers[side], 0
            own = int(known[side] and answer in sample)
            best = squares = np.float32(0)
            first, stop = feature_starts[answer], feature_starts[answer + 1]
            for i in range(np.uint64(first), np.uint64(stop)):
                shared = max(support[np.uint32(features[i])] - own, 0)
                confidence = np.float32(shared) * weights[i]
                best = max(best, confidence)
                squares += confidence * confidence
                total += shared
            if total:
                scale = (count - known[side]) / (len(sample) - own)
                out[side, 0] = min(best * scale, 1.0)
                out[side, 1] = squares * scale * scale
                out[side, 2] = total / (len(sample) - own)
            side += 1
        if len(sample) * 1024 > len(support):
            support[:] = 0
        else:
            for other in sample:
                for feature in features[feature_starts[other] : feature_starts[other + 1]]:
                    support[np.uint32(feature)] = 0
    return out
