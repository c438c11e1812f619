"""The likeliest missing triples of a whole graph."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._errors import Advice, InputWarning
from .._parameters import check_integer, check_number
from .._progress import progress_bar
from ..estimators import GraphCompleter, get_final_estimator
from ..ranking import Screening, generate_queries, screen_queries, search_by_priority
from ._candidate_pool import CandidatePool
from ._explain import summarise_reasons
from ._tables import build_triple_table, resolve_labels

_MAX_UNSCREENED_QUERIES = 10_000
_MAX_EXHAUSTIVE_LOGITS = 10**9  # fewer take less time than building an index


def predict_missing(
    model: BaseEstimator,
    top: int = 1000,
    relations: Any = None,
    entities: Any = None,
    min_probability: float | None = None,
    *,
    diverse: bool = True,
    include_entailed: bool = False,
    reasons: bool = False,
    max_queries: int | str | None = "auto",
    verbose: bool = True,
) -> pd.DataFrame:
    """Return the likeliest missing triples of the whole graph, best first.

    No known fact and no row labelled false is among them. They are new and consistent under the
    schema, alone and together, and a symmetric fact is listed once.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    top : int, default=1000
        The most triples to return.
    relations : list, optional
        Only triples of these relations, by id or by name. By default, the model's
        ``target_relations``.
    entities : list, optional
        Only triples with one of these entities as head or tail.
    min_probability : float, optional
        Only triples that are at least this likely.
    diverse : bool, default=True
        Prefer other entities and relations among triples within a fifth of each other's
        probability. With False, probability alone chooses.
    include_entailed : bool, default=False
        Also list the triples that the search meets and that follow from the known facts.
    reasons : bool, default=False
        Add a ``reason`` column, with the best three reasons of ``explain`` and its best objection.
    max_queries : int, "auto" or None, default="auto"
        ``"auto"`` screens all queries, and searches the promising ones in full until a random
        control sample shows that little is missed. A number also limits those searches, and warns
        if it stops them early. None scores every query against every entity.
    verbose : bool, default=True
        Whether a long search shows its progress on stderr.

    Returns
    -------
    DataFrame
        ``head``, ``relation``, ``tail``, ``probability`` and the three names.
    """
    estimator = get_final_estimator(model)
    check_integer("top", top)
    if min_probability is not None:
        check_number("min_probability", min_probability, 0, 1, ends="[]")
    graph = estimator.graph_
    if max_queries not in ("auto", None):
        check_integer("max_queries", max_queries)
    queries = generate_queries(
        graph.fact_index,
        graph.cooccurrence,
        resolve_labels(entities, graph.entities),
        graph.target_relations if relations is None else resolve_labels(relations, graph.relations),
    )
    n_queries = len(queries)
    budget = n_queries if max_queries in ("auto", None) else int(max_queries)
    exhaustive = max_queries is None or n_queries * len(graph.entities) <= _MAX_EXHAUSTIVE_LOGITS
    is_screened = max_queries is not None and n_queries > min(budget, _MAX_UNSCREENED_QUERIES)
    with progress_bar("Searching", None if is_screened else n_queries, "query", verbose) as bar:
        pool = CandidatePool(estimator, queries, top, diverse, include_entailed, exhaustive, bar)
        if not is_screened:
            pool.add_queries(np.arange(n_queries))
        elif not search_by_priority(pool, _screen_queries(estimator, queries), budget):
            advice = Advice(
                "relations= or entities=, or pass max_queries='auto'",
                "--only-relation or --only-entity, or raise --max-queries",
            )
            message = InputWarning(
                t"The search stopped after {budget:,} of the graph's {n_queries:,} queries, and "
                t"may have missed likely triples. Narrow it with {advice}."
            )
            warnings.warn(message, stacklevel=2)
    triples, probabilities = pool.select_best(min_probability or 0)
    table = build_triple_table(graph, triples, probability=probabilities)
    return table.assign(reason=summarise_reasons(estimator, triples, verbose)) if reasons else table


def _screen_queries(estimator: GraphCompleter, queries: np.ndarray) -> Screening:
    """Screen the queries, with the offset and the limit of each relation's log-odds."""
    calibration = estimator.calibration_
    priors = np.stack([calibration.offsets, calibration.ceilings]) + calibration.missing_shifts
    return screen_queries(estimator.ranking_scorer, estimator.graph_, queries, priors.T)
