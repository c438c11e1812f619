"""Evidence from one entity's name in the other's description."""

import numpy as np

from .._arrays import get_values
from .._batch import Batch
from .._context import Context
from ._base import Citation, FeatureExtractor, name_side_columns, scale_confidences


class Mentions(FeatureExtractor):
    """Whether the anchor's description names the candidate, where, and between which words.

    A *context token* is the word before or after a mention, such as "in". Its confidence for a
    relation is the fraction of the mentions with that token that name an answer of the relation.
    """

    columns = name_side_columns(
        "names", "whole", "early", "first", "rare", "unique", "cue_before", "cue_after"
    )

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self._descriptions = context.descriptions
        self._matches = matches = context.mentions
        words, facts = context.words, context.facts
        is_reference = context.is_reference
        self._rarity = 1 - np.log(matches.frequencies) / np.log(max(is_reference.sum(), 1) + 1)
        self._ambiguity = words.name_counts[words.name_ids] + ~is_reference

        # Tokens before and after have separate ids, and the boundary of the text is one more word.
        texts, n_words = words.descriptions, len(words.vocabulary)
        padded = np.append(texts.words, n_words)
        indices = texts.starts[matches.entities] + matches.positions
        before = np.where(matches.positions > 0, indices - 1, -1)
        after = indices + matches.lengths
        after[after == texts.starts[matches.entities + 1]] = -1
        self._tokens = np.column_stack([padded[before], padded[after] + n_words + 1])
        counted = is_reference[matches.entities] & (words.name_counts[matches.names] > 0)
        self._token_counts = np.bincount(self._tokens[counted].ravel(), minlength=2 * (n_words + 1))
        edges, found = matches.find_pairs(facts.anchors, facts.answers)
        keys = self._get_keys(facts.relations[edges], found)
        self._support = np.unique(keys, return_counts=True)

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        return any(context.descriptions)

    def compute_features(self, batch: Batch) -> np.ndarray:
        matches = self._matches
        sides, found = matches.find_pairs(batch.anchors, batch.answers)
        keys = self._get_keys(batch.relations[sides], found)
        support = get_values(self._support, keys.ravel()).reshape(-1, 2)
        totals = self._token_counts[self._tokens[found]] + self.constants.mention_prior_count
        values = np.zeros((2 * len(batch), 8), np.float32)
        values[sides, 0] = 1
        values[sides, 1] = ~matches.nested[found]
        values[sides, 2] = 1 / np.sqrt(1 + matches.positions[found])
        values[sides, 3] = 1 / (1 + matches.ranks[found])
        values[sides, 4] = self._rarity[found]
        values[sides, 5] = 1 / self._ambiguity[batch.answers[sides]]
        values[sides, 6:] = scale_confidences((support - batch.known[sides, None]) / totals)
        return batch.join_sides(values)

    def find_citations(self, batch: Batch) -> list[Citation]:
        """Cite sentences. An ambiguous or nested name has a lower strength."""
        matches, citations = self._matches, []
        for side, match in zip(*matches.find_pairs(batch.anchors, batch.answers), strict=True):
            entity, ambiguity = int(matches.entities[match]), self._ambiguity[batch.answers[side]]
            strength = float(ambiguity**-0.5 / (1 + matches.nested[match]))
            sentence = matches.get_sentence(match, self._descriptions[entity])
            citations.append(Citation(self.kind, strength, sentence=sentence, entity=entity))
        return citations

    def _get_keys(self, relations: np.ndarray, matches: np.ndarray) -> np.ndarray:
        return relations[:, None] * len(self._token_counts) + self._tokens[matches]
