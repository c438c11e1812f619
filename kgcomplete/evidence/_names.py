"""Find the names of entities in texts."""

import re

import numpy as np
import pandas as pd

from ._arrays import Arrays, count_in_reference, find_keys, rank_within_runs
from ._constants import EvidenceConstants
from ._words import Texts, Words, split_words

_SENTENCE_END = re.compile(r"(?<=[^\W\d][^\W\d][^\W\d][.!?] )|(?<=[。！？\n])")


class NameMatches:
    """The first occurrence of each name in each entity's text, sorted by entity and name.

    A match is with a name and not with its candidate entities, so an ambiguous name costs no more.

    Attributes
    ----------
    entities, names : ndarray
        Whose text it is, and the number of the name in ``Words.name_ids``.
    positions, lengths : ndarray
        The number of words before the name, and in it.
    nested : ndarray of bool
        Whether the name occurs only inside longer names.
    ranks : ndarray
        How many other names, not nested nor the entity's own, occur before it.
    frequencies : ndarray
        The number of reference texts with the name, this text included.
    """

    def __init__(self, words: Words, texts: Texts, constants: EvidenceConstants) -> None:
        self._name_ids, self._max_length = words.name_ids, constants.max_description_length
        indices, lengths, names = _find_names(words, texts, constants.max_name_words)
        order = np.argsort(indices * (constants.max_name_words + 1) - lengths)
        indices, lengths, names = indices[order], lengths[order], names[order]
        ends, entities = indices + lengths, texts.entities[indices].astype(np.int64)
        # A name that no reference entity has is found, but changes nothing for other names.
        is_own, is_shared = names == words.name_ids[entities], words.name_counts[names] > 0
        nested = ends <= np.maximum.accumulate(np.r_[0, ends * (is_own | is_shared)])[:-1]
        counted = ~nested & ~is_own & is_shared
        before = np.cumsum(counted) - counted
        ranks = before - before[np.arange(len(before)) - rank_within_runs(entities)]

        keys = entities * len(words.name_ids) + names
        order = np.argsort(2 * keys + nested, kind="stable")
        kept = order[np.diff(keys[order], prepend=-1) > 0]
        self._keys, self.entities, self.names = keys[kept], entities[kept], names[kept]
        self.positions = indices[kept] - texts.starts[self.entities]
        self.lengths, self.nested, self.ranks = lengths[kept], nested[kept], ranks[kept]
        self.frequencies = count_in_reference(self.names, words.is_reference[self.entities])

    def find_pairs(self, entities: np.ndarray, named: np.ndarray) -> Arrays:
        """Return the pairs where one entity's text has another's name, and their matches."""
        keys = entities * len(self._name_ids) + self._name_ids[named]
        pairs, matches = find_keys(self._keys, keys)
        distinct = entities[pairs] != named[pairs]
        return pairs[distinct], matches[distinct]

    def get_sentence(self, match: int, text: str) -> str:
        """Return the sentence of the entity's text that contains a match."""
        sentences = _SENTENCE_END.split(text[: 2 * self._max_length])
        ends = np.cumsum([len(split_words(sentence)) for sentence in sentences])
        span = self.positions[match] + np.array([0, self.lengths[match] - 1])
        first, last = np.searchsorted(ends, span, side="right")
        return "".join(sentences[first : last + 1]).strip()


def _find_names(words: Words, texts: Texts, max_words: int) -> np.ndarray:
    """Walk a trie of the names from every word at once; return indices, lengths and names."""
    names, name_lengths, n_words = words.names, words.names.lengths, len(words.vocabulary)
    entities = np.flatnonzero((name_lengths > 0) & (name_lengths <= max_words))
    name_nodes = np.zeros(len(entities), np.int64)
    indices, nodes = np.arange(len(texts.words)), np.zeros(len(texts.words), np.int64)
    owners, found, depth = texts.entities, [np.empty((3, 0), np.int64)], 0
    while len(indices) and len(entities):
        next_words = names.words[names.starts[entities] + depth]
        name_nodes, branches = pd.factorize(name_nodes * n_words + next_words)
        nodes = pd.Index(branches).get_indexer(nodes * n_words + texts.words[indices + depth])
        indices, nodes = indices[nodes >= 0], nodes[nodes >= 0]
        depth += 1

        complete = name_lengths[entities] == depth
        node_names = np.full(len(branches), -1)
        node_names[name_nodes[complete]] = words.name_ids[entities[complete]]
        hits = np.flatnonzero(node_names[nodes] >= 0)
        found.append(np.stack([indices[hits], np.full_like(hits, depth), node_names[nodes[hits]]]))

        entities, name_nodes = entities[~complete], name_nodes[~complete]
        inside = indices + depth < texts.starts[owners[indices] + 1]
        indices, nodes = indices[inside], nodes[inside]
    return np.concatenate(found, axis=1)
