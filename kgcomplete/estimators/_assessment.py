"""What held-out facts say of a model, as plain data for a checkpoint and a saved file."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..calibration import fit_calibration, score_held_out
from ..ranking import ColdStartScorer, Scorer
from ..training import FitOptions, ValidationSplit

type Assessment = dict[str, Any]
type Folds = list[tuple[Scorer, ValidationSplit]]


def assess_scorers(folds: Folds, options: FitOptions, random: np.random.RandomState) -> Assessment:
    """Calibrate a first stage's scorers, and rank the held-out facts with them."""
    # An entity without facts misses all of them, where another misses only those held out.
    graph, n_held_out = folds[0][1].graph, len(folds[0][1].warm_triples)
    offset = (
        float(np.log1p(len(graph.select_targets(graph.train_triples)) / n_held_out))
        if n_held_out
        else 0.0
    )
    raised: Folds = [
        (ColdStartScorer(scorer, split.graph, 1, 0, offset), split) for scorer, split in folds
    ]
    calibration, threshold = fit_calibration(raised, options.missing_ratio, random)
    calibration = replace(calibration, cold_start_logit_offset=offset)
    adjusted = [(calibration.adjust_scorer(scorer, split.graph), split) for scorer, split in folds]
    return {"calibration": asdict(calibration), "threshold": threshold, **score_held_out(adjusted)}
