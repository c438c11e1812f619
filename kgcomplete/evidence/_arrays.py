"""Operations on flat arrays of runs, and the compilation of loops over arrays."""

import numpy as np
from scipy import sparse

from ..graph import compile_kernel, expand_runs

type Arrays = tuple[np.ndarray, ...]


def sample_runs(lengths: np.ndarray, cap: int | np.ndarray) -> Arrays:
    """Take up to ``cap`` evenly spaced items of each run: their run, offset and sampling weight."""
    sample_sizes = np.minimum(lengths, cap)
    runs, offsets = expand_runs(0, sample_sizes)
    weights = (lengths / np.maximum(sample_sizes, 1))[runs]
    return runs, (offsets * weights).astype(np.int64), weights


def rank_within_runs(sorted_labels: np.ndarray) -> np.ndarray:
    """Number the items that have the same non-negative label from zero."""
    return expand_runs(0, np.bincount(sorted_labels))[1]


def find_keys(sorted_keys: np.ndarray, keys: np.ndarray) -> Arrays:
    """Return the indices of the ``keys`` that are in ``sorted_keys``, and their indices there."""
    indices = np.searchsorted(sorted_keys, keys)
    inside = np.flatnonzero(indices < len(sorted_keys))
    found = inside[sorted_keys[indices[inside]] == keys[inside]]
    return found, indices[found]


def count_in_reference(labels: np.ndarray, is_reference: np.ndarray) -> np.ndarray:
    """Return for each item the number of reference items with its label, itself included."""
    return np.bincount(labels, is_reference).astype(np.int64)[labels] + ~is_reference


def get_arrays(table: sparse.csr_array) -> Arrays:
    """Return the arrays of a sparse table for a kernel."""
    return table.indptr, table.indices, table.data


def get_values(table: Arrays, keys: np.ndarray) -> np.ndarray:
    """Return the value of each key in a ``table`` of sorted keys and values, or else zero."""
    sorted_keys, values = table
    found, indices = find_keys(sorted_keys, keys)
    result = np.zeros(len(keys), values.dtype)
    result[found] = values[indices]
    return result


def summarise_runs(sorted_runs: np.ndarray, values: np.ndarray, n_runs: int) -> np.ndarray:
    """Return the minimum, mean and maximum of each run's values, and zeros for an empty run."""
    starts = np.flatnonzero(np.diff(sorted_runs, prepend=-1))
    summaries = np.zeros((n_runs, 3))
    for column, operation in enumerate([np.minimum, np.add, np.maximum]):
        summaries[sorted_runs[starts], column] = operation.reduceat(values, starts)
    summaries[:, 1] /= np.bincount(sorted_runs, minlength=n_runs).clip(1)
    return summaries


def keep_largest(table: sparse.csr_array, k: int) -> sparse.csr_array:
    """Return a table with only the ``k`` largest entries of each row; the first ones in a tie."""
    rows, columns = table.tocoo().coords
    kept = np.flatnonzero(table.data >= _find_thresholds(table.indptr, table.data, k)[rows])
    order = np.lexsort((columns[kept], -table.data[kept], rows[kept]))
    kept = kept[order[rank_within_runs(rows[kept]) < k]]
    return sparse.csr_array((table.data[kept], (rows[kept], columns[kept])), table.shape)


@compile_kernel
def _find_thresholds(starts: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    thresholds = np.full(len(starts) - 1, -np.inf)
    for row in np.flatnonzero(starts[1:] - starts[:-1] > k):
        thresholds[row] = np.partition(values[starts[row] : starts[row + 1]], -k)[-k]
    return thresholds
