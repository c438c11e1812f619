"""Paths in one relation's directed graph, without its transitive closure."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..graph import compile_kernel


def build_adjacency(ends: np.ndarray, node_count: int) -> sparse.csr_array:
    """Return the boolean matrix of the edges in a ``(2, n)`` array of heads and tails."""
    return sparse.csr_array((np.ones(ends.shape[1], bool), tuple(ends)), (node_count, node_count))


class Reachability:
    """An index of which entities have a path to which, in memory linear in the edges.

    Its nodes are the strongly connected components, numbered in depth-first post-order. A node
    then reaches only smaller ones, and certainly those of its depth-first subtree.
    """

    def __init__(self, ends: np.ndarray, is_symmetric: bool = False) -> None:
        self._entities, ends = np.unique(ends, return_inverse=True)
        adjacency = build_adjacency(ends, len(self._entities))
        self.node_count, components = connected_components(
            adjacency, directed=not is_symmetric, connection="strong"
        )
        ends = components[ends]
        is_internal = ends[0] == ends[1]
        looped, ends = ends[0, is_internal], ends[:, ~is_internal]
        adjacency = build_adjacency(ends, self.node_count)
        roots = np.flatnonzero(np.bincount(ends[1], minlength=self.node_count) == 0)
        numbers, self._subtree_starts = _number_in_post_order(*_get_rows(adjacency), roots)
        self._nodes = numbers[components]
        self.adjacency = build_adjacency(numbers[ends], self.node_count)
        self._has_cycle = np.bincount(numbers[looped], minlength=self.node_count) > 0

    def find_nodes(self, entities: np.ndarray) -> np.ndarray:
        """Return each entity's node, or -1 if it has no edge."""
        if not self.node_count:
            return np.full(len(entities), -1)
        indices = np.searchsorted(self._entities, entities).clip(max=len(self._entities) - 1)
        return np.where(self._entities[indices] == entities, self._nodes[indices], -1)

    def find_paths(self, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """Return whether a path of one or more edges leads from each head to its tail."""
        sources, targets = self.find_nodes(heads), self.find_nodes(tails)
        has_path = np.zeros(len(heads), dtype=bool)
        rows = np.flatnonzero((targets >= 0) & (targets <= sources))
        sources, targets = sources[rows], targets[rows]
        in_subtree = targets >= self._subtree_starts[sources]
        has_path[rows] = in_subtree & ((sources != targets) | self._has_cycle[sources])
        undecided = np.flatnonzero(~in_subtree)
        undecided = undecided[np.argsort(sources[undecided])]
        if len(undecided):
            has_path[rows[undecided]] = _search_in_batches(
                *_get_rows(self.adjacency), sources[undecided], targets[undecided]
            )
        return has_path


class GrowingGraph:
    """The nodes and edges of a ``Reachability``, to which up to ``capacity`` edges are added."""

    def __init__(self, known: Reachability, node_count: int, capacity: int) -> None:
        self._edge_count = known.adjacency.nnz
        # Row 0 holds each edge's head and the lists of out-edges; row 1, tails and in-edges.
        ends = np.empty((2, self._edge_count + capacity), np.int64)
        ends[:, : self._edge_count] = known.adjacency.nonzero()
        self._lists = ends, np.full((2, node_count), -1), np.empty_like(ends)
        self._visited = np.zeros((2, node_count), bool), np.empty((2, node_count), np.int64)
        self._added_counts = np.zeros((2, node_count), np.int64)
        _link_edges(*self._lists, 0, self._edge_count)

    def add_edge(self, head: int, tail: int, is_transitive: bool, is_acyclic: bool) -> bool:
        """Add an edge unless it closes a cycle, or it or an added edge would be redundant."""
        self._lists[0][:, self._edge_count] = head, tail
        is_added = _add_edge(
            self._lists,
            self._visited,
            self._added_counts,
            self._edge_count,
            is_transitive,
            is_acyclic,
        )
        self._edge_count += is_added
        return is_added


def _get_rows(adjacency: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the targets in one integer type, so that a kernel compiles once."""
    return adjacency.indptr.astype(np.int64, copy=False), adjacency.indices.astype(
        np.int64, copy=False
    )


@compile_kernel
def _number_in_post_order(
    offsets: np.ndarray, successors: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's number, and by number the smallest number in its subtree."""
    node_count = len(offsets) - 1
    numbers, subtree_starts = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    entries, next_edges = np.full(node_count, -1), offsets[:-1].copy()
    stack, number = np.empty(node_count, np.int64), 0
    for root in roots:
        stack[0], depth, entries[root] = root, 0, number
        while depth >= 0:
            node = stack[depth]
            if next_edges[node] == offsets[node + 1]:
                numbers[node], subtree_starts[number] = number, entries[node]
                number, depth = number + 1, depth - 1
                continue
            successor = successors[next_edges[node]]
            next_edges[node] += 1
            if entries[successor] < 0:
                depth += 1
                stack[depth], entries[successor] = successor, number
    return numbers, subtree_starts


@compile_kernel
def _propagate_masks(
    offsets: np.ndarray,
    successors: np.ndarray,
    masks: np.ndarray,
    is_active: np.ndarray,
    block: int,
    lowest: int,
) -> None:
    """Add the masks of a block's nodes to those of their successors, down to ``lowest``."""
    for node in range(64 * block + 63, 64 * block - 1, -1):
        if masks[node]:
            for successor in successors[offsets[node] : offsets[node + 1]]:
                if successor >= lowest:
                    masks[successor] |= masks[node]
                    is_active[successor >> 6] = True


@compile_kernel
def _search_in_batches(
    offsets: np.ndarray, successors: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Answer queries that are sorted by source, with one pass over the nodes per 64 sources."""
    node_count = len(offsets) - 1
    # A node's mask has a bit for each source that reaches it. Blocks of 64 empty masks are skipped.
    masks, is_active = np.zeros(node_count + 64, np.int64), np.zeros(node_count // 64 + 1, np.bool_)
    has_path, start = np.empty(len(sources), np.bool_), 0
    bits = np.empty(len(sources), np.int64)
    while start < len(sources):
        stop, source_count, lowest = start, 0, node_count
        while stop < len(sources):
            if stop == start or sources[stop] != sources[stop - 1]:
                if source_count == 64:
                    break
                masks[sources[stop]], is_active[sources[stop] >> 6] = 1 << source_count, True
                source_count += 1
            bits[stop], lowest = masks[sources[stop]], min(lowest, targets[stop])
            stop += 1
        first_block, last_block = lowest >> 6, sources[stop - 1] >> 6
        for block in range(last_block, first_block - 1, -1):
            if is_active[block]:
                _propagate_masks(offsets, successors, masks, is_active, block, lowest)
        for query in range(start, stop):
            has_path[query] = masks[targets[query]] & bits[query] != 0
        for block in range(first_block, last_block + 1):
            if is_active[block]:
                masks[64 * block : 64 * block + 64] = 0
                is_active[block] = False
        start = stop
    return has_path


@compile_kernel
def _link_edges(
    ends: np.ndarray, first_edges: np.ndarray, next_edges: np.ndarray, start: int, stop: int
) -> None:
    """Prepend edges to the linked lists of both their ends."""
    for edge in range(start, stop):
        for side in range(2):
            next_edges[side, edge] = first_edges[side, ends[side, edge]]
            first_edges[side, ends[side, edge]] = edge


@compile_kernel
def _search_both_ways(
    lists: tuple, visited: tuple, starts: tuple, skipped_edge: int, costs: np.ndarray | None
) -> tuple[int, int]:
    """Search forwards from ``starts[0]`` and backwards from ``starts[1]``, until one side ends.

    The side that has cost less takes the next edge, so the time is that of the smaller side.
    Return that side and the length of its queue. Without ``costs``, which each side pays per node,
    the search also ends where the sides meet, and then returns the side -1.
    """
    (ends, first_edges, next_edges), (marks, queues) = lists, visited
    spent, indices, sizes, edges = np.zeros((4, 2), np.int64)
    for side in range(2):
        node = starts[side]
        marks[side, node], queues[side, 0], sizes[side] = True, node, 1
        edges[side] = first_edges[side, node]
        if costs is not None:
            spent[side] = costs[1 - side, node]
    while True:
        side = int(spent[1] < spent[0])
        edge, spent[side] = edges[side], spent[side] + 1
        if edge < 0:
            indices[side] += 1
            if indices[side] == sizes[side]:
                break
            edges[side] = first_edges[side, queues[side, indices[side]]]
            continue
        node, edges[side] = ends[1 - side, edge], next_edges[side, edge]
        if edge == skipped_edge:
            continue
        if costs is None and marks[1 - side, node]:
            side = -1
            break
        if not marks[side, node]:
            marks[side, node], queues[side, sizes[side]] = True, node
            sizes[side] += 1
            if costs is not None:
                spent[side] += costs[1 - side, node]
    for own in range(2):
        for index in range(sizes[own]):
            marks[own, queues[own, index]] = False
    return side, sizes[side]


@compile_kernel
def _has_path(lists: tuple, visited: tuple, source: int, target: int, skipped_edge: int) -> bool:
    return _search_both_ways(lists, visited, (source, target), skipped_edge, None)[0] < 0


@compile_kernel
def _add_edge(
    lists: tuple,
    visited: tuple,
    added_counts: np.ndarray,
    edge: int,
    is_transitive: bool,
    is_acyclic: bool,
) -> bool:
    ends, first_edges, next_edges = lists
    head, tail = ends[0, edge], ends[1, edge]
    if is_acyclic and _has_path(lists, visited, tail, head, edge):
        return False
    if is_transitive and _has_path(lists, visited, head, tail, edge):
        return False
    _link_edges(ends, first_edges, next_edges, edge, edge + 1)
    if not is_transitive:
        return True
    # An added edge can only become redundant if it leads from before head to after tail.
    side, size = _search_both_ways(lists, visited, (tail, head), edge, added_counts)
    for node in visited[1][side, :size].copy():
        other = first_edges[1 - side, node]
        other = next_edges[1 - side, edge] if other == edge else other
        for _ in range(added_counts[1 - side, node]):  # they precede the known edges
            if _has_path(lists, visited, ends[0, other], ends[1, other], other):
                first_edges[0, head], first_edges[1, tail] = next_edges[:, edge]
                return False
            other = next_edges[1 - side, other]
    added_counts[0, head] += 1
    added_counts[1, tail] += 1
    return True
