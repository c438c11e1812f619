"""How many facts each relation is missing.

Missing facts score as held-out ones do. So if few absent triples score as high as a relation's best
held-out facts, few facts are missing: this is the best-bin bound of positive-unlabelled learning.
"""

from dataclasses import replace

import numpy as np

from ._curve import Calibration
from ._sampling import Sample

PRIOR_MISSING_RATIO = 0.1  # missing facts per known one, where the scores set no bound
_PRIOR_EXCEPTION_RATIO = 0.2  # false triples that look like facts, per assumed missing fact
_MIN_FRACTION = 0.1  # some missing facts are unlike every held-out one, and escape the bound
_BIN_QUANTILES = (0.25, 0.5, 0.75)
_Z_95 = 1.645


def estimate_missing(calibration: Calibration, sample: Sample) -> Calibration:
    """Lower the assumed number of missing facts, where a relation's scores bound it."""
    prior = calibration.n_missing / calibration.n_held_out  # all counts are per held-out fact
    shifts, ceilings = calibration.missing_shifts.copy(), calibration.ceilings.copy()
    for relation in np.unique(sample.relations[sample.truth]):
        own = sample.select(sample.relations == relation)
        thresholds = np.quantile(own.scores[own.truth], _BIN_QUANTILES, method="lower")
        bound = min(_bound_ratio(own.select(own.scores >= threshold)) for threshold in thresholds)
        # The fewer the absent triples of a bin are, the likelier they are exceptions and not gaps.
        precision = max(bound / (bound + _PRIOR_EXCEPTION_RATIO * prior), _MIN_FRACTION)
        estimate = np.clip(bound * precision, _MIN_FRACTION * prior, prior)
        shifts[relation] = np.log(estimate / prior)
        # No score makes a triple likelier than the bin's precision.
        limit = calibration.invert_probabilities(precision) - shifts[relation]
        ceilings[relation] = min(ceilings[relation], limit)
    return replace(calibration, missing_shifts=shifts, ceilings=ceilings)


def _bound_ratio(sample: Sample) -> float:
    """Return an upper confidence bound of a bin's absent triples per held-out fact."""
    # A triple is met from both its ends, and with its mirror, so only pairs are independent.
    n_held_out, n_absent = (
        len(np.unique(sample.pairs[rows])) for rows in (sample.truth, ~sample.truth)
    )
    ratio = (
        sample.weights[~sample.truth].sum() / sample.weights[sample.truth].sum() + 1 / n_held_out
    )
    return float(ratio * np.exp(_Z_95 * np.sqrt(1 / n_held_out + 1 / (n_absent + 1))))
