"""All sources of reasons behind one interface."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from weakref import WeakKeyDictionary

import numpy as np

from ...estimators import GraphCompleter
from ...evidence import MIN_CITED_STRENGTH, Citation, to_facts
from ...graph import add_inverse_triples, is_inverse
from ...schema import Constraints
from ._reason import Fact, Reason, format_role
from ._schema import SchemaReasons
from ._statistics import GraphStatistics
from ._support import describe_citation, get_measure, rank_citations

_TRIPLES_PER_BATCH = 512
_MAX_SCORER_CITATIONS = 8
_MIN_SINGLE_ANSWER_FRACTION = 0.7
_MIN_ALTERNATIVE_CONFIDENCE = 0.3
_OBJECTION_KINDS = ["schema", "alternative", "cardinality", "role", "exclusion", "rejections"]

# These take time linear in the facts to build, and live as long as a model's constraints.
_TABLES: WeakKeyDictionary[Constraints, tuple[SchemaReasons, GraphStatistics]] = WeakKeyDictionary()


class ReasonFinder:
    """Finds what speaks for and against triples. A triple is never a reason about itself."""

    def __init__(self, estimator: GraphCompleter) -> None:
        self._graph, self._evidence = estimator.graph_, estimator.evidence_
        self._scorer = estimator.scorer
        self._constraints = constraints = estimator.constraints
        if constraints not in _TABLES:
            _TABLES[constraints] = SchemaReasons(constraints), GraphStatistics(self._graph)
        self._schema, self._statistics = _TABLES[constraints]

    def generate_reasons(
        self, triples: np.ndarray, limit: int
    ) -> Iterator[tuple[list[Reason], list[Reason]]]:
        """Yield up to ``limit`` reasons for, and as many against, each ``(h, r, t)`` row."""
        for rows in map(np.array, batched(triples, _TRIPLES_PER_BATCH, strict=False)):
            verdicts = self._constraints.compute_verdicts(rows)
            violations = self._schema.find_violations(rows)
            # Of shape (n_rows, 2, 3): each triple from its head and from its tail.
            sides = add_inverse_triples(rows).reshape(2, -1, 3).swapaxes(0, 1)
            alternatives = self._propose_alternatives(sides.reshape(-1, 3)).reshape(-1, 2)
            for index, triple in enumerate(map(tuple, rows.tolist())):
                citations, objections = self._cite(triple), violations[index]
                support = [describe_citation(self._graph, own) for own in citations[:limit]]
                if verdicts[index] > 0:
                    proof = self._schema.find_entailment(triple)
                    yield _drop_repeated_facts(proof, support)[:limit], objections[:limit]
                    continue
                unusual: list[Reason] = []
                for side, answer in zip(sides[index].tolist(), alternatives[index], strict=True):
                    unusual += self._statistics.find_objections(side)
                    # An ancestor of the answer agrees with the triple.
                    if answer >= 0 and not self._schema.is_above(side, answer):
                        unusual += self._check_alternative(triple, citations, side, answer)
                unusual.sort(key=_get_objection_order)
                yield support, _drop_repeated_facts(objections, unusual)[:limit]

    def _cite(self, triple: Fact) -> list[Citation]:
        own = self._scorer.cite(np.array(triple))[:_MAX_SCORER_CITATIONS]
        citations = [citation for citation in own if citation.strength >= MIN_CITED_STRENGTH]
        citations += self._evidence.cite(triple, None)
        return rank_citations(self._graph, self._constraints.types, triple, citations)

    def _propose_alternatives(self, sides: np.ndarray) -> np.ndarray:
        """Return the evidence's best new answer, or -1, for each side that should have only one."""
        graph, answers = self._graph, np.full(len(sides), -1)
        fractions = map(self._statistics.compute_single_answer_fraction, sides[:, 1].tolist())
        is_open = np.fromiter(fractions, float) >= _MIN_SINGLE_ANSWER_FRACTION
        is_open &= graph.known_index.counts(sides) == graph.known_index.contains(sides)
        answers[is_open] = self._evidence.propose(sides[is_open, :2], 1)[:, 0]
        is_rejected = graph.negative_index.contains(np.column_stack([sides[:, :2], answers]))
        return np.where(is_rejected | (answers == sides[:, 2]), -1, answers)

    def _check_alternative(
        self, triple: Fact, citations: list[Citation], side: Fact, answer: int
    ) -> list[Reason]:
        """Object if another answer has a more confident reason than any of the triple's own."""
        confidences = [own.strength for own in citations if get_measure(own) == "confidence"]
        threshold = max([_MIN_ALTERNATIVE_CONFIDENCE, *confidences])
        for citation in self._cite(to_facts([(*side[:2], answer)])[0]):
            is_stronger = get_measure(citation) == "confidence" and citation.strength > threshold
            if is_stronger and triple not in citation.facts:
                reason = describe_citation(self._graph, citation)
                end = "head" if is_inverse(side[1]) else "tail"
                statement = (
                    f"a {format_role(self._graph, side[1])} usually has one {end}, and more speaks "
                    f"for {self._graph.entities.names[answer]}: {reason.statement}"
                )
                citation = replace(citation, kind="alternative")
                return [replace(reason, citation=citation, statement=statement)]
        return []


def _get_objection_order(reason: Reason) -> tuple[int, float]:
    return _OBJECTION_KINDS.index(reason.citation.kind), -reason.citation.strength


def _drop_repeated_facts(*parts: list[Reason]) -> list[Reason]:
    """Join lists of reasons, and keep the first of those that cite the same facts."""
    distinct: dict[object, Reason] = {}
    for reason in [*part for part in parts]:
        key = frozenset(reason.citation.facts) or reason.statement
        distinct.setdefault((key, reason.citation.sentence), reason)
    return list(distinct.values())
