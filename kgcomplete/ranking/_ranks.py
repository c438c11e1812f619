"""Filtered ranks."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..graph import FactIndex, FactUnion, add_inverse_triples, expand_runs
from ._search import (
    Block,
    Scorer,
    generate_shortlists,
    index_cells,
    mask_shortlists,
    score_shortlists,
)

_VALUES_PER_STEP = 2**18  # comparisons stay in the processor's cache


class Ranks(NamedTuple):
    """For each triple, its tail's value in row 0 and its head's in row 1."""

    ranks: np.ndarray
    shortlisted: np.ndarray

    def mrr(self, weights: np.ndarray | None = None) -> float:
        """Return the mean reciprocal rank, with an optional weight for each triple."""
        return float(np.average((1 / self.ranks).mean(axis=0), weights=weights))


def compute_filtered_ranks(
    scorer: Scorer,
    triples: np.ndarray,
    filter_index: FactIndex | FactUnion,
    known: np.ndarray | None = None,
    candidates: np.ndarray | None = None,
) -> Ranks:
    """Rank each ``(h, r, t)`` row's tail and head among ``candidates`` or all entities.

    ``filter_index`` is what the model never suggests. It, ``known``, the rows themselves and
    entailed triples are no negatives. Ties get their mean rank, and a row that holds -1, for an
    unseen label, ties with everything.
    """
    n_entities, n_relations = filter_index.n_entities, filter_index.n_relations
    seen = (triples >= 0).all(axis=1)
    tested = FactIndex(triples[seen], n_entities, n_relations)
    filtered = tested if known is None else tested.union(known)

    n_edges, queries = 2 * len(tested), tested.queries
    edge_ranks, edge_shortlisted = np.empty(n_edges), np.empty(n_edges, dtype=bool)
    # A tested triple that the model knows must still compete for the shortlist.
    for block in generate_shortlists(
        scorer, queries, filter_index, scorer.shortlist_size, candidates, exempt=tested
    ):
        block_queries = queries[block.indices]
        rows, edges = expand_runs(*tested.spans(block_queries))
        edge_ranks[edges], edge_shortlisted[edges] = _rank_block(
            block,
            scorer,
            rows,
            tested.answers[edges],
            block_queries,
            filtered,
        )

    columns = tested.find_edges(add_inverse_triples(triples[seen])).reshape(2, -1)
    ranks = np.full(
        (2, len(triples)), ((n_entities if candidates is None else len(candidates)) + 1) / 2
    )
    shortlisted = np.zeros((2, len(triples)), dtype=bool)
    ranks[:, seen], shortlisted[:, seen] = edge_ranks[columns], edge_shortlisted[columns]
    return Ranks(ranks, shortlisted)


def _rank_block(
    block: Block,
    scorer: Scorer,
    rows: np.ndarray,
    answers: np.ndarray,
    queries: np.ndarray,
    filtered: FactIndex,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ranks of ``answers`` to the block's queries at ``rows``, and which are listed."""
    scores = score_shortlists(scorer, block)
    ranks, shortlisted = np.empty(len(rows)), np.zeros(len(rows), dtype=bool)
    listed, columns = np.nonzero(block.triples[:, :, 2][rows] == answers[:, None])
    shortlisted[listed] = True
    own_scores = torch.from_numpy(scores[rows[listed], columns])
    scores[filtered.contains(block.triples.reshape(-1, 3)).reshape(scores.shape)] = -np.inf
    scores[scorer.find_entailed(scores)] = -np.inf
    ranks[listed] = rank_among_negatives(torch.from_numpy(scores), rows[listed], own_scores)

    rows, answers = rows[~shortlisted], answers[~shortlisted]
    own_logits = block.logits[index_cells(rows, answers)]
    mask_shortlists(block)
    block.logits[index_cells(*filtered.get_answers(queries))] = -torch.inf
    n_ahead = (scores > -np.inf).sum(axis=1)[rows]
    ranks[~shortlisted] = n_ahead + rank_among_negatives(block.logits, rows, own_logits)
    return ranks, shortlisted


def rank_among_negatives(negatives: Tensor, rows: np.ndarray, values: Tensor) -> np.ndarray:
    """Rank each value among its row of ``negatives``, which excludes it. Ties get the mean rank."""
    if not len(rows):
        return np.empty(0)
    step = max(1, _VALUES_PER_STEP // negatives.shape[1])
    parts = torch.from_numpy(rows).to(negatives.device).split(step)
    # The signs sum to (better - worse), and filtered candidates count as worse.
    signs = [
        negatives.index_select(0, part).sub_(value[:, None]).sign_().sum(dim=1)
        for part, value in zip(parts, values.split(step), strict=True)
    ]
    return 1 + (negatives.shape[1] + torch.cat(signs).cpu().numpy().astype(float)) / 2
