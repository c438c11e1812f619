"""A fitted estimator's predictions, from its graph, its scorer and its calibration."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from ..calibration import MAX_PROBABILITY, Calibration
from ..decisions import CorrectedScorer, Correction, DecisionLog, Source, fit_correction
from ..graph import (
    GraphDelta,
    IndexedGraph,
    KnowledgeGraph,
    Schema,
    as_graph,
    compute_entity_delta,
    encode_reciprocal,
    find_described_entities,
)
from ..ranking import ConstrainedScorer, Ranks, Scorer, check_finite, compute_filtered_ranks
from ..schema import Constraints

_IMPOSSIBLE_LOG_ODDS = -1e3  # finite, with a probability of exactly 0


class GraphPredictor(BaseEstimator, ABC):
    """The part of ``GraphCompleter`` that predicts."""

    __metadata_request__score: ClassVar = {"sample_weight": True}

    graph_: IndexedGraph
    calibration_: Calibration
    threshold_: float
    _decision_log = DecisionLog()
    _correction: Correction | None = None
    _constraints: Constraints | None = None

    @abstractmethod
    def apply_delta(self, delta: GraphDelta) -> Self:
        """Return a new estimator with the changes added."""

    @property
    @abstractmethod
    def scorer(self) -> Scorer:
        """The fitted model, over the indices of ``graph_``."""

    @property
    def reads_descriptions(self) -> bool:
        """Whether the model can score an entity that has no fact."""
        return any(self.graph_.entities.descriptions)

    @property
    def triple_classifier(self) -> Scorer | None:
        """The scorer behind the probabilities, where it is not the one that ranks."""
        return None

    @property
    def constraints(self) -> Constraints:
        """The schema over all known facts."""
        graph = self.graph_
        if self._constraints is None or self._constraints.graph is not graph:
            facts, others = graph.fact_index, graph.validation_triples
            if len(others) and (
                len(graph.metadata.declared_schema) or graph.metadata.enforced_items
            ):
                facts = facts.union(others)
            self._constraints = Constraints(graph, facts)
        return self._constraints

    @property
    def schema_(self) -> Schema:
        """The declared items of the schema, and the inferred ones with their support."""
        check_is_fitted(self)
        return self.constraints.to_schema()

    @property
    def decision_log(self) -> DecisionLog:
        """The decisions, over the indices of ``graph_``."""
        return self._decision_log

    def set_decisions(self, log: DecisionLog) -> None:
        """Replace the decisions, which ``graph_`` holds already, and fit the correction to them."""
        self._decision_log, self._correction = log, fit_correction(log, self.graph_.fact_index)

    @property
    def decisions_(self) -> pd.DataFrame:
        """The decided triples, with their ``label`` and the ``probability`` that they had before.

        That is NaN where the model gave none, as for a withdrawn fact or a false row of the fit.
        ``reviewed`` says whether the correction takes the row for a reviewed suggestion.
        """
        check_is_fitted(self)
        log = self.decision_log[self.decision_log.sources != Source.UNLABELLED_UPDATE]
        ids = list(map(self.graph_.get_ids, log.triples))
        table = pd.DataFrame(ids, columns=["head", "relation", "tail"], dtype=object)
        return table.assign(
            label=log.is_accepted, probability=log.probabilities, reviewed=log.is_reviewed
        )

    @property
    def calibrated_scorer(self) -> Scorer:
        """``scorer``, with entities that have no fact on the scale of the others."""
        return self.calibration_.adjust_scorer(self.scorer, self.graph_)

    @property
    def corrected_scorer(self) -> Scorer:
        """``calibrated_scorer`` with what the decisions taught."""
        if self._correction is None:
            return self.calibrated_scorer
        return CorrectedScorer(self.calibrated_scorer, self._correction, self._correct_scores)

    @property
    def ranking_scorer(self) -> Scorer:
        """``corrected_scorer`` under the schema, by which every function ranks."""
        return ConstrainedScorer(self.corrected_scorer, self.constraints)

    def _correct_scores(self, scores: np.ndarray, triples: np.ndarray) -> np.ndarray:
        """Return corrected log-odds, or corrected scores where the calibration is of others."""
        if self._correction is not None and self.triple_classifier is not None:
            return scores + self._correction.sum_effects(triples)
        return self._correct_log_odds(self._calibrate_scores(scores, triples), triples)

    def _correct_log_odds(self, log_odds: np.ndarray, triples: np.ndarray) -> np.ndarray:
        if self._correction is None:
            return log_odds
        return self._correction.adjust_log_odds(log_odds, triples, self.calibration_)

    def _calibrate_scores(self, scores: np.ndarray, triples: np.ndarray) -> np.ndarray:
        check_finite(scores)
        is_cold_start = self.graph_.has_cold_start_entity(triples)
        return self.calibration_.compute_log_odds(scores, triples[:, 1], is_cold_start)

    @property
    def classes_(self) -> np.ndarray:
        """``[False, True]``."""
        check_is_fitted(self)
        return np.array([False, True])

    def compute_base_log_odds(self, triples: np.ndarray) -> np.ndarray:
        """Return the log-odds of ``(h, r, t)`` indices without the decisions and the schema."""
        if not len(triples):
            return np.empty(0)
        scorer = self.calibration_.adjust_scorer(self.triple_classifier or self.scorer, self.graph_)
        scores = scorer.score_triples(encode_reciprocal(triples)).astype(np.float32)
        return self._calibrate_scores(scores, triples)

    def compute_log_odds(self, triples: np.ndarray, scores: np.ndarray | None = None) -> np.ndarray:
        """Return ``decision_function`` for ``(h, r, t)`` indices of ``graph_``.

        ``scores`` are ``ranking_scorer``'s, where they are already computed, and NaN elsewhere.
        """
        if scores is None or self.triple_classifier is not None:
            scores = np.full(len(triples), np.nan, dtype=np.float32)
        log_odds, is_given = scores.astype(float), ~np.isnan(scores)
        if self._correction is None and is_given.any():  # with one, they are log-odds already
            log_odds[is_given] = self._calibrate_scores(scores[is_given], triples[is_given])
        others = triples[~is_given]
        log_odds[~is_given] = self._correct_log_odds(self.compute_base_log_odds(others), others)
        verdicts = self.constraints.compute_verdicts(triples)
        if verdicts.any():
            log_odds[verdicts > 0] = self.calibration_.invert_probabilities(MAX_PROBABILITY)
            log_odds[verdicts < 0] = _IMPOSSIBLE_LOG_ODDS
        return log_odds

    def compute_probabilities(
        self, triples: np.ndarray, log_odds: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the probability of ``(h, r, t)`` indices, whose log-odds may be given."""
        if log_odds is None:
            log_odds = self.compute_log_odds(triples)
        probabilities = self.calibration_.compute_probabilities(log_odds)
        probabilities[self.graph_.known_index.contains(encode_reciprocal(triples))] = 1
        probabilities[self.graph_.negative_index.contains(encode_reciprocal(triples))] = 0
        return probabilities

    def compute_ranks(
        self,
        graph: KnowledgeGraph,
        known: np.ndarray | None = None,
        candidates: np.ndarray | None = None,
    ) -> Ranks:
        """Return the filtered ranks of all the graph's rows."""
        check_is_fitted(self)
        if not len(graph):
            raise ValueError("There is no true triple to rank.")
        return compute_filtered_ranks(
            self.ranking_scorer,
            self.graph_.find(graph),
            self.graph_.filter_index,
            known,
            candidates,
        )

    def _apply_to_rows(
        self, X: Any, method: Callable[[Self, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Apply a method over indices, with the entities that ``X`` introduces added."""
        check_is_fitted(self)
        graph = as_graph(X, keep_rows=True)
        triples = self.graph_.find(graph)
        if triples.min(initial=0) >= 0:
            return method(self, triples)
        is_new = find_described_entities(self.graph_, graph)
        has_new = is_new[graph.codes[:, 0]] | is_new[graph.codes[:, 2]]
        values = np.empty(len(graph))
        values[~has_new] = method(self, self.graph_.resolve(graph[~has_new]))
        if has_new.any():
            if not self.reads_descriptions:
                ends = graph.codes[:, [0, 2]]
                label = graph.entities.index[ends[is_new[ends]][0]]
                raise ValueError(
                    f"Unknown entity {label!r}: the model was fitted without text or features, so "
                    "a description cannot stand in for its facts. Fit on descriptions, or give "
                    "the entity facts with update."
                )
            model = self.apply_delta(compute_entity_delta(self.graph_, graph, is_new))
            values[has_new] = method(model, model.graph_.resolve(graph[has_new]))
        return values

    def decision_function(self, X: Any) -> np.ndarray:
        """Return each triple's finite score, also for known facts. Higher is likelier.

        Returns
        -------
        ndarray of shape (n_triples,)
        """
        return self._apply_to_rows(X, GraphPredictor.compute_log_odds)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each triple's chance of being false, and of being a fact.

        A known fact has 1. A row labelled false, or one that breaks the declared schema, has 0. Any
        other triple has the chance that it is one of the graph's missing facts.
        A ``KnowledgeGraph`` may describe entities that the
        model has not seen, which are then judged by their text.

        Returns
        -------
        ndarray of shape (n_triples, 2)
        """
        probabilities = self._apply_to_rows(X, GraphPredictor.compute_probabilities)
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: Any) -> np.ndarray:
        """Return whether each triple's probability reaches ``threshold_``."""
        probabilities = self.predict_proba(X)[:, 1]
        return (probabilities >= self.threshold_) & (probabilities > 0)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the filtered mean reciprocal rank of the true triples, heads and tails."""
        graph = as_graph(X)
        truth = graph.is_fact(y)
        if sample_weight is not None:
            sample_weight = check_sample_weight(sample_weight, len(graph))[truth]
        return self.compute_ranks(graph[truth]).mrr(sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.input_tags.string = True
        return tags


def check_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return one finite, non-negative weight per row."""
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape} for {n_rows} triples.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must hold finite numbers of at least 0.")
    return weights
