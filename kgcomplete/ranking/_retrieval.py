"""The best new answers of queries, from an index that also returns their known ones."""

from collections.abc import Callable

import numpy as np

from ..graph import FactUnion
from ._search import Retrieval

_MAX_DENSE_ENTITIES = 50_000
_MIN_RESULTS, _MAX_RESULTS = 8, 1024
_RESULTS_PER_BLOCK = 2**17


def is_large_graph(n_entities: int) -> bool:
    """Return whether a whole-graph search avoids computing the logits of all entities."""
    return n_entities > _MAX_DENSE_ENTITIES


def retrieve_filtered(
    search_index: Callable[[np.ndarray, int], Retrieval],
    retrieve_exactly: Callable[[np.ndarray, int, FactUnion], Retrieval],
    queries: np.ndarray,
    k: int,
    filter_index: FactUnion,
) -> Retrieval:
    """Return each query's best ``k`` results of ``search_index`` outside ``filter_index``.

    A hub's known answers would fill the results, so its queries go to ``retrieve_exactly``.
    """
    k = min(k, filter_index.n_entities)
    answers, logits = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), "f4")
    requested = k + filter_index.counts(queries) + 1  # the anchor itself is often among them
    sizes = 2 ** np.ceil(np.log2(requested.clip(_MIN_RESULTS, 2 * _MAX_RESULTS))).astype(int)
    for size in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == size)
        if size > _MAX_RESULTS:
            answers[members], logits[members] = retrieve_exactly(queries[members], k, filter_index)
            continue
        for rows in np.array_split(members, len(members) * size // _RESULTS_PER_BLOCK + 1):
            found, values = search_index(queries[rows], size)
            triples = np.column_stack([queries[rows].repeat(size, axis=0), found.ravel()])
            values[filter_index.contains(triples).reshape(found.shape)] = -np.inf
            best = np.argpartition(values, -k, axis=1)[:, -k:]
            logits[rows] = np.take_along_axis(values, best, axis=1)
            answers[rows] = np.take_along_axis(found, best, axis=1)
    return Retrieval(np.where(logits > -np.inf, answers, -1), logits)
