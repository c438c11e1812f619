"""Each entity's row as a ridge regression on its neighbours' rows.

The columns are the samples. Predictions shrink with the row's error, so that with all other
entities as neighbours they come from EASE's inverse (Steck 2019). With few neighbours,
time and memory are linear in the number of entities.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..._progress import progress_bar
from ...evidence import find_keys
from ...graph import compile_kernel
from ._inputs import Design, RidgeSettings
from ._neighbors import Arrays, find_neighbors

_VALUES_PER_BLOCK = 2**19
_MIN_COLD_START_PENALTY = 1e-3
_CONFIDENCE_SCALE = 2  # keeps a typical entity's predictions near probabilities


class Coefficients(NamedTuple):
    """One row per entity. A fact of ``neighbors[e, i]`` adds ``weights[e, i]`` to that of ``e``."""

    neighbors: np.ndarray  # padding has the weight 0
    weights: np.ndarray


class Kernels(NamedTuple):
    """The dot products of some entities' neighbours; the last row and column are the entity's."""

    rows: np.ndarray  # among the requested entities
    members: np.ndarray  # (block, size + 1), padded with -1
    values: Tensor  # (block, size + 1, size + 1)
    penalty_scales: Tensor

    def factorize(self, alpha: float) -> Tensor:
        """Return the Cholesky factors of the neighbours' penalised kernels."""
        kernels = self.values[:, :-1, :-1].clone()
        diagonal = kernels.diagonal(dim1=1, dim2=2)
        # The relative term outweighs float32's rounding, for identical rows under a tiny alpha.
        diagonal += alpha * self.penalty_scales[:, None] + 1e-5 * diagonal
        return torch.linalg.cholesky(kernels)

    def solve(self, factors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the regressions' weights, and their penalised squared errors."""
        products = self.values[:, :-1, -1:]
        weights = torch.cholesky_solve(products, factors)[:, :, 0]
        return weights, self.values[:, -1, -1] - (weights * products[:, :, 0]).sum(dim=1)


def _compute_confidence(errors: Tensor, penalties: Tensor) -> Tensor:
    return _CONFIDENCE_SCALE * penalties / (penalties + errors.clamp(min=0))


def generate_kernels(
    design: Design, settings: RidgeSettings, entities: np.ndarray, neighbors: np.ndarray
) -> Iterator[Kernels]:
    """Yield the entities in blocks with similar numbers of neighbours."""
    matrix, vectors = design.matrix, torch.from_numpy(design.vectors)
    counts = (neighbors >= 0).sum(axis=1)
    order, slots = np.argsort(-counts, kind="stable"), np.full(matrix.shape[1], -1, np.int32)
    while len(order):
        size = max(int(counts[order[0]]), 1)
        rows, order = np.split(order, [max(1, _VALUES_PER_BLOCK // (size + 1) ** 2)])
        members = np.column_stack([neighbors[rows, :size], entities[rows]]).astype(np.int64)
        values = np.zeros((len(rows), size + 1, size + 1), np.float32)
        arrays = matrix.indptr, design.word_starts, matrix.indices, matrix.data
        _add_products(arrays, members, slots, values)
        kernels = torch.from_numpy(values)
        kernels = kernels + kernels.mT
        if vectors.shape[1]:
            own = vectors[members] * torch.from_numpy(members >= 0)[:, :, None]
            kernels.baddbmm_(own, own.mT)
        # An entity without facts is regressed on text alone, whose kernel is smaller.
        has_facts = design.word_starts[entities[rows]] > matrix.indptr[entities[rows]]
        scales = np.where(has_facts, 1, max(settings.text_weight, _MIN_COLD_START_PENALTY))
        yield Kernels(rows, members, kernels, torch.from_numpy(scales).float())


@compile_kernel
def _add_products(rows: Arrays, members: np.ndarray, slots: np.ndarray, out: np.ndarray) -> None:
    """Fill the lower triangles and half the diagonals, by grouping the entries by column."""
    starts, word_starts, columns, values = rows
    for block in range(len(members)):
        own = members[block]
        has_facts, n_entries = word_starts[own[-1]] > starts[own[-1]], 0
        firsts, stops = np.zeros(len(own), np.int64), np.zeros(len(own), np.int64)
        for i in range(len(own)):
            if own[i] >= 0:
                firsts[i] = starts[own[i]] if has_facts else word_starts[own[i]]
                stops[i] = starts[own[i] + 1]
                n_entries += stops[i] - firsts[i]
        group_of, ends = np.empty(n_entries, np.int64), np.zeros(n_entries + 1, np.int64)
        n, n_groups = 0, 0
        for i in range(len(own)):
            for entry in range(firsts[i], stops[i]):
                if slots[columns[entry]] < 0:
                    slots[columns[entry]] = n_groups
                    n_groups += 1
                group_of[n] = slots[columns[entry]]
                ends[group_of[n] + 1] += 1
                n += 1
        group_starts = np.zeros(n_groups + 1, np.int64)
        for group in range(n_groups):
            group_starts[group + 1] = group_starts[group] + ends[group + 1]
            ends[group] = group_starts[group]
        owners, grouped, n = np.empty(n_entries, np.uint32), np.empty(n_entries, np.float32), 0
        for i in range(len(own)):
            row = out[block, i]
            for entry in range(firsts[i], stops[i]):
                group, value = group_of[n], values[entry]
                for j in range(np.uint64(group_starts[group]), np.uint64(ends[group])):
                    row[owners[j]] += value * grouped[j]
                row[i] += value * value / 2
                owners[ends[group]], grouped[ends[group]] = i, value
                ends[group] += 1
                slots[columns[entry]] = -1
                n += 1


def solve_regressions(
    design: Design,
    settings: RidgeSettings,
    entities: np.ndarray,
    neighbors: np.ndarray,
    alphas: Sequence[float],
    verbose: int = 0,
) -> list[Coefficients]:
    """Return the coefficients of these entities under each penalty."""
    weights = np.zeros((len(alphas), *neighbors.shape), np.float32)
    with progress_bar("Regressing entities", len(entities), "entity", verbose) as bar:
        for kernels in generate_kernels(design, settings, entities, neighbors):
            scales = design.row_scales[kernels.members]
            for own, alpha in zip(weights, alphas, strict=True):
                solution, errors = kernels.solve(kernels.factorize(alpha))
                solution *= _compute_confidence(errors, alpha * kernels.penalty_scales)[:, None]
                own[kernels.rows, : solution.shape[1]] = (
                    solution.numpy() * scales[:, :-1] / scales[:, -1:]
                )
            bar.update(len(kernels.rows))
    return [Coefficients(neighbors.clip(0).astype(np.int32), own) for own in weights]


def fit_coefficients(
    design: Design, settings: RidgeSettings, entities: np.ndarray, verbose: int = 0
) -> Coefficients:
    """Return the coefficients of these entities, rounded as a saved model holds them."""
    neighbors = find_neighbors(design, entities, settings.n_neighbors)
    (own,) = solve_regressions(design, settings, entities, neighbors, [settings.alpha], verbose)
    return own._replace(weights=own.weights.astype(np.float16).astype(np.float32))


def refit_coefficients(
    previous: Coefficients, design: Design, settings: RidgeSettings, entities: np.ndarray
) -> Coefficients:
    """Return the coefficients of all entities, with those of ``entities`` fitted again."""
    padding = (0, len(design.row_scales) - len(previous.weights)), (0, 0)
    result = Coefficients(*(np.pad(table, padding) for table in previous))
    if len(entities):
        for table, rows in zip(result, fit_coefficients(design, settings, entities), strict=True):
            table[entities] = rows
    return result


def _select_cells(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    """Return a dense block. SciPy's own column indexing takes time for every other column too."""
    block, (distinct, copies) = matrix[rows].tocoo(), np.unique(columns, return_inverse=True)
    found, indices = find_keys(distinct, block.col)
    cells = np.zeros((len(rows), len(distinct)), np.float32)
    cells[block.row[found], indices] = block.data[found]
    return torch.from_numpy(cells[:, copies])


def predict_left_out(
    design: Design,
    settings: RidgeSettings,
    coefficients: Coefficients,
    anchors: np.ndarray,
    entries: np.ndarray,
) -> np.ndarray:
    """Return each fact's prediction by its anchor's regression with that cell at 0, per weight.

    ``entries`` are the facts' indices in ``design.matrix``.
    """
    entities, inverse = np.unique(anchors, return_inverse=True)
    groups = np.split(np.argsort(inverse, kind="stable"), np.cumsum(np.bincount(inverse))[:-1])
    neighbors = np.where(coefficients.weights[entities] != 0, coefficients.neighbors[entities], -1)
    predictions = np.zeros(len(anchors))
    for kernels in generate_kernels(design, settings, entities, -np.sort(-neighbors)):
        factors = kernels.factorize(settings.alpha)
        for row, members, factor, weights, error in zip(
            kernels.rows, kernels.members[:, :-1], factors, *kernels.solve(factors), strict=True
        ):
            own = entries[groups[row]]
            samples = _select_cells(design.matrix, members, design.matrix.indices[own])
            cells = torch.from_numpy(design.matrix.data[own])
            samples[members < 0] = 0
            leverages = torch.linalg.solve_triangular(factor, samples, upper=False).square().sum(0)
            fitted = weights @ samples
            errors = error + cells * (2 * fitted - cells * (1 + leverages))
            confidences = _compute_confidence(errors, torch.tensor(settings.alpha))
            predictions[groups[row]] = (confidences * (fitted / cells - leverages)).numpy()
    return predictions
