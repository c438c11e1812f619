"""Confidence intervals of mean reciprocal ranks."""

import numpy as np

_Z_95 = 1.959964


def compute_interval(values: np.ndarray, low: float = 0, high: float = 1) -> tuple[float, float]:
    """Return a 95% interval of the mean of independent values between ``low`` and ``high``.

    As in Agresti and Coull's interval, two pseudo-observations at each end keep it wide where the
    values are few or all alike.
    """
    padded = np.append(values, [low, low, high, high])
    margin, mean = _Z_95 * padded.std() / np.sqrt(len(padded)), float(np.mean(values))
    return (
        max(low, min(mean, float(padded.mean() - margin))),
        min(high, max(mean, float(padded.mean() + margin))),
    )
