"""Which queries of a whole-graph search get a full search, and when it may stop."""

import math
from typing import NamedTuple, Protocol

import numpy as np
lazy from sklearn.ensemble import HistGradientBoostingRegressor

from ._screening import Screening

_FIRST_FRACTION, _CONTROL_FRACTION = 0.015, 0.03  # of the queries
_GROWTH = 0.5  # of the searched queries in each round, and of each further control sample
_MAX_GAINED_FRACTION, _MAX_MISSED_FRACTION = 0.03, 0.05  # of the top candidates


class Findings(NamedTuple):
    """One row for each candidate of each searched query."""

    queries: np.ndarray
    ranks: np.ndarray  # among the distinct candidates, from 0
    is_top: np.ndarray  # whether the result would have the candidate


class Pool(Protocol):
    """The candidates of the queries that have been searched."""

    def add_queries(self, indices: np.ndarray) -> None:
        """Search these queries."""

    def get_findings(self) -> Findings:
        """Return what all searched queries have found."""


def search_by_priority(pool: Pool, screening: Screening, max_queries: int) -> bool:
    """Add queries to ``pool``, most promising first, and return whether ``max_queries`` sufficed.

    A regression on ``screening`` learns from the searched queries which have good candidates.
    When a round gains little, a random control sample of the others estimates what they still
    hold. The search goes on if that is much, so a poor regression costs time and not recall.
    """
    n_queries, random = len(screening.columns), np.random.default_rng(0)
    budget, is_searched = min(max_queries, n_queries), np.zeros(n_queries, bool)
    min_size = math.ceil(min(_FIRST_FRACTION * n_queries, budget / 4))
    control_fraction, batch = _CONTROL_FRACTION, random.permutation(n_queries)[:min_size]
    is_control = False
    while True:
        was_searched, batch = is_searched.copy(), batch[: budget - is_searched.sum()]
        is_searched[batch] = True
        pool.add_queries(batch)
        if is_searched.all():
            return True
        findings = pool.get_findings()
        queries, ranks = findings.queries[findings.is_top], findings.ranks[findings.is_top]
        is_gained, n_top = ~np.isin(ranks, ranks[was_searched[queries]]), len(set(ranks))
        if is_control:
            # Queries are counted, since the candidates of one are found or missed together.
            n_missed = len(set(queries[is_gained])) * (~is_searched).sum() / len(batch)
            if n_missed <= _MAX_MISSED_FRACTION * n_top:
                return True
            control_fraction *= 1 + _GROWTH
        if is_searched.sum() == budget:
            return False
        others = np.flatnonzero(~is_searched)
        size = math.ceil(control_fraction * len(others))
        is_control = (
            not is_control
            and len(set(ranks[is_gained])) < _MAX_GAINED_FRACTION * n_top
            and is_searched.sum() + size <= budget
        )
        if is_control:
            batch = random.permutation(others)[:size]
        else:
            gains = _predict_gains(screening, findings, is_searched, n_top)
            size = max(min_size, int(_GROWTH * is_searched.sum()))
            batch = others[np.argsort(-gains, kind="stable")[:size]]


def _predict_gains(
    screening: Screening, findings: Findings, is_searched: np.ndarray, n_top: int
) -> np.ndarray:
    """Return for each other query a value that falls with the rank of its best candidate."""
    columns, gains = screening.columns, np.zeros(len(is_searched))
    np.maximum.at(gains, findings.queries, 1 / (1 + findings.ranks / max(n_top, 1)))
    regression = HistGradientBoostingRegressor(
        learning_rate=0.2,
        max_iter=25,
        max_leaf_nodes=16,
        min_samples_leaf=10,
        monotonic_cst=screening.is_rising.astype(int),
        early_stopping=False,
        random_state=0,
    )
    return regression.fit(columns[is_searched], gains[is_searched]).predict(columns[~is_searched])
