"""A hash table of rules, and the compiled loops that look rules up in it.

A rule is a directed relation and the directed relations of its body. Its key is a 64-bit
polynomial hash of them, so that the table's size follows the rules found and not the relations.
"""

from functools import reduce

import numpy as np

from ..graph import compile_kernel, invert_relations, is_inverse
from ._arrays import Arrays

MULTIPLIER = 0x5851F42D4C957F2D
INITIAL_KEY = 1
invert_relation, is_inverse_relation = compile_kernel(invert_relations), compile_kernel(is_inverse)


def extend_keys(keys: np.ndarray | int, relations: np.ndarray) -> np.ndarray:
    """Return the keys of rules that are one relation longer."""
    return (keys + relations) * MULTIPLIER


def compute_keys(relations: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """Return the key of each rule."""
    return reduce(extend_keys, bodies.T, extend_keys(INITIAL_KEY, relations))


@compile_kernel
def _find_slot(table: np.ndarray, key: int) -> int:
    """Return the slot that holds the key, or else a free one, which holds zero."""
    mask = len(table) - 1
    slot = (key >> 36) & mask
    while table[slot] != key and table[slot] != 0:
        slot = (slot + 1) & mask
    return slot


@compile_kernel
def find_slots(table: np.ndarray, keys: np.ndarray, insert: bool) -> np.ndarray:
    """Return each key's slot in a table whose length is a power of two."""
    slots = np.empty_like(keys)
    for i in range(len(keys)):
        slots[i] = _find_slot(table, keys[i])
        if insert:
            table[slots[i]] = keys[i]
    return slots


@compile_kernel
def finish_walks(tables: Arrays, walks: Arrays, cap: int, found: np.ndarray) -> np.ndarray:
    """Return the last steps that turn walks into rules, as columns of walk, query and slot."""
    (table, entity_queries, query_relations), (keys, entities) = tables, walks
    n = 0
    for walk in range(len(keys)):
        first, stop = entity_queries[entities[walk]], entity_queries[entities[walk] + 1]
        for query in range(first, stop, max(stop - first - 1, 0) // cap + 1):
            slot = _find_slot(table, (keys[walk] + query_relations[query]) * MULTIPLIER)
            found[0, n], found[1, n], found[2, n] = walk, query, slot
            n += table[slot] != 0
    return found[:, :n]


@compile_kernel
def add_paths(tables: Arrays, relations: np.ndarray, paths: np.ndarray, totals: np.ndarray) -> None:
    """Add paths to their pair's count, weighted count, and best and summed confidences."""
    table, confidences, edge_relations, hub_discounts, edge_weights = tables
    for path in range(len(paths)):
        pair, discount, weight = paths[path, 0], 1.0, np.float32(1)
        key = (INITIAL_KEY + relations[pair]) * MULTIPLIER
        key = (key + edge_relations[paths[path, 1]]) * MULTIPLIER
        for step in range(2, paths.shape[1]):
            key = (key + invert_relation(edge_relations[paths[path, step]])) * MULTIPLIER
            discount *= hub_discounts[paths[path, step]]
        if len(edge_weights):
            for step in range(1, paths.shape[1]):
                weight *= edge_weights[paths[path, step]]
        slot = _find_slot(table, key)
        totals[pair, 0] += 1
        totals[pair, 1] += discount * weight
        for end in range(2):
            column = 2 if end == is_inverse_relation(relations[pair]) else 4
            totals[pair, column] = max(totals[pair, column], weight * confidences[slot, end])
            totals[pair, column + 1] += weight * confidences[slot, end]
