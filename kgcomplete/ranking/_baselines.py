"""The trivial scorers that a model has to beat."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..evidence import Context
from ..graph import FactIndex, Vocabulary, invert_relations
from ._search import Scorer

_MAX_COUNTED_EDGES = 200_000
# Both stages and every fold of a fit compare with the same matches.
_MATCHES: WeakKeyDictionary[Vocabulary, tuple[sparse.csr_array, ...]] = WeakKeyDictionary()


class _Baseline(Scorer):
    shortlist_size = 0

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        raise NotImplementedError("A baseline ranks by its logits alone.")


class PopularityScorer(_Baseline):
    """Ranks an entity by how often it answers the relation."""

    def __init__(self, facts: FactIndex) -> None:
        shape = facts.n_directed_relations, facts.n_entities
        ones = np.ones(len(facts.answers), np.float32)
        self._counts = sparse.csr_array((ones, (facts.relations, facts.answers)), shape)

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        return torch.from_numpy(self._counts[queries[:, 1]].toarray())


class NameMatchingScorer(_Baseline):
    """Ranks by the first name in a description, then by the longest in a name, then by words.

    For each relation it reads the text of the end that more often names the other.
    """

    def __init__(self, entities: Vocabulary, facts: FactIndex) -> None:
        if entities not in _MATCHES:
            _MATCHES[entities] = _match_names(entities, facts)
        self._matches, self._name_ids, self._names, self._texts = _MATCHES[entities]
        edges = slice(None, None, len(facts.answers) // _MAX_COUNTED_EDGES + 1)
        is_named = (
            self._matches[facts.anchors[edges], self._name_ids.indices[facts.answers[edges]]] > 0
        )
        counts = np.bincount(facts.relations[edges], is_named, facts.n_directed_relations)
        self._reads_anchor = counts >= counts[invert_relations(np.arange(len(counts)))]

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        logits = np.empty((len(queries), self._names.shape[0]), np.float32)
        reads_anchor, anchors = self._reads_anchor[queries[:, 1]], queries[:, 0]
        own, others = anchors[reads_anchor], anchors[~reads_anchor]
        logits[reads_anchor] = (
            self._name_ids @ self._matches[own].T + self._names @ self._texts[own].T
        ).T.toarray()
        logits[~reads_anchor] = (
            self._matches @ self._name_ids[others].T + self._texts @ self._names[others].T
        ).T.toarray()
        logits[np.arange(len(queries)), anchors] = -1
        return torch.from_numpy(logits)


def _match_names(entities: Vocabulary, facts: FactIndex) -> tuple[sparse.csr_array, ...]:
    """Return each name's score in each entity's text, each entity's name, and TF-IDF tables."""
    context = Context(facts, entities.names, entities.descriptions, {})
    name_ids, mentions, parts = context.words.name_ids, context.mentions, context.name_parts
    shape = len(name_ids), len(name_ids)
    matches = [
        sparse.csr_array(
            (values * (own.names != name_ids[own.entities]), (own.entities, own.names)), shape
        )
        for own, values in (
            (mentions, ~mentions.nested * 1e4 / (1 + mentions.ranks)),
            (parts, parts.lengths),
        )
    ]
    indices = sparse.csr_array(
        (np.ones(len(name_ids)), name_ids, np.arange(len(name_ids) + 1)), shape
    )
    return matches[0] + matches[1], indices, context.terms.names, context.terms.texts
