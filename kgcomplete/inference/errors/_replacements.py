"""The triples that could take the place of wrong facts."""

import numpy as np

from ...estimators import GraphCompleter
from ...graph import (
    FactIndex,
    add_inverse_triples,
    decode_reciprocal,
    encode_reciprocal,
    encode_relations,
    invert_relations,
    invert_triples,
    unique_rows,
)
from ...ranking import TypedScorer, find_top_answers
from ...schema import Constraints

_N_CANDIDATES = 16
_MIN_FAN_OUT_RATIO = 2


def find_replacements(
    estimator: GraphCompleter, facts: FactIndex, errors: np.ndarray
) -> np.ndarray:
    """Return the best new triple that keeps one end of each ``(h, r, t)`` row, or a row of -1."""
    graph, constraints = estimator.graph_, estimator.constraints
    queries = add_inverse_triples(errors)[:, :2]
    distinct, copies = unique_rows(queries)
    # ranking_scorer would put last whatever conflicts with the fact that is to be replaced.
    scorer = TypedScorer(estimator.corrected_scorer, constraints)
    answers = find_top_answers(scorer, distinct, graph.filter_index, _N_CANDIDATES)[0][copies]
    rows, columns = np.nonzero(answers >= 0)
    directed = np.column_stack([queries[rows], answers[rows, columns]])
    candidates, owners = decode_reciprocal(directed), rows % len(errors)

    is_allowed = _find_allowed(constraints, facts, errors, directed)
    directed, candidates, owners = directed[is_allowed], candidates[is_allowed], owners[is_allowed]
    replacements = np.full_like(errors, -1)
    if len(candidates):
        # A wrong birthplace calls for another place, and not for another person born there.
        n_queries = np.bincount(facts.query_relations)
        is_fanning_out = (
            _MIN_FAN_OUT_RATIO * n_queries[directed[:, 1]]
            <= n_queries[invert_relations(directed[:, 1])]
        )
        order = np.lexsort((-scorer.score_triples(directed), is_fanning_out, owners))
        found, best = np.unique(owners[order], return_index=True)
        replacements[found] = candidates[order[best]]
    return replacements


def _find_allowed(
    constraints: Constraints, facts: FactIndex, errors: np.ndarray, directed: np.ndarray
) -> np.ndarray:
    """Return which triples are new and consistent once they replace an error with their query."""
    graph, enforced, triples = constraints.graph, constraints.enforced, facts.triples
    is_error = graph.build_index(errors).contains(encode_reciprocal(triples))
    remaining = Constraints(graph, graph.build_index(triples[~is_error])).enforced
    # Only a functional relation's verdict depends on the fact that is replaced.
    schema, candidates = enforced.schema, decode_reciprocal(directed)
    others = enforced.select([item for item in schema.items if item[0] != "functional"])
    functional = [encode_relations(r) for name, r in schema.items if name == "functional"]
    is_functional = np.isin(schema.equivalents, schema.equivalents[functional])
    inverted = invert_triples(directed)
    return ~(
        is_functional[directed[:, 1]] & (facts.spans(directed)[1] > 1)
        | is_functional[inverted[:, 1]] & (facts.spans(inverted)[1] > 0)
        | others.find_violations(candidates)
        | remaining.find_violations(candidates)
        | remaining.find_entailed(candidates)
        | (candidates[:, 0] == candidates[:, 2])
    )
