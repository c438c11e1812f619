"""The fit of a correction to all stored decisions."""

from dataclasses import replace

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse.linalg import aslinearoperator

from ..graph import FactIndex, add_inverse_triples, unique_rows
from ._correction import Correction
from ._log import DecisionLog, Status

# The prior standard deviation of each kind of effect, in logits.
_GLOBAL_SCALE, _SLOPE_SCALE, _ENTITY_SCALE = 0.5, 0.3, 0.45
_RELATION_SCALE, _QUERY_SCALE, _SIMILARITY_SCALE = 1.0, 0.7, 0.7
_MIN_SLOPE = -0.9  # above -1, a higher score stays a higher probability
_TAPER_QUANTILE, _TAPER_EXPONENT = 0.1, 1.0
_MAX_LOGIT = 15
_MIN_SUGGESTION_PROBABILITY = 0.02
_IMPROBABLE_ACCEPTANCE_WEIGHT = 10
_PRIOR_FALSE_ROWS, _MAX_ACCEPTED_FRACTION = 5, 0.1


def find_reviewed(probabilities: np.ndarray, is_accepted: np.ndarray) -> np.ndarray:
    """Return which of one update's labelled rows can be taken for reviewed suggestions.

    Many improbable rows, above all true ones, show that the rows were chosen for their labels.
    Their acceptance rate then says nothing of the suggestions', so none of them counts.
    """
    is_probable = probabilities >= _MIN_SUGGESTION_PROBABILITY
    weights = np.where(is_accepted, _IMPROBABLE_ACCEPTANCE_WEIGHT, 1)
    return is_probable & (weights[~is_probable].sum() <= is_probable.sum())


def fit_correction(log: DecisionLog, facts: FactIndex) -> Correction | None:
    """Return the correction that the decisions support, or None if none of them teaches."""
    scored, others = log[log.is_reviewed], log[~log.is_reviewed]
    false_rows = others.triples[~others.is_accepted & (others.original_statuses == Status.OPEN)]
    if not len(false_rows) and not len(scored):
        return None
    relations = np.unique(add_inverse_triples(np.concatenate([false_rows, scored.triples]))[:, 1])
    rows = np.zeros(facts.n_directed_relations + 1, np.int64)
    rows[relations] = 1 + np.arange(len(relations))
    correction = Correction(rows, np.zeros((len(relations) + 1, facts.n_entities + 1), np.float32))
    if len(false_rows):
        _add_false_row_effects(correction, false_rows, facts)
    return _add_decision_effects(correction, scored, facts) if len(scored) else correction


def _add_false_row_effects(correction: Correction, triples: np.ndarray, facts: FactIndex) -> None:
    """Lower the relations and queries that have more than their share of these false rows.

    Any rows that were accepted with them are among the facts, so no acceptance rate is known.
    """

    def compute_effects(
        n_false: np.ndarray, n_facts: np.ndarray, rate: np.ndarray | float
    ) -> np.ndarray:
        prior = _PRIOR_FALSE_ROWS + _MAX_ACCEPTED_FRACTION * n_facts
        return np.log((prior + rate * n_facts) / (prior + n_false)).clip(max=0)

    directed = add_inverse_triples(triples)
    n_false, n_facts = (
        np.bincount(relations, minlength=facts.n_directed_relations)
        for relations in (directed[:, 1], facts.relations)
    )
    relations = np.flatnonzero(n_false)
    effects = compute_effects(n_false, n_facts, n_false.sum() / n_facts.sum())
    correction.effects[correction.rows[relations]] += effects[relations, None] / 2  # at each end
    queries, copies = unique_rows(directed[:, :2])
    rates = (n_false / np.maximum(n_facts, 1))[queries[:, 1]]
    effects = compute_effects(np.bincount(copies), facts.spans(queries)[1], rates)
    correction.effects[correction.rows[queries[:, 1]], queries[:, 0]] += effects


def _add_decision_effects(correction: Correction, log: DecisionLog, facts: FactIndex) -> Correction:
    """Fit a logistic regression with normal priors, whose offsets are the earlier logits."""
    logits = special.logit(log.base_probabilities).clip(-_MAX_LOGIT, _MAX_LOGIT)
    center, lowest = float(logits.mean()), float(np.quantile(logits, _TAPER_QUANTILE))

    # A query has its anchor's features twice: for all relations (row 0), and for its own.
    shared, specific = _build_entity_features(facts)
    queries, copies = unique_rows(add_inverse_triples(log.triples)[:, :2])
    anchors, width = queries[:, 0], specific.shape[1]
    entries = sparse.hstack([shared[anchors], specific[anchors]], format="coo")
    table_rows = np.where(entries.col < width, 0, correction.rows[queries[entries.row, 1]])
    keys, columns = unique_rows(np.column_stack([table_rows, entries.col % width]))
    features = sparse.csr_array((entries.data, (entries.row, columns)))
    ends = sparse.csr_array((np.ones(len(copies)), (np.tile(np.arange(len(log)), 2), copies)))
    design = aslinearoperator(ends) @ aslinearoperator(features)
    slope_feature = _SLOPE_SCALE * (np.maximum(logits, lowest) - center)
    offsets = logits + correction.sum_effects(log.triples)

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = offsets + parameters[0] * slope_feature + design.matvec(parameters[1:])
        losses = np.logaddexp(0, outputs) - log.is_accepted * outputs
        residuals = special.expit(outputs) - log.is_accepted
        gradient = np.append(residuals @ slope_feature, design.rmatvec(residuals))
        return losses.sum() + parameters @ parameters / 2, gradient + parameters

    start = np.zeros(1 + len(keys))
    parameters = optimize.minimize(compute_loss, start, jac=True, method="L-BFGS-B", tol=1e-10).x
    coefficients = sparse.csr_array(
        (parameters[1:], tuple(keys.T)), (len(correction.effects), width)
    )
    correction.effects[:] += shared @ coefficients[0].toarray()
    for row in range(1, len(correction.effects)):
        correction.effects[row] += specific @ coefficients[row].toarray()
    return replace(
        correction,
        slope=max(float(_SLOPE_SCALE * parameters[0]), _MIN_SLOPE),
        center=center,
        lowest_logit=lowest,
        taper_exponent=_TAPER_EXPONENT,
    )


def _build_entity_features(facts: FactIndex) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the features whose weights all relations share, and those that each has of its own.

    They are a constant, the entity's index and its normalised facts, with a last row for new ones.
    """
    height = facts.n_entities + 1
    columns = unique_rows(np.column_stack([facts.relations, facts.answers]))[1]
    shape = height, columns.max() + 1
    neighbours = sparse.csr_array(
        (facts.degrees[facts.anchors] ** -0.5, (facts.anchors, columns)), shape
    )
    constant, identity = sparse.csr_array(np.ones((height, 1))), sparse.eye_array(height)
    # Both ends of a triple have the shared constant.
    shared = [_GLOBAL_SCALE / 2 * constant, _ENTITY_SCALE * identity, sparse.csr_array(shape)]
    specific = [_RELATION_SCALE * constant, _QUERY_SCALE * identity, _SIMILARITY_SCALE * neighbours]
    return sparse.hstack(shared, format="csr"), sparse.hstack(specific, format="csr")
