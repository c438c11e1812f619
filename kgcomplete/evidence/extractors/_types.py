"""Evidence from the types of the head and the tail."""

import numpy as np
from scipy import sparse

from .._batch import Batch
from .._context import Context
from .._labels import PAIR_COLUMNS, SIDE_COLUMNS, LabelStatistics
from .._terms import dot_rows
from ._base import FeatureExtractor, name_side_columns


class Types(FeatureExtractor):
    """How well each end's types fit the relation, alone and in pairs, and their Jaccard index."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = [*name_side_columns(*SIDE_COLUMNS), *PAIR_COLUMNS]
        self.columns += [*name_side_columns("typed"), "same_type"]
        empty = sparse.csr_array((self.facts.n_entities, 0))
        self._statistics = LabelStatistics(
            context, empty if context.types is None else context.types
        )
        self._types = self._statistics.labels[:, :-1].astype(np.float32)

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        return context.types is not None and context.types.count_nonzero() > 0

    def compute_features(self, batch: Batch) -> np.ndarray:
        ends = batch.triples[:, ::2]
        counts = self._types.indptr[ends + 1] - self._types.indptr[ends]
        shared = dot_rows(self._types, self._types, *ends.T.copy())
        jaccard = shared / np.maximum(counts.sum(axis=1) - shared, 1)
        return np.column_stack([self._statistics.compute_features(batch), counts > 0, jaccard])
