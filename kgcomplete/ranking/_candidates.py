"""The search of a whole graph for triples that may be missing."""

from collections.abc import Iterator

import numpy as np

from ..graph import FactIndex, FactUnion, RelationCooccurrence, decode_relations, unique_rows
from ._retrieval import is_large_graph
from ._search import ENTRIES_PER_PROPOSAL, Scorer, generate_shortlists

POOL_SIZE = 100_000  # the fewest triples that a search looks at, so a small graph is searched whole
_NEW_QUERIES = 20_000  # spread over the anchors, each of which gets at least two
_MIN_ANSWERS = 4
_MAX_ANSWERS = 1024
_RETRIEVED_PER_BLOCK = 2**16


def generate_queries(
    facts: FactIndex,
    cooccurrence: RelationCooccurrence,
    anchors: np.ndarray | None = None,
    relations: np.ndarray | None = None,
) -> np.ndarray:
    """Return the queries that are worth asking about these entities and relations.

    They are those that have answers already, and each anchor's likeliest others: the relations
    that entities with its relations tend to have.
    """
    width = facts.n_directed_relations
    anchors = np.arange(facts.n_entities) if anchors is None else np.unique(anchors)
    allowed = (
        np.ones(width, bool)
        if relations is None
        else np.isin(decode_relations(np.arange(width)), relations)
    )
    answered = facts.queries
    found = [answered[np.isin(answered[:, 0], anchors) & allowed[answered[:, 1]]]]
    n_new = int(np.clip(_NEW_QUERIES // max(len(anchors), 1), 2, width))
    for block in np.array_split(anchors, len(anchors) * width // 2**22 + 1):
        expected = cooccurrence.score_anchors(block) + 1e-6
        expected[cooccurrence.has[block].nonzero()] = 0
        expected *= allowed
        best = np.argpartition(-expected, n_new - 1, axis=1)[:, :n_new]
        rows, columns = np.nonzero(np.take_along_axis(expected, best, axis=1) > 0)
        found.append(np.column_stack([block[rows], best[rows, columns]]))
    return unique_rows(np.concatenate(found))[0]


def generate_candidates(
    scorer: Scorer,
    queries: np.ndarray,
    filter_index: FactUnion,
    answers_per_query: int,
    *,
    exhaustive: bool = False,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, in blocks, the queries' likeliest directed triples and the index of each one's query.

    A query with many answers misses many too, so it gets a longer shortlist. In a large graph the
    answers are retrieved, unless ``exhaustive`` asks for the logits of all entities.
    """
    requested = max(answers_per_query, _MIN_ANSWERS) + filter_index.counts(queries) // 4
    limit = max(_MAX_ANSWERS, answers_per_query)
    sizes = np.minimum(2 ** np.round(np.log2(requested)), limit).astype(int)
    retrieves = not exhaustive and is_large_graph(filter_index.n_entities)
    generate_blocks = _generate_retrieved if retrieves else _generate_shortlisted
    for size in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == size)
        for triples, indices in generate_blocks(scorer, queries[members], filter_index, size):
            yield triples, members[indices]


def _generate_shortlisted(
    scorer: Scorer, queries: np.ndarray, filter_index: FactUnion, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for block in generate_shortlists(scorer, queries, filter_index, size, approximate=True):
        is_present = block.is_present
        yield block.triples[is_present], block.indices[is_present.nonzero()[0]]


def _generate_retrieved(
    scorer: Scorer, queries: np.ndarray, filter_index: FactUnion, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for indices in np.array_split(
        np.arange(len(queries)), len(queries) // max(_RETRIEVED_PER_BLOCK // size, 1) + 1
    ):
        block = queries[indices]
        proposals = scorer.propose(block, size // ENTRIES_PER_PROPOSAL)
        answers = np.hstack([scorer.retrieve(block, size, filter_index).answers, proposals])
        answers.sort(axis=1)
        rows, columns = np.nonzero(np.diff(answers, prepend=-1))  # no padding and no duplicates
        triples = np.column_stack([block[rows], answers[rows, columns]])
        is_new = ~filter_index.contains(triples)
        yield triples[is_new], indices[rows[is_new]]
