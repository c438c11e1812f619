"""Approximate maximum inner product search."""

import math

import numpy as np
lazy import faiss

_N_PROBED_CELLS = 32
_TRAINING_ROWS_PER_CELL = 64
_REFINED_PER_RESULT = 4  # the 4-bit codes only preselect
_ROWS_PER_BLOCK = 2**16


class VectorIndex:
    """Finds the rows with the highest ``query @ vectors.T + biases``, in an inverted file."""

    def __init__(self, vectors: np.ndarray, biases: np.ndarray) -> None:
        n_cells = math.isqrt(len(vectors))
        rows = np.random.default_rng(0).permutation(len(vectors))
        rows = rows[: _TRAINING_ROWS_PER_CELL * n_cells]
        sample = _append_column(vectors[rows], biases[rows])
        # Centring changes no query's order, and keeps a common component out of the clustering.
        self._mean, width = sample.mean(axis=0), sample.shape[1]
        self._index = faiss.index_factory(
            width, f"IVF{n_cells},PQ{width // 2}x4fs,Refine(SQfp16)", faiss.METRIC_INNER_PRODUCT
        )
        self._index.k_factor = _REFINED_PER_RESULT  # type: ignore[attr-defined]
        inverted_file = faiss.extract_index_ivf(self._index)
        inverted_file.nprobe = min(_N_PROBED_CELLS, n_cells)
        inverted_file.cp.min_points_per_centroid = 1  # or faiss warns on stderr
        self._index.train(sample - self._mean)
        for start in range(0, len(vectors), _ROWS_PER_BLOCK):
            block = slice(start, start + _ROWS_PER_BLOCK)
            self._index.add(_append_column(vectors[block], biases[block]) - self._mean)

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's best ``k`` rows and their values, padded with -1 and -inf."""
        queries = _append_column(queries, 1)
        values, rows = self._index.search(queries, k)
        return rows, np.where(rows >= 0, values + (queries @ self._mean)[:, None], -np.inf)


def _append_column(vectors: np.ndarray, column: np.ndarray | float) -> np.ndarray:
    """Return the vectors with one more column, and zeros up to a width that the codes divide."""
    width = vectors.shape[1]
    extended = np.zeros((len(vectors), width // 4 * 4 + 4), np.float32)
    extended[:, :width], extended[:, width] = vectors, column
    return extended
