"""Bounded searches in the graph of one hierarchical relation. It may have hubs and cycles."""

import numpy as np
from scipy import sparse

from ..graph import FactIndex, compile_kernel
from ._arrays import Arrays, get_arrays, keep_largest

# What a candidate parent is to another entity. An ancestor or descendant is two or more steps away.
KINSHIPS = ("self", "parent", "ancestor", "child", "descendant", "sibling")


class Taxonomy:
    """The links of one directed relation, which leads from child to parent.

    Attributes
    ----------
    parents, children : csr_array of shape (n_entities, n_entities)
        Self-loops are left out.
    first_parents : csr_array
        At most ``max_ancestors`` parents of each entity.
    ancestors : Arrays
        Offsets, entities and distances: each entity itself, then its nearest ancestors in order.
    """

    def __init__(self, facts: FactIndex, relation: int, max_ancestors: int) -> None:
        edges = np.flatnonzero((facts.relations == relation) & (facts.anchors != facts.answers))
        links = (facts.anchors[edges].astype(np.int32), facts.answers[edges].astype(np.int32))
        shape = (facts.n_entities, facts.n_entities)
        self.parents = sparse.csr_array((np.ones(len(edges), np.float32), links), shape)
        self.first_parents = keep_largest(self.parents, max_ancestors)
        self.children = self.parents.T.tocsr()
        self.ancestors = _list_ancestors(get_arrays(self.parents), max_ancestors)

    def sum_by_kinship(self, voters: sparse.csr_array, pairs: Arrays) -> np.ndarray:
        """Return the fraction of each child's ``voters`` with each of ``KINSHIPS`` to the parent.

        The child's descendants do not vote, since they could repeat the fact that is scored. If
        ``voters`` is ``first_parents``, neither does the candidate.
        """
        return _sum_by_kinship(
            self.ancestors, get_arrays(voters), pairs, voters is self.first_parents
        )


def measure_reach(links: sparse.csr_array, pairs: Arrays, cap: int, direct: bool) -> np.ndarray:
    """Search up to ``cap`` entities from each pair's first, with or without the ``direct`` link.

    Returns their number, the greatest distance, and the inverse distance of the pair's second.
    """
    return _measure_reach(get_arrays(links), pairs, cap, direct)


@compile_kernel
def _search_links(
    links: Arrays, start: int, skipped: int, seen: np.ndarray, found: np.ndarray
) -> int:
    """Fill ``found`` breadth first with rows of entity and distance, and return their number."""
    starts, targets, _ = links
    found[0, 0], found[0, 1], seen[start] = start, 0, True
    n_expanded, n = 0, 1
    while n_expanded < n < len(found):
        entity, distance = found[n_expanded, 0], found[n_expanded, 1]
        for edge in range(starts[entity], starts[entity + 1]):
            if n == len(found):
                break
            if not seen[targets[edge]] and (distance or targets[edge] != skipped):
                found[n, 0], found[n, 1], seen[targets[edge]] = targets[edge], distance + 1, True
                n += 1
        n_expanded += 1
    for index in range(n):
        seen[found[index, 0]] = False
    return n


@compile_kernel
def _list_ancestors(parents: Arrays, cap: int) -> Arrays:
    n_entities = len(parents[0]) - 1
    seen, found = np.zeros(n_entities, np.bool_), np.empty((cap + 1, 2), np.int32)
    starts = np.zeros(n_entities + 1, np.int64)
    for entity in range(n_entities):
        starts[entity + 1] = starts[entity] + _search_links(parents, entity, -1, seen, found)
    entities, distances = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16)
    for entity in range(n_entities):
        for index in range(_search_links(parents, entity, -1, seen, found)):
            entities[starts[entity] + index] = found[index, 0]
            distances[starts[entity] + index] = found[index, 1]
    return starts, entities, distances


@compile_kernel
def _measure_reach(links: Arrays, pairs: Arrays, cap: int, direct: bool) -> np.ndarray:
    seen, found = np.zeros(len(links[0]), np.bool_), np.empty((cap + 1, 2), np.int32)
    out = np.zeros((len(pairs[0]), 3), np.float32)
    for pair in range(len(out)):
        other = pairs[1][pair]
        n = _search_links(links, pairs[0][pair], -1 if direct else other, seen, found)
        out[pair, 0], out[pair, 1] = n - 1, found[n - 1, 1]
        for index in range(1, n):
            if found[index, 0] == other:
                out[pair, 2] = 1 / found[index, 1]
    return out


@compile_kernel
def _sum_by_kinship(ancestors: Arrays, voters: Arrays, pairs: Arrays, skip: bool) -> np.ndarray:
    (starts, entities, distances), (offsets, targets, weights) = ancestors, voters
    votes = np.zeros((len(pairs[0]), len(KINSHIPS)), np.float32)
    above = np.full(len(starts), -1, np.int16)  # the distance of each ancestor of the candidate
    for pair in range(len(votes)):
        child, parent, total = pairs[0][pair], pairs[1][pair], 0.0
        for i in range(starts[parent], starts[parent + 1]):
            above[entities[i]] = distances[i]
        for edge in range(offsets[child], offsets[child + 1]):
            voter, kinship = targets[edge], len(KINSHIPS)
            if skip and voter == parent:
                continue
            for i in range(starts[voter], starts[voter + 1]):
                if entities[i] == child:
                    break
                up, down = distances[i], above[entities[i]]
                if down == 0:
                    kinship = min(kinship, up, 2)
                elif up == 0 and down > 0:
                    kinship = 2 + min(down, 2)
                elif up == 1 and down == 1:
                    kinship = min(kinship, 5)
            else:
                total += weights[edge]
                if kinship < len(KINSHIPS):
                    votes[pair, kinship] += weights[edge]
        for kinship in range(len(KINSHIPS) if total else 0):
            votes[pair, kinship] /= total
        for i in range(starts[parent], starts[parent + 1]):
            above[entities[i]] = -1
    return votes
