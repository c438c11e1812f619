"""Evidence from rules whose bodies mix facts with text links.

Such a rule says "an entity with a similar text has the fact" or "a neighbour's description names
the candidate". These rules reach entities that have few facts or none.
"""

from itertools import batched

import numpy as np
from scipy import sparse

from ...graph import FactIndex
from .._batch import Batch
from .._context import Context
from .._rules import Rules
from .._text_links import LinkType, find_text_links
from ._base import Citation, FeatureExtractor, to_facts
from ._paths import compute_path_features, name_path_columns
from ._similarity import SIMILARITY_PREFIX


class Bridges(FeatureExtractor):
    """Paths of one and two steps with a text link, and the confidence of their rules."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        lengths, facts = {"link": 1, "path": 2}, context.facts
        self.columns = [f"{name}_{c}" for name, n in lengths.items() for c in name_path_columns(n)]
        self._descriptions, self._mentions = context.descriptions, context.mentions
        self._vector_source = f"{SIMILARITY_PREFIX}{context.text_table}"
        links = find_text_links(context) + np.array([0, facts.n_relations, 0])
        triples = np.concatenate([facts.triples, links])
        self._graph = FactIndex(triples, facts.n_entities, facts.n_relations + len(LinkType))
        graph = self._graph
        if not context.is_reference.all():  # Only proposals may pass through other entities.
            graph = _EdgeSubset(graph, context.is_reference[graph.answers])
        self._rules = [Rules(context, graph, length) for length in lengths.values()]

    def compute_features(self, batch: Batch) -> np.ndarray:
        return np.column_stack([compute_path_features(rules, batch) for rules in self._rules])

    def find_citations(self, batch: Batch) -> list[Citation]:
        """Cite the paths of one fact and one text link."""
        citations = []
        confidences, steps, _ = self._rules[1].find_matches(batch)
        paths = batched(to_facts(steps.reshape(-1, 3)), 2, strict=True)
        for confidence, path in zip(confidences.tolist(), paths, strict=True):
            fact, link = sorted(path, key=lambda step: step[1])
            if fact[1] < self.facts.n_relations:
                fields = self._describe_link(*link)
                citations.append(Citation(self.kind, confidence, (fact,), **fields))
        return citations

    def compute_votes(self, queries: np.ndarray) -> list[sparse.csr_array]:
        return [rules.compute_votes(self._graph, queries) for rules in self._rules]

    def _describe_link(self, source: int, relation: int, target: int) -> dict:
        link_type = LinkType(relation - self.facts.n_relations)
        if link_type > LinkType.OTHER_CANDIDATE:
            is_near = link_type >= LinkType.VERY_NEAR
            return {
                "similar": (min(source, target), max(source, target)),
                "source": self._vector_source if is_near else link_type.name.lower(),
            }
        match = self._mentions.find_pairs(np.array([source]), np.array([target]))[1][0]
        sentence = self._mentions.get_sentence(match, self._descriptions[source])
        return {"sentence": sentence, "entity": source}


class _EdgeSubset(FactIndex):
    """The ``kept`` edges of an index, for walks. An edge may lack its inverse."""

    def __init__(self, index: FactIndex, kept: np.ndarray) -> None:
        super().__init__(np.empty((0, 3), np.int64), index.n_entities, index.n_relations)
        self.relations, self.answers = index.relations[kept], index.answers[kept]
        n_before = np.r_[0, np.cumsum(kept)]
        self.entity_starts = n_before[index.entity_starts]
        starts = n_before[index.query_starts]
        self.query_starts = starts[np.diff(starts, prepend=-1) > 0]
