"""Evidence from a ridge regression of each answer of a target relation on all other facts.

This is EASE (Steck 2019) in its dual form: one inverse serves every answer of a directed relation.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ...graph import FactIndex, encode_relations, invert_relations
from .._batch import Batch
from .._constants import EvidenceConstants
from .._context import Context
from .._rules import to_votes
from ._base import FeatureExtractor, name_side_columns, scale_confidences


class _Predictions(NamedTuple):
    """One directed relation's table, whose last row and column are zeros for other entities."""

    rows: np.ndarray  # of each entity as an anchor
    columns: np.ndarray  # of each entity as an answer
    values: np.ndarray


class Ridge(FeatureExtractor):
    """The predicted answer from each end, by a regression that has not seen that end's answers."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = [*name_side_columns("value", "log_value"), "log_sum"]
        targets = [] if context.target_relations is None else context.target_relations.tolist()
        self._tables = {
            relation: _fit_relation(self.facts, relation, self.constants)
            for target in targets[: self.constants.max_ridge_relations]
            for relation in (encode_relations(target), encode_relations(target, True))
        }

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        targets = context.target_relations
        return targets is not None and len(targets) <= context.constants.max_ridge_relations

    def compute_features(self, batch: Batch) -> np.ndarray:
        values = np.zeros(len(batch.anchors), np.float32)
        for relation, table in self._tables.items():
            own = np.flatnonzero(batch.relations == relation)
            values[own] = table.values[
                table.rows[batch.anchors[own]], table.columns[batch.answers[own]]
            ]
        sides = batch.join_sides(np.column_stack([values, scale_confidences(values.clip(0))]))
        return np.column_stack([sides, scale_confidences((sides[:, 0] + sides[:, 2]).clip(0))])

    def compute_votes(self, queries: np.ndarray) -> list[sparse.csr_array]:
        parts = [np.empty((3, 0), np.int64)]
        for relation, table in self._tables.items():
            own = np.flatnonzero(queries[:, 1] == relation)
            inverse, anchors = self._tables[invert_relations(relation)], queries[own, 0]
            answers = np.flatnonzero((table.columns >= 0) | (inverse.rows >= 0))
            values = table.values[np.ix_(table.rows[anchors], table.columns[answers])]
            values += inverse.values[np.ix_(inverse.rows[answers], inverse.columns[anchors])].T
            rows, columns = np.nonzero(values >= self.constants.min_proposed_confidence)
            parts.append(np.stack([to_votes(values[rows, columns]), own[rows], answers[columns]]))
        votes, *cells = np.concatenate(parts, axis=1)
        return [sparse.csr_array((votes, tuple(cells)), (len(queries), self.facts.n_entities))]


def _fit_relation(facts: FactIndex, relation: int, constants: EvidenceConstants) -> _Predictions:
    """Regress on the entities that have a relation in common with this relation's anchors."""
    limit, is_own = constants.max_ridge_entities, facts.relations == relation
    own_counts = np.bincount(facts.anchors[is_own], minlength=facts.n_entities)
    is_related = np.isin(facts.relations, facts.relations[own_counts[facts.anchors] > 0])
    related_counts = np.bincount(facts.anchors[is_related], minlength=facts.n_entities)
    anchors = np.lexsort((-related_counts, -own_counts))[
        : min(limit, np.count_nonzero(related_counts))
    ]
    rows = np.full(facts.n_entities, -1)
    rows[anchors] = np.arange(len(anchors))

    edges = np.flatnonzero(rows[facts.anchors] >= 0)
    keys, features = np.unique(
        facts.relations[edges] * facts.n_entities + facts.answers[edges], return_inverse=True
    )
    edge_rows, counts = rows[facts.anchors[edges]], np.bincount(features)
    own = np.flatnonzero(keys // facts.n_entities == relation)
    own = own[np.argsort(-counts[own], kind="stable")[:limit]]
    columns = np.full(facts.n_entities, -1)
    columns[keys[own] % facts.n_entities] = np.arange(len(own))
    if not len(own):
        return _Predictions(np.full_like(rows, -1), columns, np.zeros((1, 1), np.float32))

    row_scale, feature_scale = (
        degrees**-constants.ridge_degree_exponent for degrees in (facts.degrees[anchors], counts)
    )
    inputs = sparse.csr_array(
        (row_scale[edge_rows] * feature_scale[features], (edge_rows, features))
    )
    kernel = (inputs @ inputs.T).toarray()
    kernel[np.diag_indices(len(kernel))] += constants.ridge_penalty * kernel.diagonal().mean()
    inverse, targets = linalg.inv(kernel, overwrite_a=True, assume_a="pos"), inputs[:, own]
    # Sherman-Morrison takes each target out of the inputs, and the leverage takes each row out.
    products = (targets.T @ inverse).T
    remainders = 1 - targets.multiply(products).sum(axis=0)
    values = targets.toarray() - products / (inverse.diagonal()[:, None] * remainders + products**2)
    values /= row_scale[:, None] * feature_scale[own]
    return _Predictions(rows, columns, np.pad(values.astype(np.float32), (0, 1)))
