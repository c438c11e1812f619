"""A model's ranks of held-out facts, per relation and beside trivial baselines."""

from typing import Any

import numpy as np
import pandas as pd

from ..ranking import (
    ConstrainedScorer,
    NameMatchingScorer,
    PopularityScorer,
    Scorer,
    compute_filtered_ranks,
    compute_interval,
)
from ..training import ValidationSplit

_BASELINES = ("popularity", "name_matching")
_MEASURES = [
    f"{prefix}mrr{suffix}"
    for prefix in ("", *(f"{name}_" for name in _BASELINES))
    for suffix in ("", "_low", "_high")
]
REPORT_COLUMNS = ["relation", "n", *_MEASURES, "beats_baselines"]


def score_held_out(folds: list[tuple[Scorer, ValidationSplit]]) -> dict[str, Any]:
    """Return the validation score, the cold-start score and the report's rows, as builtins."""
    graph = folds[0][1].graph
    parts, cold_start = [], []
    for scorer, split in folds:
        scorers = [ConstrainedScorer(scorer, split.constraints)]
        # Only the questions about a hidden entity count: as answers, the few are easy to guess.
        triples = split.cold_start_evaluation_triples
        ranks = compute_filtered_ranks(scorers[0], triples, split.graph.filter_index).ranks
        cold_start.append(1 / ranks[split.graph.is_cold_start[triples[:, ::2].T]])
        if len(triples := split.evaluation_triples):
            baselines = (
                PopularityScorer(split.graph.fact_index),
                NameMatchingScorer(graph.entities, split.graph.fact_index),
            )
            values = [
                _compute_reciprocal_ranks(own, triples, split) for own in (*scorers, *baselines)
            ]
            parts.append(pd.DataFrame(np.transpose(values), triples[:, 1]))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=[0], dtype=float)
    mrr, tied_mrr = table[0].mean(), 2 / (len(graph.entities) + 1)
    return {
        "validation_score": float(mrr + folds[0][1].unseen_fraction * (tied_mrr - mrr)),
        "cold_start_score": float(pd.Series(np.concatenate(cold_start)).mean()),
        "report": [
            [int(relation), *_summarise(rows.to_numpy().T)]
            for relation, rows in table.groupby(level=0)
        ],
    }


def _compute_reciprocal_ranks(
    scorer: Scorer, triples: np.ndarray, split: ValidationSplit
) -> np.ndarray:
    return (1 / compute_filtered_ranks(scorer, triples, split.graph.filter_index).ranks).mean(
        axis=0
    )


def _summarise(values: np.ndarray) -> list[Any]:
    model, *baselines = values
    measures = [figure for row in values for figure in (float(row.mean()), *compute_interval(row))]
    is_better = all(compute_interval(model - baseline, -1, 1)[0] > 0 for baseline in baselines)
    return [len(model), *measures, is_better]
