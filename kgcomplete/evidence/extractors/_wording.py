"""Evidence from the words and letters that two entities' texts have in common."""

import numpy as np

from .._batch import Batch
from .._context import Context
from .._terms import count_terms, dot_rows
from ._base import Citation, FeatureExtractor, name_side_columns

MIN_CITED_COSINE = 0.5


class Wording(FeatureExtractor):
    """TF-IDF cosines of names and texts, common prefixes and last words, name words in texts."""

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = ["name_words", "name_letters", "text_words", "same_name", "same_last_word"]
        self.columns += ["prefix", "prefix_share"]
        self.columns += name_side_columns("has_name_words", "has_last_word")
        self._words = words = context.words
        names, terms = words.names, context.terms
        named = np.flatnonzero(names.lengths)
        self._last_words = -1 - np.arange(self.facts.n_entities)
        self._last_words[named] = names.words[names.starts[named + 1] - 1]
        self._tables = (terms.names, terms.trigrams, terms.texts)
        self._present = terms.texts.sign()
        last_stems = count_terms(named, terms.stems[self._last_words[named]], terms.names.shape)
        self._name_weights = (terms.names.power(2), last_stems)

    def compute_features(self, batch: Batch) -> np.ndarray:
        anchors, _, answers, rows = batch.select_pairs(self.facts.degrees)
        prefix_lengths, fractions = self._words.measure_prefixes(anchors, answers)
        values = np.empty((len(batch), 7), np.float32)
        values[rows, :3] = np.column_stack([dot_rows(t, t, anchors, answers) for t in self._tables])
        values[rows, 3] = self._words.name_ids[anchors] == self._words.name_ids[answers]
        values[rows, 4] = self._last_words[anchors] == self._last_words[answers]
        values[rows, 5], values[rows, 6] = np.log1p(prefix_lengths, dtype=np.float32), fractions
        sides = [
            dot_rows(self._present, t, batch.anchors, batch.answers) for t in self._name_weights
        ]
        return np.column_stack([values, batch.join_sides(np.column_stack(sides))])

    def find_citations(self, batch: Batch) -> list[Citation]:
        """Cite the head and the tail if their names have similar trigrams."""
        head, _, tail = batch.triples[0].tolist()
        cosine = float(dot_rows(self._tables[1], self._tables[1], batch.anchors, batch.answers)[0])
        if head == tail or cosine < MIN_CITED_COSINE:
            return []
        return [Citation(self.kind, min(cosine, 1.0), similar=(head, tail), source="spelling")]
