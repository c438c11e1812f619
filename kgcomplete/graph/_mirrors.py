"""Relations that state the same facts. ``s`` mirrors ``r`` if (h, r, t) comes with (t, s, h)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from ._reciprocal import (
    count_directed_relations,
    decode_relations,
    encode_relations,
    invert_relations,
    is_inverse,
)

# Comparing the relations of one pair of entities takes the square of their number.
MAX_RELATIONS_PER_PAIR = 64
# A mirror is always stated if at least this fraction of each side's facts have it.
MIN_MIRROR_OVERLAP = 0.98
_MIN_MIRRORED_PAIRS = 2


def count_shared_facts(triples: np.ndarray, n_relations: int) -> pd.DataFrame:
    """Compare each relation with the directed relations that link some of the same entities.

    A row has ``relation``, the directed relation ``other``, the number of ``shared``
    facts, and the ``size`` of the larger one. Self-loops are left out.
    """
    heads, relations, tails = triples[triples[:, 0] != triples[:, 2]].astype(np.int64, copy=False).T
    keys = np.minimum(heads, tails) * (triples.max(initial=0) + 1) + np.maximum(heads, tails)
    pairs, rows = np.unique(keys, return_inverse=True)
    shape = len(pairs), count_directed_relations(n_relations)
    columns = encode_relations(relations, heads > tails)
    links = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
    links = links[np.diff(links.indptr) <= MAX_RELATIONS_PER_PAIR].astype(np.int64)
    # Each pair was read from its smaller entity only. The inverses read it from the other.
    inverses = invert_relations(np.arange(shape[1]))
    counts = (links.T @ links).tocsr()
    counts = (counts + counts[inverses][:, inverses]).tocoo()
    sizes = counts.diagonal()
    kept = ~is_inverse(counts.row) & (counts.row != counts.col)
    first, second = counts.row[kept].astype(np.int64), counts.col[kept].astype(np.int64)
    frame = {
        "relation": decode_relations(first),
        "other": second,
        "shared": counts.data[kept],
        "size": np.maximum(sizes[first], sizes[second]),
    }
    return pd.DataFrame(frame).sort_values(["relation", "other"], ignore_index=True)


def count_mirrored_facts(triples: np.ndarray, n_relations: int) -> pd.DataFrame:
    """Return ``count_shared_facts`` for inverse directions, with ``other`` as a plain relation.

    ``pairs`` counts the pairs of entities, each of which has two facts of a symmetric relation.
    """
    counts = count_shared_facts(triples, n_relations)
    counts = counts[is_inverse(counts["other"].to_numpy())]
    counts["other"] = decode_relations(counts["other"].to_numpy())
    counts["pairs"] = counts["shared"] // (1 + (counts["relation"] == counts["other"]))
    return counts[counts["relation"] <= counts["other"]]


def find_equivalent_relations(pairs: Iterable[tuple[int, int]], n_relations: int) -> np.ndarray:
    """Return for each directed relation the smallest one that the mirror ``pairs`` equate it to."""
    size = count_directed_relations(n_relations)
    first, second = np.array(list(pairs), dtype=np.int64).reshape(-1, 2).T
    ends = encode_relations(np.r_[first, second]), encode_relations(np.r_[second, first], True)
    links = sparse.coo_array((np.ones(2 * len(first), bool), ends), (size, size))
    components = connected_components(links, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]


def find_mirror_relations(
    triples: np.ndarray, n_relations: int, declared: Iterable[tuple[int, int]] = ()
) -> np.ndarray:
    """Return each relation's mirror, if it is declared or always stated, and otherwise -1.

    ``triples`` are facts. ``declared`` has ``(r, s)`` for inverses and ``(r, r)`` for a symmetric
    relation. Of several mirrors, the result has the smallest.
    """
    counts = count_mirrored_facts(triples, n_relations)
    is_always = counts["shared"] >= MIN_MIRROR_OVERLAP * counts["size"]
    counts = counts[is_always & (counts["pairs"] >= _MIN_MIRRORED_PAIRS)]
    pairs = [*declared, *zip(counts["relation"], counts["other"], strict=True)]
    classes = find_equivalent_relations(pairs, n_relations)
    relations = np.arange(n_relations)
    mirrors = np.full(len(classes), n_relations)
    np.minimum.at(mirrors, classes[encode_relations(relations, True)], relations)
    mirrors = mirrors[classes[encode_relations(relations)]]
    return np.where(mirrors < n_relations, mirrors, -1)


def group_mirrored_triples(triples: np.ndarray, mirrors: np.ndarray | None) -> np.ndarray:
    """Return a group number for each distinct triple. Mirrored triples share theirs."""
    if mirrors is None or not (has_mirror := mirrors[triples[:, 1]] >= 0).any():
        return np.arange(len(triples))
    heads, relations, tails = triples[has_mirror].T
    shape = len(mirrors), *[triples[:, ::2].max() + 1] * 2
    keys = -1 - np.arange(len(triples))
    # All rows of a group have the same mirror, or the same mirror of their mirror.
    keys[has_mirror] = np.minimum(
        np.ravel_multi_index((mirrors[relations], tails, heads), shape),
        np.ravel_multi_index((mirrors[mirrors[relations]], heads, tails), shape),
    )
    return pd.factorize(keys)[0]
