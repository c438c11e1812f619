"""The entities whose texts hint at an entity's position in a hierarchy."""

import numpy as np
import pandas as pd
from scipy import sparse

from ._arrays import rank_within_runs
from ._context import Context
from ._terms import compute_tf_idf, count_terms, find_nearest_rows
from ._text_links import find_named_entities
from ._vectors import weight_neighbours

SOURCES = ("vector", "spelling", "name", "opening", "name_part", "mention")


class RelatedTerms:
    """Tables of words and subwords, and each entity's related reference entities.

    A *subword* is a character n-gram of a word, so it matches across inflections and compounds.

    Attributes
    ----------
    words, subwords : csr_array
        The TF-IDF of each name. A row's squares, ``word_fractions`` and ``subword_fractions``, sum
        to one, so their product with a table of presence is the covered fraction of the name.
    openings : csr_array
        The subwords of the first words of each description, from 1 for the first down to 1/3.
    related : dict of csr_array of shape (n_entities, n_entities)
        Weights, for each of ``SOURCES``: the nearest by text vector and by spelling, those whose
        name is best covered by the name and by the opening, and those named in either.
    """

    def __init__(self, context: Context) -> None:
        words, constants, is_reference = context.words, context.constants, context.is_reference
        names, texts, n_entities = words.names, words.descriptions, context.facts.n_entities
        shape = (n_entities, len(words.vocabulary) + 1)
        name_counts = count_terms(names.entities, names.words, shape)
        named = np.flatnonzero(names.lengths)
        self.last_words = count_terms(named, names.words[names.starts[named + 1] - 1], shape)

        # The opening starts after the entity's own name, as in "The oak is a tree".
        mentions, skipped = context.mentions, np.zeros(n_entities, np.int64)
        own = (mentions.names == words.name_ids[mentions.entities]) & (mentions.positions <= 1)
        skipped[mentions.entities[own]] = (mentions.positions + mentions.lengths)[own]
        entities = texts.entities
        positions = rank_within_runs(entities) - skipped[entities]
        masks = [
            (positions >= 0) & (3 * positions < thirds * constants.opening_length)
            for thirds in (1, 2, 3)
        ]
        used = np.union1d(names.words, texts.words[masks[-1]])
        subwords = _count_subwords(words.vocabulary, used, constants.subword_length)
        parts = [count_terms(entities[m], texts.words[m], shape) @ subwords for m in masks]
        self.openings = (parts[0].sign() + parts[1].sign() + parts[2].sign()) * np.float32(1 / 3)

        self.words = compute_tf_idf(name_counts, is_reference, constants.max_name_words)
        counts = (name_counts @ subwords).sorted_indices()
        self.subwords = compute_tf_idf(counts, is_reference, constants.max_subwords)
        self.word_fractions, self.subword_fractions = self.words.power(2), self.subwords.power(2)
        self.has_word, self.has_subword = self.words.sign(), self.subwords.sign()

        nearest = context.find_neighbours(constants.n_neighbours)
        self.related = {"vector": weight_neighbours(nearest, constants.vector_temperature)}
        for source, queries, targets in [
            ("spelling", self.subwords, self.subwords),
            ("name", self.has_subword, self.subword_fractions),
            ("opening", self.openings, self.subword_fractions),
        ]:
            nearest = find_nearest_rows(queries, targets, is_reference, constants)
            self.related[source] = weight_neighbours(nearest, constants.term_temperature)
        in_names = context.name_parts
        fractions = in_names.lengths / names.lengths[in_names.entities]
        for source, matches, usable, strengths in [
            ("name_part", in_names, in_names.nested, fractions),
            ("mention", mentions, ~mentions.nested, 1 / (1 + mentions.ranks)),
        ]:
            found, targets, _ = find_named_entities(
                context, matches, usable, constants.max_mentions
            )
            entries = (strengths[found].astype(np.float32) ** 2, (matches.entities[found], targets))
            self.related[source] = sparse.csr_array(entries, (n_entities, n_entities))


def _count_subwords(vocabulary: np.ndarray, used: np.ndarray, length: int) -> sparse.csr_array:
    """Split the ``used`` words. One with a digit stays whole, so that ids do not look similar."""
    subwords = [
        [f" {word} "[i : i + length] for i in range(max(len(word) + 3 - length, 1))]
        if word.isalpha()
        else [f"#{word}"]
        for word in vocabulary[used]
    ]
    ids, distinct = pd.factorize(np.array([each for row in subwords for each in row], object))
    rows = np.repeat(used, list(map(len, subwords)))
    return count_terms(rows, ids, (len(vocabulary) + 1, len(distinct) + 1))
