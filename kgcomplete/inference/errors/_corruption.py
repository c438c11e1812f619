"""Synthetic errors, which are all that the search for real ones learns from."""

from enum import IntEnum

import numpy as np

from ...graph import FactIndex, decode_reciprocal, encode_reciprocal, invert_triples

# How often a wrong answer is that of a random fact of the relation, any of the relation's distinct
# answers, in a hierarchy the end of a short walk from the right answer, and any entity.
_SOURCE_FRACTIONS = [0.35, 0.35, 0.15, 0.15]
_WRONG_ANCHOR_FRACTION = 0.2


class Kind(IntEnum):
    """A fact, or a corruption whose new end has, or has not, that role in some fact."""

    FACT = 0
    SAME_ROLE = 1
    NEW_ROLE = 2


def orient_triples(triples: np.ndarray, facts: FactIndex) -> np.ndarray:
    """Read each ``(h, r, t)`` row from the end at which its relation has fewer answers."""
    n_queries = np.bincount(facts.query_relations, minlength=facts.n_directed_relations)
    forward = encode_reciprocal(triples)
    backward = invert_triples(forward)
    return np.where(n_queries[forward[:, 1:2]] >= n_queries[backward[:, 1:2]], forward, backward)


def corrupt_facts(
    triples: np.ndarray, facts: FactIndex, hierarchies: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each ``(h, r, t)`` row with another head or tail, and the result's ``Kind``."""
    directed = orient_triples(triples, facts)
    is_inverted = random.random(len(triples)) < _WRONG_ANCHOR_FRACTION
    directed[is_inverted] = invert_triples(directed[is_inverted])
    # An answer of a directed relation is an anchor of its inverse.
    answers, inverses, _ = invert_triples(directed).T
    walked = _draw_neighbours(answers, facts, random)
    walked = np.where(
        random.random(len(walked)) < 0.5, walked, _draw_neighbours(walked, facts, random)
    )
    popular = _draw_anchors(inverses, facts.edges, random)
    choices = [
        popular,
        _draw_anchors(inverses, facts.queries, random),
        np.where(np.isin(triples[:, 1], hierarchies) & (walked != directed[:, 0]), walked, popular),
        random.choice(np.flatnonzero(facts.degrees), len(triples)),
    ]
    sources = random.choice(len(choices), len(triples), p=_SOURCE_FRACTIONS)
    directed[:, 2] = np.choose(sources, choices)
    kinds = np.where(facts.spans(invert_triples(directed))[1], Kind.SAME_ROLE, Kind.NEW_ROLE)
    return decode_reciprocal(directed), np.where(facts.contains(directed), Kind.FACT, kinds)


def _draw_anchors(
    relations: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return for each directed relation the anchor of one of its edges or queries in ``rows``."""
    rows = rows[np.argsort(rows[:, 1], kind="stable")]
    starts, stops = (np.searchsorted(rows[:, 1], relations, side) for side in ("left", "right"))
    return rows[random.integers(starts, stops), 0]


def _draw_neighbours(
    entities: np.ndarray, facts: FactIndex, random: np.random.Generator
) -> np.ndarray:
    starts = facts.entity_starts
    return facts.answers[random.integers(starts[entities], starts[entities + 1])]
