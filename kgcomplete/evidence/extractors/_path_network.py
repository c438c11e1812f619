"""Evidence from a network that is trained on the paths between the ends of known facts."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

from ...graph import (
    FactIndex,
    decode_reciprocal,
    invert_relations,
    is_inverse,
)
from ...nn import PathNetwork, train_path_network
from .._arrays import Arrays, find_keys
from .._batch import Batch
from .._context import Context
from .._path_search import find_paths, get_path_bodies
from .._rule_table import compute_keys
from ._paths import Paths
from ._trained import TrainedExtractor, list_training_edges

_MAX_TRAINING_EDGES = 200_000
_LIST_SIZE = 8
_LISTS_PER_BATCH, _LISTS_PER_SEARCH = 256, 2**14
_EPOCHS = 2
_MAX_RULES, _MIN_RULE_COUNT = 2**17, 3


class LearnedPaths(TrainedExtractor):
    """The score of a ``PathNetwork`` over paths of two steps, and of three in a sparse graph."""

    columns = ["score"]  # noqa: RUF012
    _network: PathNetwork

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self._edge_weights = context.edge_weights
        self._path_constants = replace(self.constants, max_paths=self.constants.max_network_paths)

    def _train(self, context: Context) -> None:
        self._max_length = 3 if Paths.is_default(context, "long_paths") else 2
        random = np.random.default_rng(0)
        edges = random.permutation(list_training_edges(context))[:_MAX_TRAINING_EDGES]
        lists = _draw_negatives(self.facts, edges, random)
        is_ignored = self.facts.contains(lists.reshape(-1, 3)).reshape(-1, _LIST_SIZE)
        is_ignored[:, 0] = False
        blocks = [
            Batch(self.facts, decode_reciprocal(block.reshape(-1, 3)))
            for block in np.split(lists, range(_LISTS_PER_SEARCH, len(lists), _LISTS_PER_SEARCH))
        ]
        found = [self._find_rules(block) for block in blocks]
        keys, counts = np.unique(np.concatenate([own[1] for own in found]), return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_MAX_RULES]
        self._keys = np.sort(keys[kept[counts[kept] >= _MIN_RULE_COUNT]])
        self._network = PathNetwork(len(self._keys), self.facts.n_relations)
        if not len(self._keys):
            return
        table = sparse.vstack(
            [self._tabulate(len(block), own) for block, own in zip(blocks, found, strict=True)]
        ).tocsr()
        relations = np.concatenate([block.triples[:, 1] for block in blocks])
        batches = []
        for start in range(0, len(lists), _LISTS_PER_BATCH):
            rows = slice(start * _LIST_SIZE, (start + _LISTS_PER_BATCH) * _LIST_SIZE)
            batches.append((table[rows], relations[rows], is_ignored[start:][:_LISTS_PER_BATCH]))
        train_path_network(self._network, batches * _EPOCHS)

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"keys": self._keys, "max_length": self._max_length}

    def _build_network(self, state: dict[str, Any]) -> PathNetwork:
        self._keys, self._max_length = state["keys"], state["max_length"]
        return PathNetwork(len(self._keys), len(state["weights"]["relations"]))

    @torch.no_grad()
    def compute_features(self, batch: Batch) -> np.ndarray:
        table, scores = self._tabulate(len(batch), self._find_rules(batch)), np.zeros(len(batch))
        rows = np.flatnonzero(np.diff(table.indptr))
        scores[rows] = self._network(table[rows], batch.triples[rows, 1]).numpy()
        return scores[:, None]

    def _find_rules(self, batch: Batch) -> Arrays:
        """Return each path's triple, the key of its rule from the head on, and its weight."""
        facts, pairs = self.facts, batch.select_pairs(self.facts.degrees)
        parts = [(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.float32))]
        for length in range(2, self._max_length + 1):
            for paths in find_paths(facts, pairs, length, 0, self._path_constants):
                rows, bodies = pairs.rows[paths[:, 0]], get_path_bodies(facts, paths)
                is_reversed = is_inverse(pairs.relations[paths[:, :1]])
                bodies = np.where(is_reversed, invert_relations(bodies[:, ::-1]), bodies)
                weights = facts.degrees[facts.answers[paths[:, 2:]]].prod(axis=1) ** -0.25
                if self._edge_weights is not None:
                    weights *= self._edge_weights[paths[:, 1:]].prod(axis=1)
                keys = compute_keys(batch.triples[rows, 1], bodies)
                parts.append((rows.astype(np.int32), keys, weights.astype(np.float32)))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _tabulate(self, n_triples: int, paths: Arrays) -> sparse.csr_array:
        """Return the log of each triple's weighted number of paths by each known rule."""
        rows, keys, weights = paths
        known, rules = find_keys(self._keys, keys)
        shape = n_triples, len(self._keys)
        return sparse.csr_array((weights[known], (rows[known], rules)), shape).log1p()


def _draw_negatives(facts: FactIndex, edges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a list for each edge: itself, and other answers of its relation, near ones first."""

    def walk(entities: np.ndarray) -> np.ndarray:
        offsets = random.integers(facts.degrees[entities])
        return facts.answers[facts.entity_starts[entities] + offsets]

    lists = np.repeat(edges[:, None], _LIST_SIZE, axis=1)
    anchors, relations, _ = lists[:, 1:].reshape(-1, 3).T
    order = np.argsort(facts.relations, kind="stable")
    starts = np.searchsorted(facts.relations[order], np.arange(facts.n_directed_relations + 1))
    typical = facts.answers[order[random.integers(starts[relations], starts[relations + 1])]]
    near = walk(walk(anchors))
    near = np.where(random.random(len(near)) < 0.5, walk(near), near)
    has_role = facts.spans(np.column_stack([near, invert_relations(relations)]))[1] > 0
    lists[:, 1:, 2] = np.where(has_role, near, typical).reshape(-1, _LIST_SIZE - 1)
    return lists
