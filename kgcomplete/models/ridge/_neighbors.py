"""The entities that each entity is regressed on."""

from itertools import pairwise

import numpy as np
import torch
from scipy import sparse

from ...evidence import EvidenceConstants, find_nearest, keep_largest
from ...ranking import get_block_size, top_k
from ._inputs import Design

_N_NEAREST_VECTORS = 32
# The approximate search serves all entities at once, so it does not repay a few of them.
_MAX_EXACT_PAIRS, _MAX_EXACT_ENTITIES = 2**31, 2**13
_POSTINGS_PER_NEIGHBOR = 64
# Each sparse product clears a workspace as long as the graph, so the blocks grow with it.
_MIN_ENTITIES_PER_BLOCK, _MAX_BLOCKS = 256, 256
# A hub is no neighbour of a small entity, whose regression it would make slow.
_MAX_LENGTH_RATIO, _MIN_HUB_LENGTH = 16, 512

type Arrays = tuple[np.ndarray, ...]


def find_neighbors(design: Design, entities: np.ndarray, k: int) -> np.ndarray:
    """Return for each entity up to ``k`` others with facts and similar rows, padded with -1."""
    matrix, lengths = design.matrix, np.diff(design.matrix.indptr)
    is_target = design.word_starts > matrix.indptr[:-1]
    if (n_targets := int(is_target.sum())) <= k:
        targets = np.flatnonzero(is_target)
        others = np.where(targets == entities[:, None], -1, targets)
        return np.pad(-np.sort(-others), ((0, 0), (0, k - n_targets)), constant_values=-1)
    norms = np.sqrt(matrix.power(2).sum(axis=1) + np.square(design.vectors).sum(axis=1))
    scales = (is_target / np.maximum(norms, 1e-9)).astype(np.float32)
    postings = sparse.diags_array(scales) @ matrix
    postings.data *= np.isin(postings.indices, matrix[entities].indices, kind="table")
    postings.eliminate_zeros()
    postings = keep_largest(postings.T.tocsr(), _POSTINGS_PER_NEIGHBOR * k // 4)
    counts = np.diff(postings.indptr)
    nearest, products = _find_nearest_vectors(design.vectors, entities, is_target)
    products = products.clip(0) * scales[nearest] * (nearest >= 0)
    neighbors = np.full((len(entities), k), -1, np.int32)
    block_size = max(_MIN_ENTITIES_PER_BLOCK, len(lengths) // _MAX_BLOCKS)
    for start in range(0, len(entities), block_size):
        rows = slice(start, start + block_size)
        block, width = entities[rows], nearest.shape[1]
        totals = _keep_rarest(matrix[block], counts, k) @ postings
        totals += sparse.csr_array(
            (
                products[rows].ravel(),
                nearest[rows].ravel().clip(0),
                width * np.arange(len(block) + 1),
            ),
            totals.shape,
        )
        owners = np.repeat(block, np.diff(totals.indptr))
        limits = _MIN_HUB_LENGTH + _MAX_LENGTH_RATIO * lengths[owners]
        totals.data[(totals.indices == owners) | (lengths[totals.indices] > limits)] = 0
        totals.eliminate_zeros()
        for own, (first, stop) in zip(neighbors[rows], pairwise(totals.indptr), strict=True):
            found = totals.indices[first:stop]
            if len(found) > k:
                found = found[np.argpartition(totals.data[first:stop], -k)[-k:]]
            own[: len(found)] = found
    return neighbors


def _keep_rarest(rows: sparse.csr_array, counts: np.ndarray, k: int) -> sparse.csr_array:
    """Drop each row's commonest columns, past a budget of entities that share them."""
    owners, own_counts = rows.tocoo().row, counts[rows.indices]
    order = np.lexsort((own_counts, owners))
    totals = np.append(0, own_counts[order].cumsum())
    budgets = _POSTINGS_PER_NEIGHBOR * k + 8 * np.diff(rows.indptr)
    rows.data[order[totals[:-1] - totals[rows.indptr[owners]] > budgets[owners]]] = 0
    rows.eliminate_zeros()
    return rows


def _find_nearest_vectors(
    vectors: np.ndarray, entities: np.ndarray, is_target: np.ndarray
) -> Arrays:
    targets = np.flatnonzero(is_target)
    k = min(_N_NEAREST_VECTORS, len(targets))
    if not vectors.size:
        return np.empty((len(entities), 0), np.int64), np.empty((len(entities), 0), np.float32)
    if len(entities) > max(_MAX_EXACT_PAIRS // len(targets), _MAX_EXACT_ENTITIES):
        return tuple(
            table[entities] for table in find_nearest(vectors, k, is_target, EvidenceConstants())
        )
    table = torch.from_numpy(vectors[targets])
    blocks = torch.from_numpy(vectors[entities]).split(get_block_size(len(targets)))
    products, indices = map(torch.cat, zip(*(top_k(b @ table.T, k) for b in blocks), strict=True))
    return targets[indices.numpy()], products.numpy()
