"""The scored triples that a calibration is fitted to."""

from typing import NamedTuple

import numpy as np

from ..graph import FactUnion, decode_reciprocal, decode_relations, encode_reciprocal
from ..ranking import POOL_SIZE, Scorer, TypedScorer, generate_candidates
from ..training import ValidationSplit

_SAMPLED_QUERIES = 20_000
_FITTED_NEGATIVES = 20_000


class Sample(NamedTuple):
    """Triples, each weighted by the number that it stands for."""

    scores: np.ndarray
    relations: np.ndarray
    is_cold_start: np.ndarray
    pairs: np.ndarray  # the same number for triples of the same two entities
    truth: np.ndarray
    weights: np.ndarray

    def select(self, rows: np.ndarray) -> Sample:
        """Return these rows."""
        return Sample(*(column[rows] for column in self))


def draw_sample(
    folds: list[tuple[Scorer, ValidationSplit]], random: np.random.RandomState
) -> Sample:
    """Return the labelled validation rows, or else what a search of each fold's graph meets."""
    if folds[0][1].is_labelled:
        ((scorer, split),) = folds
        triples, truth = split.get_labelled_triples()
        return _build_sample(scorer, split, encode_reciprocal(triples), truth, np.ones(len(truth)))
    parts = [_sample_search(scorer, split, len(folds), random) for scorer, split in folds]
    sample = Sample(*map(np.concatenate, zip(*parts, strict=True)))
    # Negatives are thinned by rank, so that the few high ones, which matter, all stay.
    ranks = np.empty(len(sample.scores))
    for rows in map(np.flatnonzero, (sample.is_cold_start, ~sample.is_cold_start)):
        ranks[rows[np.argsort(-sample.scores[rows], kind="stable")]] = np.arange(1, len(rows) + 1)
    keep_probability = np.where(sample.truth, 1, np.minimum(1, _FITTED_NEGATIVES / 2 / ranks))
    sample = sample._replace(weights=sample.weights / keep_probability)
    return sample.select(random.random_sample(len(ranks)) < keep_probability)


def _sample_search(
    scorer: Scorer, split: ValidationSplit, n_folds: int, random: np.random.RandomState
) -> Sample:
    """Queries with a held-out answer alone would make every query look likely to have one.

    So the others are sampled too, and weighted by the number that each stands for.
    """
    graph, queries = split.graph, split.search_queries
    is_answered = graph.validation_index.spans(queries)[1] > 0
    chance = min(1, _SAMPLED_QUERIES / n_folds / max(int((~is_answered).sum()), 1))
    chances = np.where(is_answered, 1, chance)
    is_drawn = random.random_sample(len(queries)) < chances
    blocks = generate_candidates(
        TypedScorer(scorer, split.constraints),
        queries[is_drawn],
        FactUnion(graph.fact_index, graph.negative_index),
        POOL_SIZE // n_folds // len(queries),
    )
    triples, query_indices = map(np.concatenate, zip(*blocks, strict=True))
    is_open = split.constraints.compute_verdicts(decode_reciprocal(triples)) == 0
    is_open &= split.find_labelled(triples)
    triples, query_indices = triples[is_open], query_indices[is_open]
    truth = graph.validation_index.contains(triples)
    return _build_sample(scorer, split, triples, truth, 1 / chances[is_drawn][query_indices])


def _build_sample(
    scorer: Scorer,
    split: ValidationSplit,
    directed_triples: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
) -> Sample:
    return Sample(
        scorer.score_triples(directed_triples) if len(directed_triples) else np.empty(0),
        decode_relations(directed_triples[:, 1]),
        split.graph.has_cold_start_entity(directed_triples),
        np.sort(directed_triples[:, ::2]) @ np.array([len(split.graph.entities), 1]),
        truth,
        weights,
    )
