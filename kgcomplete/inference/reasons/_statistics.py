"""Objections to a triple from counts over the graph. A known fact is left out of its own counts."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...evidence import Citation, to_facts
from ...graph import IndexedGraph, decode_relations, invert_relations, is_inverse
from ._reason import Fact, Reason, format_fact, format_facts, format_role

_PRIOR_COUNT = 5
_MAX_OTHER_ANSWERS = 3
_MIN_STRENGTH = 0.9
_MIN_EXPECTED_COUNT = 3
_MAX_OBSERVED_FRACTION = 0.1  # of the count that chance would give
_SIGNIFICANCE_LEVEL = 0.01
_MAX_TESTED_FACTS = 32
_MAX_GROUP_SIZE = 20_000
_MAX_EXCLUSIONS = 2
_MIN_REJECTIONS = 3


class _Anchors(NamedTuple):
    """The entities that have an answer for one directed relation."""

    entities: np.ndarray  # sorted
    sorted_sizes: np.ndarray  # their numbers of answers
    role_counts: np.ndarray  # how many of them have each directed relation


class GraphStatistics:
    """Each method takes a *side*: a triple read from one end, as (anchor, relation, answer)."""

    def __init__(self, graph: IndexedGraph) -> None:
        self._graph, self._facts = graph, graph.fact_index
        self._role_counts = self._count_roles(self._facts.query_relations)
        self._anchors: dict[int, _Anchors] = {}

    def _count_roles(self, relations: np.ndarray) -> np.ndarray:
        return np.bincount(relations, minlength=self._facts.n_directed_relations)

    def _get_anchors(self, relation: int) -> _Anchors:
        if relation not in self._anchors:
            facts = self._facts
            queries = np.flatnonzero(facts.query_relations == relation)
            entities = facts.anchors[facts.query_starts[queries]]
            roles = self._count_roles(self._graph.cooccurrence.has[entities].indices)
            self._anchors[relation] = _Anchors(entities, np.sort(facts.query_sizes[queries]), roles)
        return self._anchors[relation]

    def _get_answers(self, anchor: int, relation: int) -> np.ndarray:
        (start,), (count,) = self._facts.spans(np.array([[anchor, relation]]))
        return self._facts.answers[start : start + count]

    def compute_single_answer_fraction(self, relation: int) -> float:
        """Return the smoothed fraction of a directed relation's anchors that have one answer."""
        sizes = self._get_anchors(relation).sorted_sizes
        return float(np.searchsorted(sizes, 2) / (len(sizes) + _PRIOR_COUNT))

    def find_objections(self, side: Fact) -> Iterator[Reason]:
        """Yield what is unusual about the anchor having this answer."""
        if side[0] != side[2]:  # a self-loop would count on both sides
            answers = self._get_answers(*side[:2])
            others = answers[answers != side[2]]
            is_known = len(others) < len(answers)
            if len(others):
                yield from self._check_cardinality(side, others, is_known)
            else:
                yield from self._check_role(side, is_known)
            yield from self._check_exclusion(side, len(answers) > 0)
        yield from self._check_rejections(side)

    def _check_cardinality(self, side: Fact, others: np.ndarray, is_known: bool) -> list[Reason]:
        """Object if anchors with as many answers hardly ever have one more."""
        (anchor, relation, _), count = side, len(others)
        sizes = self._get_anchors(relation).sorted_sizes
        total, exceeding = len(sizes) - np.searchsorted(sizes, [count, count + 1]) - [1, is_known]
        strength = float((total - exceeding) / (total + _PRIOR_COUNT))
        if count > _MAX_OTHER_ANSWERS or strength < _MIN_STRENGTH:
            return []
        facts = to_facts([(anchor, relation, other) for other in others])
        statement = (
            f"{format_facts(self._graph, facts)}; a further fact as the "
            f"{format_role(self._graph, relation)} is rare: {_format_fraction(exceeding, total)} "
            f"other entities with at least {count} have more"
        )
        return [Reason(Citation("cardinality", strength, facts), statement)]

    def _check_role(self, side: Fact, is_known: bool) -> list[Reason]:
        """Object if entities with any of the anchor's other roles hardly ever have this one."""
        (anchor, relation, _), facts, graph = side, self._facts, self._graph
        queries = np.arange(*facts.entity_queries[anchor : anchor + 2])
        queries = queries[facts.query_relations[queries] != relation]
        roles, anchors = facts.query_relations[queries], self._get_anchors(relation)
        totals, observed = self._role_counts[roles] - 1, anchors.role_counts[roles] - is_known
        expected = totals * (len(anchors.entities) - is_known) / facts.n_entities
        if (
            expected.max(initial=0) < _MIN_EXPECTED_COUNT
            or (observed > _MAX_OBSERVED_FRACTION * expected).any()
        ):
            return []
        best = expected.argmax()
        cited = to_facts([(anchor, roles[best], facts.answers[facts.query_starts[queries[best]]])])
        statement = (
            f"{format_facts(graph, cited)}; {_format_fraction(observed[best], totals[best])} other "
            f"entities that are a {format_role(graph, roles[best])} are a "
            f"{format_role(graph, relation)}"
        )
        strength = _compute_deficit(observed[best], expected[best])
        return [Reason(Citation("role", strength, cited), statement)]

    def _check_exclusion(self, side: Fact, has_answers: bool) -> list[Reason]:
        """Object if no other entity with one of the anchor's facts has this answer."""
        (anchor, relation, answer), facts = side, self._facts
        population = self._get_anchors(relation).entities
        holders = self._get_answers(answer, invert_relations(relation))
        holders = holders[holders != anchor]
        rate = len(holders) / max(len(population) - has_answers, 1)
        edges = np.arange(*facts.entity_starts[anchor : anchor + 2])
        edges = edges[facts.answers[edges] != answer]
        groups = np.column_stack([facts.answers[edges], invert_relations(facts.relations[edges])])
        starts, sizes = facts.spans(groups)
        # Each fact is one test of a Poisson count of zero, with Bonferroni's correction.
        min_expected = np.log(max(len(edges), 1) / _SIGNIFICANCE_LEVEL)
        tested = np.flatnonzero(((sizes - 1) * rate >= min_expected) & (sizes <= _MAX_GROUP_SIZE))
        expected = {}
        for index in tested[np.argsort(sizes[tested], kind="stable")[:_MAX_TESTED_FACTS]]:
            members = facts.answers[starts[index] :][: sizes[index]]
            if not _count_common(members, holders):
                expected[index] = rate * (_count_common(members, population) - has_answers)
        reasons = []
        for index, count in Counter(expected).most_common(_MAX_EXCLUSIONS):
            if count >= min_expected:
                shared = (anchor, facts.relations[edges[index]], facts.answers[edges[index]])
                citation = Citation("exclusion", _compute_deficit(0, count), to_facts([shared]))
                statement = (
                    f"{format_facts(self._graph, citation.facts)}; none of the "
                    f"{sizes[index] - 1:,} other entities X with {self._format_pattern(shared)} "
                    f"have {self._format_pattern(side)}, where chance would give {count:,.0f}"
                )
                reasons.append(Reason(citation, statement))
        return reasons

    def _check_rejections(self, side: Fact) -> list[Reason]:
        """Object if the answer was labelled false for more anchors than have it."""
        anchor, relation, answer = side
        query = np.array([[answer, invert_relations(relation)]])
        rejected, known = (
            np.count_nonzero(index.get_answers(query)[1] != anchor)
            for index in (self._graph.negative_index, self._graph.known_index)
        )
        if rejected < _MIN_REJECTIONS or rejected <= known:
            return []
        statement = (
            f"{self._format_pattern(side)} is labelled false for {rejected:,} other entities X, "
            f"and is a fact for {known:,}"
        )
        strength = float(rejected / (rejected + known + _PRIOR_COUNT))
        return [Reason(Citation("rejections", strength), statement)]

    def _format_pattern(self, side: Fact) -> str:
        """Return the side as a fact, with X for its anchor."""
        _, relation, answer = side
        relation_name = self._graph.relations.names[decode_relations(relation)]
        names = ("X", relation_name, self._graph.entities.names[answer])
        return format_fact(names[::-1] if is_inverse(relation) else names)


def _count_common(*sorted_arrays: np.ndarray) -> int:
    shorter, longer = sorted(sorted_arrays, key=len)
    return int(np.count_nonzero(longer.take(longer.searchsorted(shorter), mode="clip") == shorter))


def _compute_deficit(observed: int, expected: float) -> float:
    """Return the smoothed fraction of the expected count that was not observed."""
    return float(1 - (observed + 1) / (expected + 1))


def _format_fraction(count: int, total: int) -> str:
    return f"only {count:,} of the {total:,}" if count else f"none of the {total:,}"
