"""From the scores of facts and of synthetic errors to each fact's chance of being wrong."""

import numpy as np
from scipy import optimize, special

from ...graph import FactIndex, encode_relations

PRIOR_ERROR_RATE, _MAX_PRIOR_ERROR_RATE = 0.02, 0.1
# The prior standard deviations of a relation's log error rate, slope and intercept.
_PRIOR_SCALES = np.array([[0.5], [0.3], [1.0]])


def compute_prior_rates(facts: FactIndex) -> np.ndarray:
    """Return each relation's error rate if every query is as likely to have a wrong answer."""
    n_queries = np.bincount(facts.query_relations, minlength=facts.n_directed_relations)
    directed = encode_relations(np.arange(facts.n_relations), np.array([[False], [True]]))
    n_facts = np.bincount(facts.relations, minlength=len(n_queries))[directed[0]]
    shares = n_queries[directed].max(axis=0).clip(1)
    rates = PRIOR_ERROR_RATE * len(facts) * shares / shares.sum() / n_facts.clip(1)
    return np.minimum(rates, _MAX_PRIOR_ERROR_RATE)


def compute_posteriors(
    scores: np.ndarray, relations: np.ndarray, is_corrupted: np.ndarray, prior_rates: np.ndarray
) -> np.ndarray:
    """Return the chance that each row that is not corrupted is an error all the same.

    Facts are ``rate + exp(intercept - slope * score)`` times as dense as synthetic errors. The
    second term is the true facts, which thin out as the score rises. The first is the errors.
    """
    n_relations = len(prior_rates)
    n_corrupted, n_facts = (
        np.bincount(relations, rows, n_relations) + 1 for rows in (is_corrupted, ~is_corrupted)
    )
    offsets = np.log(n_corrupted / n_facts)[relations]
    means = np.stack([np.log(prior_rates), np.ones(n_relations), np.zeros(n_relations)])

    def compute_log_terms(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first parameter is a slope that all relations share."""
        log_rates, slopes, intercepts = means + _PRIOR_SCALES * parameters[1:].reshape(3, -1)
        true_terms = intercepts[relations] - (parameters[0] + slopes[relations]) * scores
        return log_rates[relations], true_terms

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        errors, others = compute_log_terms(parameters)
        logits = offsets - np.logaddexp(errors, others)
        residuals = is_corrupted - special.expit(logits)
        by_rate = residuals * special.expit(errors - others)
        by_intercept = residuals - by_rate
        by_slope = -scores * by_intercept
        sums = [np.bincount(relations, by, n_relations) for by in (by_rate, by_slope, by_intercept)]
        loss = (np.logaddexp(0, logits) - is_corrupted * logits).sum() + parameters @ parameters / 2
        return loss, np.append(by_slope.sum(), _PRIOR_SCALES * sums) + parameters

    start = np.zeros(1 + means.size)
    parameters = optimize.minimize(compute_loss, start, jac=True, method="L-BFGS-B", tol=1e-7).x
    errors, others = compute_log_terms(parameters)
    return special.expit(errors - others)[~is_corrupted]
