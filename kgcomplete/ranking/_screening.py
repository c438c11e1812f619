"""Cheap columns that tell whether a query has a likely missing answer."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..evidence import compute_relation_statistics, find_keys
from ..graph import FactIndex, IndexedGraph, decode_relations, invert_relations
from ._search import DECIDED_SCORE, Scorer

_QUERIES_PER_BLOCK = 2**16
_MIN_CONFIDENCE = 0.05


class Screening(NamedTuple):
    """A float32 row for each query."""

    columns: np.ndarray
    is_rising: np.ndarray  # whether a higher value of a column never makes a query less promising


def screen_queries(
    scorer: Scorer, graph: IndexedGraph, queries: np.ndarray, relation_priors: np.ndarray
) -> Screening:
    """Describe sorted queries. ``relation_priors`` has a row of rising values for each relation."""
    facts, screening_scorer, blocks = graph.fact_index, scorer.screening_scorer, []
    fan_outs, loop_fractions = compute_relation_statistics(facts)
    confidences = compute_link_confidences(facts, queries)
    for rows in np.array_split(np.arange(len(queries)), len(queries) // _QUERIES_PER_BLOCK + 1):
        block = queries[rows]
        anchors, relations = block.T
        inverses = invert_relations(relations)
        has_no_loop = ~facts.contains(block[:, [0, 1, 0]])
        columns = [
            facts.spans(block)[1],
            facts.degrees[anchors],
            graph.cooccurrence.score_queries(block),
            fan_outs[relations],
            fan_outs[inverses],
        ]
        rising = [
            np.maximum(confidences[rows], loop_fractions[relations] * has_no_loop),
            *relation_priors[decode_relations(relations)].T,
        ]
        if screening_scorer is not None:
            answers, logits = screening_scorer.retrieve(block, 1, graph.filter_index)
            columns.append(facts.spans(np.column_stack([answers, inverses]))[1])
            rising.append(logits[:, 0].clip(-DECIDED_SCORE))
        blocks.append(np.stack([*columns, *rising], axis=1, dtype=np.float32))
    return Screening(np.concatenate(blocks), np.repeat([False, True], [len(columns), len(rising)]))


def compute_link_confidences(facts: FactIndex, queries: np.ndarray) -> np.ndarray:
    """Return how strongly the anchor's other relations imply a new answer of each sorted query.

    This covers inverse, symmetric and similar relations, which similar entities do not reveal.
    """
    width, keys = facts.n_directed_relations, facts.anchors * facts.n_entities + facts.answers
    pairs, rows = np.unique(keys, return_inverse=True)
    ones = np.ones(len(rows), np.float32)
    links = sparse.csr_array((ones, (rows, facts.relations)), (len(pairs), width))
    implies = (sparse.diags_array(1 / (links.sum(axis=0) + 1)) @ (links.T @ links)).tocsr()
    implies.setdiag(0)
    implies.data[implies.data < _MIN_CONFIDENCE] = 0
    implies.eliminate_zeros()
    implied = links @ implies
    implied = (implied - implied.multiply(links)).tocoo()
    implied_keys = pairs[implied.row] // facts.n_entities * width + implied.col
    found, indices = find_keys(queries[:, 0] * width + queries[:, 1], implied_keys)
    confidences = np.zeros(len(queries), np.float32)
    np.maximum.at(confidences, indices, implied.data[found].astype(np.float32))
    return confidences
