"""Evidence from the facts that join the head to the tail, directly or through others."""

from itertools import batched

import numpy as np
from scipy import sparse

from .._batch import Batch
from .._context import Context
from .._rules import Rules
from ._base import Citation, FeatureExtractor, name_side_columns, scale_confidences, to_facts

PATH_LENGTHS = {"links": 1, "paths": 2, "long_paths": 3}
MAX_LONG_PATH_DEGREE = 12  # above this mean degree, three-step paths are expensive


def name_path_columns(length: int) -> list[str]:
    """Name the columns of :func:`compute_path_features`."""
    return ["count", *["weighted_count"] * (length > 1), *name_side_columns("best", "sum")]


def compute_path_features(rules: Rules, batch: Batch) -> np.ndarray:
    """Return the number of paths and the confidences of their rules, on log scales."""
    totals = rules.sum_paths(batch)
    features = scale_confidences(totals if rules.length > 1 else totals[:, 1:])
    features[:, 0] = np.log1p(totals[:, 0])
    return features


class Paths(FeatureExtractor):
    """The paths of one length, and the confidence of the rules that they follow."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = name_path_columns(PATH_LENGTHS[kind])
        self._rules = Rules(context, self.facts, PATH_LENGTHS[kind])

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        degrees = context.facts.degrees
        return PATH_LENGTHS[kind] < 3 or degrees.sum() <= MAX_LONG_PATH_DEGREE * (degrees > 0).sum()

    def compute_features(self, batch: Batch) -> np.ndarray:
        return compute_path_features(self._rules, batch)

    def find_citations(self, batch: Batch) -> list[Citation]:
        confidences, steps, counts = self._rules.find_matches(batch)
        paths = batched(to_facts(steps.reshape(-1, 3)), self._rules.length, strict=True)
        rules = map(tuple, steps[:, :, 1].tolist())
        return [
            Citation(self.kind, confidence, facts, rule, path_count=count)
            for confidence, facts, rule, count in zip(
                confidences.tolist(), paths, rules, counts.tolist(), strict=True
            )
        ]

    def compute_votes(self, queries: np.ndarray) -> list[sparse.csr_array]:
        return [self._rules.compute_votes(self.facts, queries)]
