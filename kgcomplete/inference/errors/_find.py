"""The table of a graph's likeliest errors."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..._parameters import check_integer
from ...estimators import get_final_estimator
from ...graph import IndexedGraph
from .._explain import summarise_reasons
from .._tables import build_triple_table, resolve_labels
from ._replacements import find_replacements
lazy from ._probabilities import compute_error_probabilities

# They depend on the graph alone, and take nearly all of the time.
_PROBABILITIES: WeakKeyDictionary[IndexedGraph, np.ndarray] = WeakKeyDictionary()


def find_errors(
    model: BaseEstimator, top: int = 100, relations: Any = None, *, verbose: bool = True
) -> pd.DataFrame:
    """Return the known facts that are likeliest to be wrong, worst first.

    The model was trained on these facts, so its scores are not used. Each fact is judged by the
    evidence of the facts outside its fold, and by classifiers that have not seen it. Facts that
    break the declared schema come first.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    top : int, default=100
        The most facts to return.
    relations : list, optional
        Only facts of these relations, by id or by name. By default all.
    verbose : bool, default=True
        Whether a long search shows its progress on stderr.

    Returns
    -------
    DataFrame
        ``head``, ``relation``, ``tail``, ``error_probability``, ``reason``, ``replacement_head``,
        ``replacement_tail``, and the names of all five. The replacement is the model's best new
        triple with one end changed, or None where the schema allows none. ``error_probability``
        takes the other facts as true, so it is 1 for each fact of a declared conflict.

    Examples
    --------
    >>> facts = [("cat", "is_a", "mammal"), ("mammal", "is_a", "animal"), ("cat", "is_a", "cat")]
    >>> graph = KnowledgeGraph(facts, schema=Schema(acyclic=["is_a"]))
    >>> model = RidgeCompleter(verbose=0).fit(graph)
    >>> find_errors(model, top=1)[["head", "tail", "error_probability"]].to_numpy().tolist()
    [['cat', 'cat', 1.0]]
    """
    estimator = get_final_estimator(model)
    check_integer("top", top)
    graph = estimator.graph_
    selected = resolve_labels(relations, graph.relations)
    facts = graph.fact_index.union(graph.validation_triples)
    if graph not in _PROBABILITIES:
        _PROBABILITIES[graph] = compute_error_probabilities(graph, facts, verbose)
    triples, probabilities = facts.triples, _PROBABILITIES[graph]
    is_violation = estimator.constraints.declared.find_violations(triples)
    order = np.lexsort((-probabilities, ~is_violation))
    rows = (order if selected is None else order[np.isin(triples[order, 1], selected)])[:top]

    errors = triples[rows]
    replacements = find_replacements(estimator, facts, errors)
    others = build_triple_table(graph, replacements).astype(object)
    others.loc[replacements[:, 0] < 0] = None
    table = build_triple_table(
        graph,
        errors,
        error_probability=np.where(is_violation, 1.0, probabilities)[rows],
        reason=np.array(summarise_reasons(estimator, errors, verbose, against=True), object),
        replacement_head=others["head"],
        replacement_tail=others["tail"],
    )
    return table.join(others[["head_name", "tail_name"]].add_prefix("replacement_"))
