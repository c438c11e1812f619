"""The graph of words that joins the parses of many descriptions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..graph import expand_runs
from ._parsing._parse import Parse


@dataclass(frozen=True, eq=False)
class WordGraph:
    """The words of some entities' descriptions, and the labelled edges between them.

    Its length is the number of entities. Indexing by positions selects entities and keeps all
    words and edges, since a word's neighbours come from every description.

    Attributes
    ----------
    words : list of str
        The distinct lower-case lemmas, sorted.
    vectors : float32 array of shape (n_words, n_dimensions)
        Each word's starting vector.
    labels : list of str
        The distinct labels of edges and tags, sorted.
    edges : int64 array of shape (n_edges, 3)
        Distinct rows of head word, label and dependent word, in one direction.
    tokens : int64 array of shape (n_tokens,)
        The entities' descriptions one after another, as positions in ``words``.
    tags : int64 array of shape (n_tokens,)
        Each token's position in ``labels`` plus 1, or 0 for no label.
    offsets : int64 array of shape (n_entities + 1,)
        Entity ``i`` has ``tokens[offsets[i]:offsets[i + 1]]``, which is never empty.
    """

    words: list[str]
    vectors: np.ndarray
    labels: list[str]
    edges: np.ndarray
    tokens: np.ndarray
    tags: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, positions: Any) -> Self:
        starts = np.atleast_1d(self.offsets[:-1][positions])
        lengths = self.offsets[1:][positions] - starts
        offsets = np.cumulative_sum(lengths, include_initial=True)
        taken = expand_runs(starts, lengths)[1]
        return replace(self, tokens=self.tokens[taken], tags=self.tags[taken], offsets=offsets)

    def __repr__(self) -> str:
        return (
            f"<WordGraph: {len(self):,} entities, {len(self.words):,} words, "
            f"{len(self.edges):,} edges, {len(self.labels):,} labels>"
        )


def join_parses(parses: Iterable[Parse], embed: Callable[[list[str]], np.ndarray]) -> WordGraph:
    """Merge tokens that have the same lemma. ``embed`` gives the words' vectors."""
    lemmas: list[str] = []
    tags: list[str] = []
    edges: set[tuple[str, str, str]] = set()
    offsets = [0]
    for parse in parses:
        # The empty word stands for a text with no words, so that pooling has something to pool.
        own = [lemma.lower() for lemma in parse.lemmas] or [""]
        lemmas += own
        tags += parse.tags or [""]
        offsets.append(len(lemmas))
        edges.update((own[head], label, own[dependent]) for head, dependent, label in parse.edges)

    words = sorted(set(lemmas))
    labels = sorted({label for _, label, _ in edges}.union(tags) - {""})
    word_index = {word: position for position, word in enumerate(words)}
    label_index = {label: position for position, label in enumerate(["", *labels], -1)}
    rows = np.array(
        [
            (word_index[head], label_index[label], word_index[dependent])
            for head, label, dependent in edges
        ],
        dtype=np.int64,
    ).reshape(-1, 3)
    return WordGraph(
        words=words,
        vectors=embed(words),
        labels=labels,
        edges=rows[np.lexsort(rows.T[::-1])],
        tokens=np.array([word_index[lemma] for lemma in lemmas], dtype=np.int64),
        tags=np.array([label_index[tag] + 1 for tag in tags], dtype=np.int64),
        offsets=np.array(offsets, dtype=np.int64),
    )
