"""What speaks for and against triples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._parameters import check_integer
from .._progress import progress_bar
from ..estimators import GraphCompleter, get_final_estimator
from ..graph import as_graph, encode_reciprocal
from ._explanation import NO_SUPPORT, Explanation, build_reason_table
from .reasons import ReasonFinder, get_names

_REASONS_PER_LINE = 3
_STATUS_BY_VERDICT = {0: "suggested", 1: "entailed", -1: "inconsistent"}


def explain(model: BaseEstimator, triple: Any, limit: int = 8) -> Explanation:
    """Return what speaks for a triple, and what speaks against it. It may be a known fact.

    The reasons for it are paths, sentences and similar entities: the evidence that
    ``EvidenceReranker`` weighs, and the facts that count in a ``RidgeCompleter``. For
    ``ConvTransE`` alone they are support that the graph offers, not the source of its score. The
    objections come from the schema and from counts over the graph.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    triple : (head, relation, tail)
        By id or by name.
    limit : int, default=8
        The most reasons to give, and the most objections. Specific paths are preferred to
        analogies, and those to computed similarities.

    Returns
    -------
    Explanation
    """
    estimator = get_final_estimator(model)
    check_integer("limit", limit)
    rows = estimator.graph_.resolve(as_graph([triple]))
    return next(generate_explanations(estimator, rows, limit))


def generate_explanations(
    estimator: GraphCompleter, triples: np.ndarray, limit: int
) -> Iterator[Explanation]:
    """Yield ``explain`` of each ``(h, r, t)`` row of indices, faster than a call for each."""
    graph, directed = estimator.graph_, encode_reciprocal(triples)
    verdicts = estimator.constraints.compute_verdicts(triples).tolist()
    statuses = np.array([_STATUS_BY_VERDICT[verdict] for verdict in verdicts], dtype=object)
    statuses[graph.negative_index.contains(directed)] = "false"
    statuses[graph.known_index.contains(directed)] = "known"
    for triple, probability, status, (support, objections) in zip(
        triples,
        estimator.compute_probabilities(triples).tolist(),
        statuses,
        ReasonFinder(estimator).generate_reasons(triples, limit),
        strict=True,
    ):
        yield Explanation(
            graph.get_ids(triple),
            get_names(graph, triple),
            probability,
            status,
            build_reason_table(graph, triple[1], support),
            build_reason_table(graph, triple[1], objections),
        )


def summarise_reasons(
    estimator: GraphCompleter, triples: np.ndarray, verbose: bool = False, *, against: bool = False
) -> list[str]:
    """Return one line for each ``(h, r, t)`` row of indices, which may be a known fact.

    The line has the best three reasons for the triple, and the best objection. With ``against``,
    it has the best three objections; where there is none, it says so and gives the best reason for.
    """
    lines = []
    with progress_bar("Explaining", len(triples), "triple", verbose) as bar:
        for reasons in ReasonFinder(estimator).generate_reasons(triples, _REASONS_PER_LINE):
            support, objections = ([reason.text for reason in part] for part in reasons)
            if not against:
                parts = (support or [NO_SUPPORT]) + [
                    f"Against it. {text}" for text in objections[:1]
                ]
            elif objections:
                parts = objections
            elif support:
                parts = ["No objection was found.", f"For it. {support[0]}"]
            else:
                parts = [NO_SUPPORT]
            lines.append(" | ".join(parts))
            bar.update()
    return lines
