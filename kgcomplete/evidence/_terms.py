"""TF-IDF tables of the entities' texts, and products of their rows."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import compile_kernel
from ._arrays import Arrays, count_in_reference, get_arrays, rank_within_runs
from ._constants import EvidenceConstants
from ._vectors import insert_neighbour
from ._words import Words


class Terms:
    """One row of length one per entity, with document frequencies from the reference entities.

    Attributes
    ----------
    stems : ndarray
        The term of each word of the vocabulary.
    names, trigrams, texts : csr_array
        The stems of the name, its letter trigrams, and the stems of the name and the description.
    """

    def __init__(self, words: Words, constants: EvidenceConstants) -> None:
        length = constants.stem_length
        truncated = [word[:length] if word.isalpha() else word for word in words.vocabulary]
        self.stems = pd.factorize(np.array(truncated, object))[0]
        shape = (len(words.name_ids), len(self.stems) + 1)
        names, descriptions = (
            count_terms(texts.entities, self.stems[texts.words], shape)
            for texts in (words.names, words.descriptions)
        )
        self.names, self.trigrams, self.texts = (
            compute_tf_idf(counts, words.is_reference, constants.max_terms)
            for counts in (names, _count_trigrams(words.spellings), names + descriptions)
        )


def count_terms(entities: np.ndarray, terms: np.ndarray, shape: tuple) -> sparse.csr_array:
    """Return how often each entity has each term."""
    indices = (entities.astype(np.int32), terms.astype(np.int32))
    return sparse.csr_array((np.ones(len(terms), np.float32), indices), shape=shape)


def _count_trigrams(spellings: np.ndarray) -> sparse.csr_array:
    padded = np.pad(spellings, ((0, 0), (1, 1)))
    entities, offsets = np.nonzero(spellings)
    keys = sum(padded[entities, offsets + i].astype(np.int64) << 21 * i for i in range(3))
    terms, distinct = pd.factorize(keys)
    return count_terms(entities, terms, (len(spellings), len(distinct) + 1))


def compute_tf_idf(
    counts: sparse.csr_array, is_reference: np.ndarray, max_terms: int
) -> sparse.csr_array:
    """Weight each entity's ``max_terms`` rarest terms by their IDF, to a row of length one."""
    entities, terms = counts.tocoo().coords
    frequencies = count_in_reference(terms, is_reference[entities])
    order = np.argsort(entities * np.int64(counts.shape[0] + 1) + frequencies, kind="stable")
    kept = order[rank_within_runs(entities) < max_terms]
    entities = entities[kept]
    weights = np.log((is_reference.sum() + 1 + ~is_reference[entities]) / frequencies[kept])
    weights /= np.sqrt(np.bincount(entities, weights**2))[entities]
    return sparse.csr_array((weights.astype(np.float32), (entities, terms[kept])), counts.shape)


def dot_rows(
    left: sparse.csr_array, right: sparse.csr_array, anchors: np.ndarray, answers: np.ndarray
) -> np.ndarray:
    """Return ``left[anchor] @ right[answer]`` for each pair. Runs of one anchor share work."""
    return _dot_rows(get_arrays(left), get_arrays(right), (anchors, answers), left.shape[1])


@compile_kernel
def _dot_rows(left: Arrays, right: Arrays, pairs: Arrays, width: int) -> np.ndarray:
    left_starts, left_terms, left_weights = left
    (starts, terms, weights), (anchors, answers) = right, pairs
    dense, out, pair = np.zeros(width, np.float32), np.empty(len(anchors), np.float32), 0
    while pair < len(anchors):
        anchor = anchors[pair]
        for i in range(left_starts[anchor], left_starts[anchor + 1]):
            dense[left_terms[i]] = left_weights[i]
        while pair < len(anchors) and anchors[pair] == anchor:
            dot = np.float32(0)
            for i in range(starts[answers[pair]], starts[answers[pair] + 1]):
                dot += dense[terms[i]] * weights[i]
            out[pair] = dot
            pair += 1
        for i in range(left_starts[anchor], left_starts[anchor + 1]):
            dense[left_terms[i]] = 0
    return out


def find_nearest_rows(
    queries: sparse.csr_array,
    targets: sparse.csr_array,
    is_target: np.ndarray,
    constants: EvidenceConstants,
) -> Arrays:
    """Return each query's ``n_neighbours`` other targets of highest dot product, with those.

    Candidates come from the highest entries of the query's rarest terms. Padding is -1.
    """
    entries = targets.tocoo()
    rows, terms = entries.coords
    order = np.lexsort((-entries.data, terms))
    order = order[is_target[rows[order]]]
    order = order[rank_within_runs(terms[order]) < constants.max_postings]
    postings = sparse.csr_array((entries.data[order], (terms[order], rows[order])), targets.T.shape)
    n, k = len(is_target), constants.n_neighbours
    candidates = np.full((n, 2 * k), -1), np.zeros((n, 2 * k), np.float32)
    _search_postings(
        get_arrays(queries), get_arrays(postings), candidates, constants.max_query_postings
    )
    rows, ranks = np.nonzero(candidates[0] >= 0)
    candidates[1][rows, ranks] = dot_rows(queries, targets, rows, candidates[0][rows, ranks])
    order = np.argsort(-candidates[1], axis=1, kind="stable")[:, :k]
    return tuple(np.take_along_axis(table, order, axis=1) for table in candidates)


@compile_kernel
def _search_postings(queries: Arrays, postings: Arrays, nearest: Arrays, cap: int) -> None:
    (starts, terms, weights), (term_starts, targets, target_weights) = queries, postings
    totals, touched = np.zeros(len(starts), np.float32), np.empty(len(starts), np.int64)
    for row in range(len(starts) - 1):
        n, n_read, threshold = 0, 0, 0.0
        own = terms[starts[row] : starts[row + 1]]
        lengths = term_starts[own + 1] - term_starts[own]
        for i in starts[row] + np.argsort(lengths * np.int64(len(term_starts)) + own):
            if (n_read := n_read + lengths[i - starts[row]]) > cap:
                break
            for j in range(term_starts[terms[i]], term_starts[terms[i] + 1]):
                touched[n] = targets[j]
                n += totals[targets[j]] == 0
                totals[targets[j]] += weights[i] * target_weights[j]
        for target in touched[:n]:
            if totals[target] > threshold and target != row:
                threshold = insert_neighbour(row, target, totals[target], nearest)
            totals[target] = 0
