"""From a triple's score to the chance that it is a missing fact."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from ..graph import IndexedGraph
from ..ranking import ColdStartScorer, Scorer

MAX_PROBABILITY = 0.999  # only a known fact is certain


def compute_spline_basis(scores: Any, knots: np.ndarray) -> Any:
    """Return how far each score runs along each piece from the first knot, in NumPy or torch."""
    bounds = zip(
        [-np.inf, *knots.tolist()], [*knots.tolist(), np.inf], [knots[0], *knots], strict=True
    )
    return [scores.clip(low, high) - float(start) for low, high, start in bounds]


@dataclass(frozen=True)
class Calibration:
    """The log-odds of being held out, and how many facts are missing for each held-out one.

    Attributes
    ----------
    offsets, knots, slopes, intercept
        The log-odds are a rising, piecewise linear function of a score plus its relation's offset.
    n_held_out, n_missing : float
        The numbers of held-out facts, and of facts that are assumed missing. With no held-out
        fact, the log-odds are those of a row being labelled true.
    ceilings : ndarray
        The limit of each relation's log-odds: where facts are missing, no score rules that out.
    missing_shifts : ndarray
        The log of each relation's estimated number of missing facts over the assumed one.
    cold_start_slope, cold_start_intercept, cold_start_logit_offset : float
        What puts the scores and the logits of entities without facts on the others' scale.
    cold_start_ceiling : float or None
        The limit of their log-odds. With None, they are treated as the others are.
    cold_start_margin : float
        How much higher their scores must be to rank beside the others'. No probability changes.
    sharpness : float
        How abruptly the probability saturates.
    """

    offsets: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray
    intercept: float
    n_held_out: float
    ceilings: np.ndarray
    missing_shifts: np.ndarray
    n_missing: float = 0
    cold_start_slope: float = 1
    cold_start_intercept: float = 0
    cold_start_logit_offset: float = 0
    cold_start_ceiling: float | None = None
    cold_start_margin: float = 0
    sharpness: float = 8

    def adjust_scorer(self, scorer: Scorer, graph: IndexedGraph) -> Scorer:
        """Return the scorer whose scores ``compute_log_odds`` takes."""
        intercept = self.cold_start_intercept - self.cold_start_margin
        return ColdStartScorer(
            scorer, graph, self.cold_start_slope, intercept, self.cold_start_logit_offset
        )

    def compute_log_odds(
        self, scores: np.ndarray, relations: np.ndarray, is_cold_start: np.ndarray
    ) -> np.ndarray:
        """Return a value that rises with the probability, for triples of every kind alike."""
        shifts = self.offsets[relations] + self.cold_start_margin * is_cold_start
        basis = compute_spline_basis(scores + shifts, self.knots)
        unbounded = self.slopes @ np.array(basis) + self.intercept
        log_odds = (
            -np.logaddexp(-unbounded, -self.ceilings[relations]) + self.missing_shifts[relations]
        )
        if self.cold_start_ceiling is not None:
            # All facts of a hidden entity were held out, so their odds need no scaling.
            bounded = -np.logaddexp(-unbounded[is_cold_start], -self.cold_start_ceiling)
            log_odds[is_cold_start] = self.invert_probabilities(special.expit(bounded))
        return log_odds

    def compute_probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        """Return the chances of being among the missing facts, or of being labelled true."""
        if not self.n_held_out:
            return np.minimum(special.expit(log_odds), MAX_PROBABILITY)
        scaled = self.sharpness * (log_odds + np.log(self.n_missing / self.n_held_out))
        return np.minimum(np.exp(special.log_expit(scaled) / self.sharpness), MAX_PROBABILITY)

    def invert_probabilities(self, probabilities: np.ndarray | float) -> np.ndarray:
        """Return the log-odds that give these probabilities."""
        probabilities = np.clip(probabilities, 1e-300, MAX_PROBABILITY)
        if not self.n_held_out:
            return special.logit(probabilities)
        saturation = np.log1p(-(probabilities**self.sharpness)) / self.sharpness
        return np.log(probabilities) - saturation - np.log(self.n_missing / self.n_held_out)

    def add_relations(self, n_relations: int) -> Self:
        """Return the calibration for so many relations in all."""
        padding = (0, n_relations - len(self.offsets))
        return replace(
            self,
            offsets=np.pad(self.offsets, padding),
            ceilings=np.append(
                self.ceilings,
                np.repeat(np.sort(self.ceilings)[len(self.ceilings) // 2], padding[1]),
            ),
            missing_shifts=np.pad(self.missing_shifts, padding),
        )
