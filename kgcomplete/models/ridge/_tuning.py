"""Choosing the regression's settings on held-out facts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...ranking import compute_filtered_ranks
from ._inputs import RidgeInputs, RidgeSettings
from ._neighbors import find_neighbors
from ._regression import Coefficients, solve_regressions
from ._scorer import RidgeScorer

# The first of each is the default.
_GRID = {
    "alpha": (2.0, 0.5, 8.0),
    "text_weight": (1.0, 0.3, 3.0),
    "degree_exponent": (0.125, 0.0, 0.25),
}
_MIN_TRIPLES, _MAX_TRIPLES = 250, 500
_MAX_NEIGHBORS = 96
_MAX_LOGITS = 2**25


def tune_settings(
    inputs: RidgeInputs, parameters: Mapping[str, Any], triples: np.ndarray
) -> RidgeSettings:
    """Return the parameters with each ``"auto"`` replaced, one after another, by its best value.

    The triples are ranked among their own entities, so that only those are fitted.
    """
    graph = inputs.graph
    n_entities, k = len(graph.entities), parameters["n_neighbors"]
    if k == "auto":
        k = 256 if n_entities <= 5000 else 128 if n_entities <= 100_000 else 32
    grid: dict[str, tuple[Any, ...]] = {
        name: values if parameters[name] == "auto" else (float(parameters[name]),)
        for name, values in _GRID.items()
    }
    best = RidgeSettings(
        n_neighbors=int(min(k, n_entities)), **{name: grid[name][0] for name in grid}
    )
    triples = triples[: np.clip(_MAX_LOGITS // n_entities, _MIN_TRIPLES, _MAX_TRIPLES)]
    if len(triples) < _MIN_TRIPLES or all(len(values) == 1 for values in grid.values()):
        return best
    entities = np.unique(triples[:, ::2])
    neighbors = find_neighbors(inputs.build_design(best), entities, min(k, _MAX_NEIGHBORS))

    def compute_loss(rows: Coefficients) -> float:
        """Return the mean log rank, which is less noisy than the MRR."""
        tables = [np.zeros((n_entities, table.shape[1]), table.dtype) for table in rows]
        tables[0][entities], tables[1][entities] = rows
        scorer = RidgeScorer(inputs, best, Coefficients(*tables))
        ranks = compute_filtered_ranks(scorer, triples, graph.filter_index, candidates=entities)
        return float(np.log(ranks.ranks).mean())

    losses: dict[RidgeSettings, float] = {}
    for name in ("text_weight", "degree_exponent"):
        for value in grid[name]:
            if (settings := best._replace(**{name: value})) not in losses:
                design = inputs.build_design(settings)
                solutions = solve_regressions(design, settings, entities, neighbors, grid["alpha"])
                for alpha, coefficients in zip(grid["alpha"], solutions, strict=True):
                    losses[settings._replace(alpha=alpha)] = compute_loss(coefficients)
        best = min(losses, key=losses.__getitem__)
    return best
