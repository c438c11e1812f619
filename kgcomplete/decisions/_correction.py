"""A learned shift of a model's probabilities, and the scorer that ranks by it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import special
from torch import Tensor

from ..calibration import MAX_PROBABILITY, Calibration
from ..graph import decode_reciprocal, encode_reciprocal, invert_relations, invert_triples
from ..ranking import Scorer, ScorerWrapper

_MAX_LOGIT = special.logit(MAX_PROBABILITY)


@dataclass(frozen=True, eq=False)
class Correction:
    """A shift of the logit of a triple's probability: the effects of its two queries, and a slope.

    Attributes
    ----------
    rows : ndarray of shape (n_directed_relations + 1,)
        Each directed relation's row of ``effects``. The last entry serves later relations.
    effects : ndarray of shape (n_rows, n_entities + 1)
        The effect of each anchor. The last column serves later entities.
    slope, center : float
        The shift grows by ``slope`` for each unit of the logit above ``center``.
    lowest_logit, taper_exponent : float
        Below that logit the slope ends, and a positive shift falls with this power of the odds.
    """

    rows: np.ndarray
    effects: np.ndarray
    slope: float = 0
    center: float = 0
    lowest_logit: float = 0
    taper_exponent: float = 1

    def get_effects(self, anchors: np.ndarray, directed_relations: np.ndarray) -> np.ndarray:
        """Return the effects of queries, whose two columns are broadcast together."""
        rows = self.rows.take(directed_relations, mode="clip")
        return self.effects[rows, np.minimum(anchors, self.effects.shape[1] - 1)]

    def sum_effects(self, triples: np.ndarray) -> np.ndarray:
        """Return the sum of the effects of each ``(h, r, t)`` row's two queries."""
        forward = encode_reciprocal(triples)
        backward = invert_triples(forward)
        return self.get_effects(*forward.T[:2]) + self.get_effects(*backward.T[:2])

    def adjust_log_odds(
        self, log_odds: np.ndarray, triples: np.ndarray, calibration: Calibration
    ) -> np.ndarray:
        """Return the corrected log-odds, which keep their order where the effects are equal."""
        logits = convert_to_logits(log_odds, calibration)
        # Decisions are on the top of the list, and are no reason to raise its long tail.
        bounded = np.maximum(logits, self.lowest_logit)
        shifts = self.sum_effects(triples) + self.slope * (bounded - self.center)
        tapers = np.exp(self.taper_exponent * (logits - bounded))
        logits += np.where(shifts > 0, shifts * tapers, shifts)
        excess = np.maximum(logits - _MAX_LOGIT, 0)
        return calibration.invert_probabilities(special.expit(logits)) + excess


def convert_to_logits(log_odds: np.ndarray, calibration: Calibration) -> np.ndarray:
    """Return the logits of the probabilities, which go on rising past ``MAX_PROBABILITY``."""
    probabilities = calibration.compute_probabilities(log_odds).clip(np.finfo(float).tiny)
    excess = np.maximum(log_odds - calibration.invert_probabilities(MAX_PROBABILITY), 0)
    return special.logit(probabilities) + excess


class CorrectedScorer(ScorerWrapper):
    """Keeps lowered answers off the shortlists, and scores by ``correct(scores, triples)``."""

    def __init__(
        self,
        inner: Scorer,
        correction: Correction,
        correct: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        super().__init__(inner)
        self.correction, self.correct = correction, correct

    def adjust_logits(self, logits: Tensor, queries: np.ndarray) -> Tensor:
        relations, rows = np.unique(queries[:, 1], return_inverse=True)
        answers = np.arange(logits.shape[1])
        shifts = self.correction.get_effects(answers, invert_relations(relations)[:, None])[rows]
        shifts += self.correction.get_effects(*queries.T)[:, None]
        return logits.add_(torch.from_numpy(shifts).clamp_(max=0).to(logits))

    def adjust_scores(self, scores: np.ndarray, directed_triples: np.ndarray) -> np.ndarray:
        return self.correct(scores, decode_reciprocal(directed_triples)).astype(np.float32)
