"""Split names and descriptions into words."""

import itertools
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..graph import expand_runs
from ._arrays import Arrays
from ._constants import EvidenceConstants

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces: each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+|[{_UNSPACED}]")
_CAMEL_CASE = re.compile("(?<=[a-z])(?=[A-Z])")
_PLURAL = re.compile("(?:(?<=ch|sh|ss)es|(?<=x)es|(?<=..[^siu])s)$")


def split_words(text: str) -> list[str]:
    """Return the words of a text, without case."""
    return _WORD.findall(_CAMEL_CASE.sub(" ", unicodedata.normalize("NFKC", text)).casefold())


def _singularise(word: str) -> str:
    if not word.endswith("s"):
        return word
    return word[:-3] + "y" if len(word) > 4 and word.endswith("ies") else _PLURAL.sub("", word)


# The distinct words joined by spaces, the texts' word numbers in a row, and the texts' lengths:
# one row for the names, and one for the descriptions.
type EncodedTexts = tuple[str, np.ndarray, np.ndarray]


def encode_texts(
    names: np.ndarray,
    descriptions: np.ndarray,
    constants: EvidenceConstants,
    is_selected: np.ndarray,
    known_words: str,
) -> EncodedTexts:
    """Number the words of the selected entities. ``known_words`` keep their numbers."""
    known = known_words.split()
    numbers = defaultdict(itertools.count(len(known)).__next__, zip(known, itertools.count()))
    limits = (constants.max_name_length, constants.max_description_length)
    rows = [
        tuple(map(numbers.__getitem__, split_words(text[:limit])))
        for texts, limit in zip((names, descriptions), limits, strict=True)
        for text in texts[is_selected]
    ]
    words = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    return " ".join(numbers), words, np.fromiter(map(len, rows), np.int32).reshape(2, -1)


class Texts(NamedTuple):
    """One text per entity: all word numbers in a row, and where each entity's begin."""

    words: np.ndarray
    starts: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        """The number of words of each entity."""
        return np.diff(self.starts)

    @property
    def entities(self) -> np.ndarray:
        """The entity of each word."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.lengths)


class Words:
    """The names and descriptions as numbers in one vocabulary, with plurals folded.

    ``inner`` are the reference entities' texts, and ``outer`` the others' with all the words.

    Attributes
    ----------
    vocabulary : ndarray of str
    names, descriptions : Texts
    name_ids : ndarray of shape (n_entities,)
        The same number for entities whose names have the same words.
    name_counts : ndarray
        The number of reference entities with each name.
    """

    def __init__(
        self,
        inner: EncodedTexts,
        outer: EncodedTexts,
        is_reference: np.ndarray,
        constants: EvidenceConstants,
    ) -> None:
        self.is_reference, self._spelling_type = is_reference, f"U{constants.max_spelling_length}"
        singulars = np.array(list(map(_singularise, outer[0].split())), object)
        folded, self.vocabulary = pd.factorize(singulars)
        words = folded.astype(np.int32)[np.concatenate([inner[1], outer[1]])]
        lengths = np.concatenate([inner[2].ravel(), outer[2].ravel()], dtype=np.int64)
        order = np.argsort(~is_reference, kind="stable")
        runs = np.empty((2, len(order)), np.int64)  # of each entity's name and description
        runs[:, order] = np.hstack(
            [own.reshape(2, -1) for own in np.split(np.arange(len(lengths)), [inner[2].size])]
        )
        starts = np.cumsum(lengths) - lengths
        self.names, self.descriptions = (
            Texts(words[expand_runs(starts[own], lengths[own])[1]], np.r_[0, lengths[own].cumsum()])
            for own in runs
        )
        joined = np.array(self._join_names(self.vocabulary), object)
        self.name_ids = np.empty_like(order)
        self.name_ids[order] = pd.factorize(joined[order])[0]
        self.name_counts = np.bincount(self.name_ids, is_reference).astype(np.int64)

    @cached_property
    def spellings(self) -> np.ndarray:
        """The first code points of each name, padded with zeros.

        Words with a digit are left out: that two ids look alike says nothing of their entities.
        """
        spelt = np.array([word * word.isalpha() for word in self.vocabulary], object)
        names = [" ".join(name.split()) for name in self._join_names(spelt)]
        return np.array(names, self._spelling_type).view(np.uint32).reshape(len(names), -1)

    def measure_prefixes(self, left: np.ndarray, right: np.ndarray) -> Arrays:
        """Return the length of two names' common prefix, and its fraction of the longer name."""
        letters = self.spellings.take(left, axis=0)
        same = letters == self.spellings.take(right, axis=0)
        same[:, -1] = False
        lengths = self._spelling_lengths[left], self._spelling_lengths[right]
        shared = np.minimum(same.argmin(axis=1), lengths[0])
        return shared, shared / np.maximum(np.maximum(*lengths), 1)

    @cached_property
    def _spelling_lengths(self) -> np.ndarray:
        return np.count_nonzero(self.spellings[:, :-1], axis=1)

    def _join_names(self, vocabulary: np.ndarray) -> list[str]:
        words = vocabulary[self.names.words].tolist()
        return [" ".join(words[a:b]) for a, b in itertools.pairwise(self.names.starts.tolist())]
