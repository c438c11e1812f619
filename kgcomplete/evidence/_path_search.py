"""Find the paths of one, two or three steps between the ends of triples."""

from collections.abc import Iterator

import numpy as np

from ..graph import FactIndex, compile_kernel, invert_relations
from ._arrays import Arrays
from ._batch import Pairs
from ._constants import EvidenceConstants
from ._rule_table import invert_relation

BUFFER_PATHS = 2**16


def find_paths(
    graph: FactIndex, pairs: Pairs, length: int, min_relation: int, constants: EvidenceConstants
) -> Iterator[np.ndarray]:
    """Yield blocks of paths that visit no entity twice and are not the triple itself.

    A path is a row: its pair's index, then its edges from the anchor on. The first edge points
    away from the anchor and the others point back to it. One of its directed relations must be at
    least ``min_relation``. Each block is overwritten by the next.
    """
    marks = np.zeros(graph.n_entities, np.int32)
    chain = np.empty(graph.degrees.max(initial=0) + 1, np.int32)
    buffer = np.empty((max(BUFFER_PATHS, constants.max_paths), 1 + length), np.int64)
    arrays = (graph.entity_starts, graph.relations, graph.answers, *pairs[:3], marks, chain)
    caps = (constants.max_scanned_edges, constants.max_three_step_edges, constants.max_paths)
    done = 0
    while done < len(pairs.anchors):
        done, n_paths = _search_paths(arrays, done, min_relation, caps, buffer)
        yield buffer[:n_paths]


def get_path_bodies(graph: FactIndex, paths: np.ndarray) -> np.ndarray:
    """Return the directed relations along each path, from the anchor to the answer."""
    bodies = graph.relations[paths[:, 1:]]
    bodies[:, 1:] = invert_relations(bodies[:, 1:])
    return bodies


@compile_kernel
def _search_paths(
    arrays: Arrays, pair: int, min_relation: int, caps: tuple[int, int, int], paths: np.ndarray
) -> tuple[int, int]:
    starts, edge_relations, targets, anchors, relations, answers, marks, chain = arrays
    max_scanned, max_three_step, max_paths = caps
    length, n = paths.shape[1] - 1, 0
    while pair < len(anchors) and n + max_paths <= len(paths):
        # marks[x] starts a chain of the anchor's edges to x, counted from one.
        anchor = anchors[pair]
        base = starts[anchor] - 1
        for edge in range(starts[anchor], starts[anchor + 1]):
            chain[edge - base] = marks[targets[edge]]
            marks[targets[edge]] = edge - base
        while pair < len(anchors) and anchors[pair] == anchor and n + max_paths <= len(paths):
            answer, limit = answers[pair], n + max_paths
            first, degree = starts[answer], starts[answer + 1] - starts[answer]
            if length == 1:
                # Both edges of a self-loop are the triple itself.
                own, link = relations[pair], marks[answer]
                loop = invert_relation(own) if answer == anchor else own
                while link and n < limit:
                    relation = edge_relations[base + link]
                    if relation not in (own, loop) and relation >= min_relation:
                        paths[n, 0], paths[n, 1] = pair, base + link
                        n += 1
                    link = chain[link]
            elif answer != anchor and degree:
                fan_out = max(max_three_step // degree, 4)
                for last in range(first, first + degree, (degree - 1) // max_scanned + 1):
                    near = targets[last]
                    if (length == 2 and not marks[near]) or near in (anchor, answer):
                        continue
                    middle, stop, step = last, last + 1, 1
                    if length == 3:
                        middle, stop = starts[near], starts[near + 1]
                        step = (stop - middle - 1) // fan_out + 1
                    while middle < stop:
                        far = targets[middle]
                        link = marks[far]
                        if link and (length == 2 or far not in (anchor, answer, near)):
                            highest = max(edge_relations[middle], edge_relations[last])
                            while link and n < limit:
                                if max(highest, edge_relations[base + link]) >= min_relation:
                                    paths[n, 0], paths[n, 1] = pair, base + link
                                    paths[n, 2], paths[n, length] = middle, last
                                    n += 1
                                link = chain[link]
                        middle += step
            pair += 1
        for edge in range(starts[anchor], starts[anchor + 1]):
            marks[targets[edge]] = 0
    return pair, n
