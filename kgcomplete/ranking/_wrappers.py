"""Scorers that change another one's results."""

import numpy as np
import torch
from torch import Tensor

from ..evidence import Citation
from ..graph import FactUnion, IndexedGraph, decode_reciprocal
from ..schema import Constraints
from ._search import DECIDED_SCORE, Retrieval, Scorer


class ScorerWrapper(Scorer):
    """Leaves everything to ``inner``."""

    def __init__(self, inner: Scorer) -> None:
        self.inner, self.shortlist_size, self.n_features = (
            inner,
            inner.shortlist_size,
            inner.n_features,
        )

    def adjust_logits(self, logits: Tensor, queries: np.ndarray) -> Tensor:
        """Change the logits of these queries in place."""
        return logits

    def adjust_scores(self, scores: np.ndarray, directed_triples: np.ndarray) -> np.ndarray:
        """Return other scores for these triples."""
        return scores

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        return self.adjust_logits(self.inner.compute_logits(queries), queries)

    def compute_approximate_logits(self, queries: np.ndarray) -> Tensor:
        return self.adjust_logits(self.inner.compute_approximate_logits(queries), queries)

    def retrieve(self, queries: np.ndarray, k: int, filter_index: FactUnion) -> Retrieval:
        return self.inner.retrieve(queries, k, filter_index)

    @property
    def screening_scorer(self) -> Scorer | None:
        return self.inner.screening_scorer

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        return self.adjust_scores(self.inner.score_triples(directed_triples), directed_triples)

    def compute_features(self, directed_triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, columns = self.inner.compute_features(directed_triples)
        return self.adjust_scores(scores, directed_triples), columns

    def propose(self, queries: np.ndarray, k: int) -> np.ndarray:
        return self.inner.propose(queries, k)

    def cite(self, triple: np.ndarray) -> list[Citation]:
        return self.inner.cite(triple)


class ColdStartScorer(ScorerWrapper):
    """Puts the triples of entities without facts on the scale of the others."""

    def __init__(
        self,
        inner: Scorer,
        graph: IndexedGraph,
        slope: float,
        intercept: float,
        logit_offset: float,
    ) -> None:
        super().__init__(inner)
        self.graph, self.slope, self.intercept, self.logit_offset = (
            graph,
            slope,
            intercept,
            logit_offset,
        )

    def adjust_logits(self, logits: Tensor, queries: np.ndarray) -> Tensor:
        is_cold_start = self.graph.is_cold_start
        if self.inner.logits_are_scores and is_cold_start.any():
            rows = torch.from_numpy(is_cold_start[queries[:, 0]])
            adjusted_rows = self.slope * logits[rows] + self.intercept
            columns = torch.from_numpy(np.flatnonzero(is_cold_start))
            logits[:, columns] = self.slope * logits[:, columns] + self.intercept
            logits[rows] = adjusted_rows
        elif self.logit_offset and is_cold_start.any():
            masks = ~is_cold_start[queries[:, 0]], is_cold_start
            logits.addr_(
                *(torch.from_numpy(mask).to(logits) for mask in masks), alpha=self.logit_offset
            )
        return logits

    def adjust_scores(self, scores: np.ndarray, directed_triples: np.ndarray) -> np.ndarray:
        is_cold_start = self.graph.has_cold_start_entity(directed_triples)
        return np.where(is_cold_start, self.slope * scores + self.intercept, scores)


class TypedScorer(ScorerWrapper):
    """Keeps answers of the wrong type off the shortlists."""

    def __init__(self, inner: Scorer, constraints: Constraints) -> None:
        super().__init__(inner)
        self.constraints = constraints

    def adjust_logits(self, logits: Tensor, queries: np.ndarray) -> Tensor:
        for relation in np.unique(queries[:, 1]).tolist():
            if len(answers := self.constraints.find_mistyped_answers(relation)):
                rows = np.flatnonzero(queries[:, 1] == relation)[:, None]
                logits[torch.from_numpy(rows), torch.from_numpy(answers)] -= DECIDED_SCORE
        return logits


class ConstrainedScorer(TypedScorer):
    """Also ranks entailed triples first, and those that break a declaration last."""

    def adjust_scores(self, scores: np.ndarray, directed_triples: np.ndarray) -> np.ndarray:
        verdicts = self.constraints.compute_verdicts(decode_reciprocal(directed_triples))
        return scores + np.float32(DECIDED_SCORE) * verdicts

    def find_entailed(self, scores: np.ndarray) -> np.ndarray:
        return scores > DECIDED_SCORE / 2
