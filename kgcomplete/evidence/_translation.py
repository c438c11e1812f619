"""How the words of a name change along a relation, as from "oak" to "tree"."""

import numpy as np
from scipy import sparse

from ..graph import compile_kernel
from ._arrays import Arrays, get_arrays


class WordTranslation:
    """The probability that a link's target adds a word, given a word of its source.

    Parameters
    ----------
    fractions : csr_array of shape (n_entities, n_words)
        The weights of each name's words, which sum to one.
    links : csr_array of shape (n_entities, n_entities)
        From source to target.
    """

    def __init__(self, fractions: sparse.csr_array, links: sparse.csr_array) -> None:
        self._fractions = fractions
        sources, targets = (fractions[entities].sign() for entities in links.nonzero())
        self.counts = (sources.T @ (targets - targets.multiply(sources))).tocsr().sorted_indices()
        self.totals = sources.sum(axis=0)

    def score_pairs(
        self, sources: np.ndarray, targets: np.ndarray, known: np.ndarray
    ) -> np.ndarray:
        """Return how well each source's words explain the target's, without the link itself.

        A word has the probability 1 if the source has it, and else the highest that a word of the
        source gives it. The columns are their minimum, and the weighted mean of their roots.
        """
        tables = get_arrays(self._fractions), get_arrays(self.counts)
        return _score_pairs(*tables, self.totals, (sources, targets, known))


@compile_kernel
def _score_pairs(names: Arrays, table: Arrays, totals: np.ndarray, pairs: Arrays) -> np.ndarray:
    (starts, words, fractions), (offsets, added, counts) = names, table
    out = np.zeros((len(pairs[0]), 2), np.float32)
    for pair in range(len(out)):
        source, target, own = pairs[0][pair], pairs[1][pair], pairs[2][pair]
        for i in range(starts[target], starts[target + 1]):
            best = 0.0
            for word in words[starts[source] : starts[source + 1]]:
                first, stop = offsets[word], offsets[word + 1]
                index = first + np.searchsorted(added[first:stop], words[i])
                if word == words[i]:
                    best = 1.0
                elif index < stop and added[index] == words[i]:
                    best = max(best, min((counts[index] - own) / (totals[word] - own + 1), 1.0))
            out[pair, 0] = best if i == starts[target] else min(out[pair, 0], best)
            out[pair, 1] += fractions[i] * np.sqrt(best)
    return out
