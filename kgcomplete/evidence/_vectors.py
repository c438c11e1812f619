"""Prepare tables of entity vectors, and find each entity's nearest neighbours."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from ..graph import compile_kernel
from ._arrays import Arrays
from ._constants import EvidenceConstants

BLOCK_VALUES = 2**21


def normalise_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to length one. Rows of zeros stay zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-6)[:, None]


def _narrow_rows(table: np.ndarray, constants: EvidenceConstants) -> np.ndarray:
    if table.shape[1] <= constants.max_pca_width:  # Finding the axes takes time cubic in the width.
        return table
    shape = (table.shape[1], constants.max_pca_width)
    return table @ np.random.default_rng(0).standard_normal(shape, np.float32)


def find_principal_axes(
    table: np.ndarray, is_reference: np.ndarray, constants: EvidenceConstants
) -> Arrays:
    """Return the mean of a table's reference rows, and their main principal axes, largest first."""
    if not len(rows := np.flatnonzero(is_reference)):
        width = min(table.shape[1], constants.max_pca_width)
        return np.zeros(width), np.zeros((width, 1))
    width = constants.max_vector_values // len(rows) // 16 * 16
    width = min(max(width, constants.min_vector_width), constants.max_vector_width)
    sample = table[rows[:: len(rows) // constants.max_pca_rows + 1]]
    sample = _narrow_rows(sample, constants).astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    return mean, np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :width] / (sample.std() or 1)


def compute_unit_vectors(
    table: np.ndarray, mean: np.ndarray, axes: np.ndarray, constants: EvidenceConstants
) -> np.ndarray:
    """Return a table on the result of ``find_principal_axes``, with rows of length one."""
    table = _narrow_rows(table, constants)
    units = np.empty((len(table), axes.shape[1]), np.float32)
    for start in range(0, len(table), 4096):
        units[start : start + 4096] = normalise_rows((table[start : start + 4096] - mean) @ axes)
    return units


@partial(compile_kernel, fastmath=True)
def compute_cosines(units: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the cosine of each pair of rows."""
    cosines = np.empty(len(left), np.float32)
    for i in range(len(left)):
        a, b, dot = left[i], right[i], np.float32(0)
        for axis in range(units.shape[1]):
            dot += units[a, axis] * units[b, axis]
        cosines[i] = dot
    return cosines


def find_nearest(
    units: np.ndarray,
    k: int,
    is_target: np.ndarray,
    constants: EvidenceConstants,
    skip_targets: bool = False,
) -> Arrays:
    """Return each row's ``k`` nearest other targets with a positive cosine, and those cosines.

    The neighbours are padded with -1. With ``skip_targets``, the targets' own rows are padding.
    """
    nearest = np.full((len(units), k), -1), np.zeros((len(units), k), np.float32)
    for targets, others in _generate_leaves(units, is_target, constants) if is_target.any() else ():
        vectors = units[targets]
        n_rows = max(BLOCK_VALUES // len(targets), 256)
        for start in range(0, 0 if skip_targets else len(targets), n_rows):
            block = vectors[start : start + n_rows] @ vectors[start:].T
            _insert_block(block, targets[start:], nearest)
        for start in range(0, len(others), n_rows):
            rows = others[start : start + n_rows]
            _insert_rows(units[rows] @ vectors.T, rows, targets, nearest)
    return nearest


def weight_neighbours(nearest: Arrays, temperature: float) -> sparse.csr_array:
    """Return a square table of the neighbours' softmax weights, scaled to 1 for the nearest."""
    neighbours, similarities = nearest
    rows, ranks = np.nonzero(neighbours >= 0)
    weights = np.exp((similarities - similarities[:, :1])[rows, ranks] / temperature)
    indices = (rows.astype(np.int32), neighbours[rows, ranks].astype(np.int32))
    return sparse.csr_array((weights, indices), (len(neighbours), len(neighbours)))


def _generate_leaves(
    units: np.ndarray, is_target: np.ndarray, constants: EvidenceConstants
) -> Iterator[Arrays]:
    """Yield targets and other rows: all at once, or for linear time by leaves of random trees."""
    root = np.flatnonzero(is_target), np.flatnonzero(~is_target)
    if len(root[0]) <= constants.max_exact_search_rows:
        yield root
        return
    rng = np.random.default_rng(0)
    nodes = [root] * constants.n_search_trees
    while nodes:
        targets, others = nodes.pop()
        if len(targets) <= constants.max_leaf_size:
            yield targets, others
            continue
        # The main axis of a small sample separates few near neighbours, and differs between trees.
        sample = units[rng.choice(targets, 64)]
        sample -= sample.mean(axis=0)
        axis = np.linalg.eigh(sample @ sample.T)[1][:, -1] @ sample
        low, high = np.array_split(targets[np.argsort(units[targets] @ axis, kind="stable")], 2)
        is_high = units[others] @ axis > units[[low[-1], high[0]]].mean(axis=0) @ axis
        nodes += [(low, others[~is_high]), (high, others[is_high])]


@compile_kernel
def insert_neighbour(row: int, other: int, cosine: float, nearest: Arrays) -> float:
    """Insert ``other`` into a row's sorted neighbours, and return the row's lowest cosine."""
    neighbours, cosines = nearest[0][row], nearest[1][row]
    if other not in neighbours:
        index = len(neighbours) - 1
        while index and cosines[index - 1] < cosine:
            neighbours[index], cosines[index] = neighbours[index - 1], cosines[index - 1]
            index -= 1
        neighbours[index], cosines[index] = other, cosine
    return cosines[-1]


@compile_kernel
def _insert_block(block: np.ndarray, members: np.ndarray, nearest: Arrays) -> None:
    """Insert each pair above the block's diagonal among the neighbours of both its members."""
    thresholds = nearest[1][:, -1][members]
    for i in range(len(block)):
        for j in range(np.uint64(i + 1), np.uint64(block.shape[1])):
            cosine = block[i, j]
            if cosine > thresholds[i]:
                thresholds[i] = insert_neighbour(members[i], members[j], cosine, nearest)
            if cosine > thresholds[j]:
                thresholds[j] = insert_neighbour(members[j], members[i], cosine, nearest)


@compile_kernel
def _insert_rows(block: np.ndarray, rows: np.ndarray, targets: np.ndarray, nearest: Arrays) -> None:
    for i, row in enumerate(rows):
        threshold = nearest[1][row, -1]
        for j, target in enumerate(targets):
            if block[i, j] > threshold:
                threshold = insert_neighbour(row, target, block[i, j], nearest)
