"""Two first stages as one."""

import numpy as np
from torch import Tensor

from ...evidence import Citation
from ...graph import FactUnion
from ...ranking import Retrieval, Scorer, compute_filtered_ranks
from ...training import ValidationSplit

_WEIGHTS = (0.5, 0.25, 0.75, 0.1)  # the first wins a tie
_MIN_TRIPLES = 20


class BlendedScorer(Scorer):
    """The weighted mean of two scorers, with the columns of both."""

    def __init__(self, first: Scorer, second: Scorer, second_weight: float) -> None:
        self.first, self.second, self.second_weight = first, second, second_weight
        self.shortlist_size = max(first.shortlist_size, second.shortlist_size)
        self.n_features = first.n_features + second.n_features

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        return self._add_second(self.first.compute_logits(queries), queries)

    def compute_approximate_logits(self, queries: np.ndarray) -> Tensor:
        return self._add_second(self.first.compute_approximate_logits(queries), queries)

    def _add_second(self, logits: Tensor, queries: np.ndarray) -> Tensor:
        return logits.lerp_(self.second.compute_logits(queries).to(logits), self.second_weight)

    def retrieve(self, queries: np.ndarray, k: int, filter_index: FactUnion) -> Retrieval:
        parts = (own.retrieve(queries, k, filter_index) for own in (self.first, self.second))
        return Retrieval(*map(np.hstack, zip(*parts, strict=True)))

    @property
    def screening_scorer(self) -> Scorer | None:
        return self.second.screening_scorer or self.first.screening_scorer

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        first, second = (own.score_triples(directed_triples) for own in (self.first, self.second))
        return first + self.second_weight * (second - first)

    def compute_features(self, directed_triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (first, second), columns = zip(
            *(own.compute_features(directed_triples) for own in (self.first, self.second)),
            strict=True,
        )
        return first + self.second_weight * (second - first), np.hstack(columns)

    def cite(self, triple: np.ndarray) -> list[Citation]:
        return [*self.first.cite(triple), *self.second.cite(triple)]


def choose_second_weight(
    scorers: list[tuple[Scorer, Scorer]], splits: list[ValidationSplit]
) -> float:
    """Return the weight under which the splits' selection triples have the lowest mean log rank."""
    if sum(len(split.selection_triples) for split in splits) < _MIN_TRIPLES:
        return _WEIGHTS[0]

    def compute_loss(weight: float) -> float:
        total = 0.0
        for pair, split in zip(scorers, splits, strict=True):
            blend, triples = BlendedScorer(*pair, weight), split.selection_triples
            total += np.log(
                compute_filtered_ranks(blend, triples, split.graph.filter_index).ranks
            ).sum()
        return total

    return min(_WEIGHTS, key=compute_loss)
