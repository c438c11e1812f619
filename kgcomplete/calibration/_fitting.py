"""Fitting a calibration to held-out facts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy import optimize, special
from sklearn.metrics import confusion_matrix_at_thresholds
from torch import Tensor
from torch.nn import functional

from ..ranking import Scorer
from ..training import ValidationSplit
from ._curve import Calibration, compute_spline_basis
from ._missing import PRIOR_MISSING_RATIO, estimate_missing
from ._sampling import Sample, draw_sample

_MIN_HELD_OUT = 10
_MIN_SLOPE = 0.02  # keeps the order of scores
_KNOT_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.985])
_MIN_FACTS_PER_PIECE = 40
# All facts of an entity without facts are missing, so by probability alone a batch of new entities
# would push the others' answers down every list. Such an answer needs about four times the odds.
_COLD_START_MARGIN = float(np.log(4))

type Parameters = dict[str, Tensor]


def fit_calibration(
    folds: list[tuple[Scorer, ValidationSplit]],
    missing_ratio: float | str,
    random: np.random.RandomState,
) -> tuple[Calibration, float]:
    """Return a calibration, and the probability that best tells true rows from the others.

    Each scorer must score its split's held-out facts without having been fitted on them.
    """
    sample, split = draw_sample(folds, random), folds[0][1]
    graph, is_labelled = split.graph, split.is_labelled
    n_known = len(graph.select_targets(graph.train_triples)) + len(
        graph.select_targets(graph.validation_triples)
    )
    n_missing = n_known * (PRIOR_MISSING_RATIO if isinstance(missing_ratio, str) else missing_ratio)
    n_warm, n_cold = np.mean(
        [(len(own.warm_triples), len(own.cold_start_triples)) for _, own in folds], axis=0
    )
    # Facts are missing among all entities, but were held out only among those that stayed.
    n_held_out = float(n_warm * n_known / max(n_known - n_cold, 1))
    warm = sample.select(~sample.is_cold_start)
    if min(sample.truth.sum(), (~sample.truth).sum()) < _MIN_HELD_OUT:
        calibration = _normalise_scores(warm, len(graph.relations), n_missing)
        highest = calibration.slopes[0] * warm.scores.max(initial=-1e3) + calibration.intercept
        return calibration, float(calibration.compute_probabilities(highest - np.log(2)))

    calibration = _fit_curve(sample, len(graph.relations), has_ceilings=not is_labelled)
    if not is_labelled:
        calibration = replace(calibration, n_held_out=max(n_held_out, 1), n_missing=n_missing)
        if missing_ratio == "auto":
            calibration = estimate_missing(calibration, warm)
    rows = warm if warm.truth.any() else sample
    scores = np.where(
        rows.is_cold_start,
        calibration.cold_start_slope * rows.scores + calibration.cold_start_intercept,
        rows.scores,
    )
    log_odds = calibration.compute_log_odds(scores, rows.relations, rows.is_cold_start)
    return replace(calibration, cold_start_margin=_COLD_START_MARGIN), float(
        calibration.compute_probabilities(_choose_threshold(log_odds, rows, is_labelled))
    )


def _normalise_scores(sample: Sample, n_relations: int, n_missing: float) -> Calibration:
    """With nothing held out, divide the missing facts in proportion to the scores' exponentials.

    Nothing confirms the scores, so no triple is more likely than not.
    """
    total = special.logsumexp(sample.scores, b=sample.weights) if len(sample.scores) else 0.0
    zeros = np.zeros(n_relations)
    return Calibration(
        zeros,
        np.zeros(1),
        np.ones(2),
        -float(total),
        1,
        zeros - np.log(2 * n_missing),
        zeros,
        n_missing,
    )


def _fit_curve(sample: Sample, n_relations: int, has_ceilings: bool) -> Calibration:
    """Fit the shifts of the scores under one slope, and then the curve over the shifted scores."""
    centre, deviation = (
        float(np.median(sample.scores[sample.truth])),
        float(sample.scores.std()) + 1e-6,
    )
    standard = torch.from_numpy((sample.scores.astype(float) - centre) / deviation)
    relations, is_cold = torch.from_numpy(sample.relations), torch.from_numpy(sample.is_cold_start)

    def compute_linear(p: Parameters) -> tuple[Tensor, Tensor]:
        scaled = standard * torch.where(is_cold, p["cold_log_slope"].exp(), 1)
        log_odds = p["slopes"] * scaled + p["offsets"][relations] + p["cold_offset"] * is_cold
        penalty = (
            p["offsets"].square().sum() + 2 * p["cold_log_slope"] ** 2 + p["cold_offset"] ** 2 / 8
        )
        return log_odds + p["intercept"], penalty

    sizes = {
        "slopes": 1,
        "intercept": 1,
        "offsets": n_relations,
        "cold_log_slope": 1,
        "cold_offset": 1,
    }
    linear = _minimize_log_loss(compute_linear, sample, sizes)
    # A score that says little has a flat slope, which must not inflate the offsets.
    unit = deviation / max(linear["slopes"][0], 0.5)
    offsets, cold_slope = unit * linear["offsets"], float(np.exp(linear["cold_log_slope"][0]))
    cold_intercept = float(centre * (1 - cold_slope) + unit * linear["cold_offset"][0])
    shifted = np.where(
        sample.is_cold_start, cold_slope * sample.scores + cold_intercept, sample.scores
    )
    shifted = shifted + offsets[sample.relations]
    counts = np.minimum(_KNOT_QUANTILES, 1 - _KNOT_QUANTILES) * sample.truth.sum()
    quantiles = _KNOT_QUANTILES[(counts >= _MIN_FACTS_PER_PIECE) | (_KNOT_QUANTILES == 0.5)]
    knots = np.unique(np.quantile(shifted[sample.truth], quantiles))
    basis = torch.from_numpy(np.column_stack(compute_spline_basis(shifted, knots)) / deviation)

    def compute_spline(p: Parameters) -> tuple[Tensor, Tensor]:
        log_odds, penalty = (
            basis @ p["slopes"] + p["intercept"],
            0.15 * p["slopes"].diff().square().sum(),
        )
        if not has_ceilings:
            return log_odds, penalty
        ceilings = torch.where(
            is_cold, p["cold_ceiling"], (p["ceiling"] + p["ceilings"])[relations]
        )
        penalty = (
            penalty
            + p["ceilings"].square().sum()
            + (p["ceiling"] ** 2 + p["cold_ceiling"] ** 2) / 4
        )
        return -torch.logaddexp(-log_odds, -ceilings), penalty

    sizes = {
        "slopes": len(knots) + 1,
        "intercept": 1,
        "ceiling": 1,
        "ceilings": n_relations,
        "cold_ceiling": 1,
    }
    spline = _minimize_log_loss(compute_spline, sample, sizes)
    return Calibration(
        offsets,
        knots,
        spline["slopes"] / deviation,
        float(spline["intercept"][0]),
        n_held_out=0,
        ceilings=spline["ceiling"] + spline["ceilings"] + (0 if has_ceilings else np.inf),
        missing_shifts=np.zeros(n_relations),
        cold_start_slope=cold_slope,
        cold_start_intercept=cold_intercept,
        cold_start_ceiling=float(spline["cold_ceiling"][0]) if has_ceilings else None,
    )


@torch.enable_grad()
def _minimize_log_loss(
    compute: Callable[[Parameters], tuple[Tensor, Tensor]], sample: Sample, sizes: dict[str, int]
) -> dict[str, np.ndarray]:
    """Return the parameters that minimise the loss of ``compute``'s log-odds plus its penalty."""
    truth, weights = (
        torch.from_numpy(column.astype(float)) for column in (sample.truth, sample.weights)
    )

    def split_values(values: Tensor) -> Parameters:
        return dict(zip(sizes, values.split(list(sizes.values())), strict=True))

    def compute_loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = split_values(flat := torch.tensor(values, requires_grad=True))
        log_odds, penalty = compute(parameters)
        loss = functional.binary_cross_entropy_with_logits(
            log_odds, truth, weights, reduction="sum"
        )
        # This keeps separable classes from getting infinite slopes.
        loss = loss + penalty.sum() + 0.005 * parameters["slopes"].square().sum()
        return loss.item(), torch.autograd.grad(loss, flat)[0].numpy()

    is_slope = np.repeat([name == "slopes" for name in sizes], list(sizes.values()))
    bounds = optimize.Bounds(np.where(is_slope, _MIN_SLOPE, -np.inf), np.inf)
    fitted = optimize.minimize(
        compute_loss,
        is_slope * 1.0,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": 200, "ftol": 1e-7},
    )
    return {name: values.numpy() for name, values in split_values(torch.tensor(fitted.x)).items()}


def _choose_threshold(log_odds: np.ndarray, sample: Sample, by_accuracy: bool) -> np.ndarray:
    """Return the threshold with the best accuracy, or the best F1 where true rows are rare."""
    _, false_positives, false_negatives, true_positives, thresholds = (
        confusion_matrix_at_thresholds(sample.truth, log_odds, sample_weight=sample.weights)
    )
    errors = false_positives + false_negatives
    best = np.argmin(errors if by_accuracy else errors / (2 * true_positives + errors))
    return thresholds[best : best + 2].mean()
