"""Splits that keep copies and mirrors of a triple on one side."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from .._errors import InputError, InputWarning, Parameter
from .._parameters import check_choice, check_integer, check_number
from .._persistence import public
from ._columns import listed
from ._container import KnowledgeGraph, as_graph
from ._index import unique_rows
from ._mirrors import find_mirror_relations, group_mirrored_triples

# A relation with no test triple is reported if its size gives it at least this many on average.
_MIN_EXPECTED_TEST_TRIPLES = 5


def _encode_symbols(triples: np.ndarray) -> np.ndarray:
    """Number entities and relations in one range."""
    return triples * 2 + np.array([0, 1, 0])


def _find_required(facts: np.ndarray, fact_groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Mark the last group in ``order`` that has a fact of each entity and relation."""
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    symbols = _encode_symbols(facts)
    last = np.full(symbols.max(initial=0) + 1, -1)
    np.maximum.at(last, symbols.ravel(), ranks[fact_groups].repeat(3))
    is_required = np.zeros(len(order), dtype=bool)
    is_required[order[last[last >= 0]]] = True
    return is_required


def _release_redundant(
    facts: np.ndarray, fact_groups: np.ndarray, is_required: np.ndarray, is_eligible: np.ndarray
) -> None:
    """Unmark each eligible group whose entities and relations all have another kept fact."""
    symbols = _encode_symbols(facts)
    counts = np.bincount(symbols[(is_required | ~is_eligible)[fact_groups]].ravel())
    symbols = symbols[np.argsort(fact_groups, kind="stable")]
    starts = np.append(0, np.bincount(fact_groups, minlength=len(is_required)).cumsum())
    for group in np.flatnonzero(is_required & is_eligible):
        own_symbols = symbols[starts[group] : starts[group + 1]].ravel()
        np.subtract.at(counts, own_symbols, 1)
        if counts[own_symbols].all():
            is_required[group] = False
        else:
            np.add.at(counts, own_symbols, 1)


def hold_out(
    triples: np.ndarray,
    truth: np.ndarray,
    size: int,
    random: np.random.RandomState,
    mirrors: np.ndarray | None = None,
    eligible: np.ndarray | None = None,
) -> np.ndarray:
    """Mark ``size`` distinct triples at random, or fewer if an entity or relation needs the rest.

    ``truth`` marks the facts, ``mirrors`` is the result of ``find_mirror_relations``, and
    ``eligible`` marks the rows that are drawn and counted. A row's mirrors are marked with it,
    eligible or not, so the last draw may exceed ``size``.
    """
    groups = group_mirrored_triples(triples, mirrors)
    sizes = np.bincount(groups, eligible).astype(np.int64)
    order = random.permutation(len(sizes))
    # Groups that stay anyway come last, and so are the first choice for an entity's last fact.
    order = order[np.argsort(sizes[order] == 0, kind="stable")]
    is_required = _find_required(triples[truth], groups[truth], order)
    if sizes[~is_required].sum() < size:
        _release_redundant(triples[truth], groups[truth], is_required, sizes > 0)
    drawn = order[~is_required[order] & (sizes[order] > 0)]
    is_held = np.zeros(len(sizes), dtype=bool)
    is_held[drawn[sizes[drawn].cumsum() - sizes[drawn] < size]] = True
    return is_held[groups]


class _DistinctTriples(NamedTuple):
    """A graph's distinct triples. ``copies`` has the triple of each of its rows."""

    triples: np.ndarray
    copies: np.ndarray
    is_fact: np.ndarray
    is_drawable: np.ndarray
    mirrors: np.ndarray


def find_type_statements(
    triples: np.ndarray, entity_ids: pd.Index, types: pd.DataFrame
) -> np.ndarray:
    """Mark the triples that the types restate, as they do ``rdf:type``. They cannot be hidden."""
    heads, tails = (entity_ids.get_indexer(types[name]) for name in ("entity", "type"))
    keys = (heads * len(entity_ids) + tails)[tails >= 0]
    return np.isin(triples[:, 0] * len(entity_ids) + triples[:, 2], keys)


def _find_distinct_triples(graph: KnowledgeGraph, y: Any = None) -> _DistinctTriples:
    triples, copies = unique_rows(graph.codes)
    is_fact = np.bincount(copies, graph.is_fact(y)) > 0
    is_drawable = np.bincount(copies, graph.weights) > 0
    is_drawable &= ~find_type_statements(triples, graph.entities.index, graph.types)
    declared = graph.schema.find_mirror_pairs(graph.relations.index)
    mirrors = find_mirror_relations(triples[is_fact], len(graph.relations), declared)
    return _DistinctTriples(triples, copies, is_fact, is_drawable, mirrors)


def _hold_out_latest(graph: KnowledgeGraph, distinct: _DistinctTriples, size: int) -> np.ndarray:
    """Mark the triples that were first stated last, as near to ``size`` as ties allow."""
    if graph.times is None:
        raise InputError(t"{Parameter('by', 'time')} needs triples with a 'time' column.")
    groups = group_mirrored_triples(distinct.triples, distinct.mirrors)
    counted = slice(None) if graph.weights is None else graph.weights > 0
    # As an integer, NaT is the smallest time: a fact with no time counts as known from the start.
    times = np.full(len(groups), np.iinfo(np.int64).max)
    np.minimum.at(times, groups[distinct.copies[counted]], graph.times[counted].view(np.int64))
    times = times[groups]
    values, counts = np.unique(times[distinct.is_drawable], return_counts=True)
    if len(values) < 2:
        raise InputError(
            t"{Parameter('by', 'time')} needs triples that were first stated at different times."
        )
    later_counts = counts[::-1].cumsum()[::-1]
    cutoff = values[1 + np.abs(later_counts[1:] - size).argmin()]
    return (times >= cutoff) & (times < np.iinfo(np.int64).max)


def _warn_about_untested_relations(
    graph: KnowledgeGraph, distinct: _DistinctTriples, is_held: np.ndarray, cause: str
) -> None:
    relations = distinct.triples[:, 1]
    fact_counts = np.bincount(relations, distinct.is_fact, len(graph.relations))
    test_counts = np.bincount(relations, distinct.is_fact & is_held, len(graph.relations))
    is_large = fact_counts * is_held.mean() >= _MIN_EXPECTED_TEST_TRIPLES
    if names := graph.relations.index[is_large & (test_counts == 0)].tolist():
        message = t"The test set has no fact of {listed(names)}, so no score covers them. {cause}"
        warnings.warn(InputWarning(message), stacklevel=3)


def split_graph(
    graph: Any, test_size: float | int = 0.1, random_state: Any = None, *, by: str = "random"
) -> tuple[KnowledgeGraph, KnowledgeGraph]:
    """Split a graph at random or by time.

    Copies of a triple stay together. So do the two rows of a fact whose relation is declared
    symmetric or inverse, or is always stated so. Rows of weight 0 and facts that the
    types restate are not drawn.

    Parameters
    ----------
    graph : KnowledgeGraph or triples
    test_size : float or int, default=0.1
        The fraction or the number of distinct triples to hold out.
    random_state : int, RandomState or None
    by : {"random", "time"}, default="random"
        ``"random"`` leaves every entity and relation a training fact. ``"time"`` holds out the
        triples that were first stated last. Equal times stay together, so the size is approximate.

    Returns
    -------
    train, test : KnowledgeGraph
        They share their tables.
    """
    check_choice("by", by, ["random", "time"])
    graph = as_graph(graph)
    distinct = _find_distinct_triples(graph)
    triples, copies, is_fact, is_drawable, mirrors = distinct
    if isinstance(test_size, Integral):
        check_integer("test_size", test_size)
        size = int(test_size)
    else:
        check_number("test_size", test_size, 0, 1, ends="()")
        size = max(1, round(test_size * int(is_drawable.sum())))
    if by == "time":
        is_held = _hold_out_latest(graph, distinct, size)
        cause = "All their facts are earlier than the test set."
    else:
        random = check_random_state(random_state)
        is_held = hold_out(triples, is_fact, size, random, mirrors, is_drawable)
        cause = "An entity's only fact, and one that its types restate, stays in training."
        if (held_count := (is_held & is_drawable).sum()) < size:
            raise InputError(
                t"{Parameter('test_size', test_size)} asks for {size} of {is_drawable.sum()} "
                t"triples, but at most {held_count} can be held out while every entity and "
                t"relation keeps a training triple."
            )
    _warn_about_untested_relations(graph, distinct, is_held, cause)
    return graph[~is_held[copies]], graph[is_held[copies]]


@public
class GraphKFold(BaseCrossValidator):
    """Shuffled K-fold splits that leave every entity and relation a true training triple.

    A triple stays in training when its fold would take the last one of an entity or relation, so
    a few triples may be in no test fold. Rows stay together as in ``split_graph``.

    Parameters
    ----------
    n_splits : int, default=5
    random_state : int, RandomState or None, default=0
    """

    def __init__(self, n_splits: int = 5, random_state: Any = 0) -> None:
        check_integer("n_splits", n_splits, minimum=2)
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training rows and the test rows of each fold."""
        graph = as_graph(X, keep_rows=True)
        triples, copies, is_fact, is_drawable, mirrors = _find_distinct_triples(graph, y)
        groups = group_mirrored_triples(triples, mirrors)
        is_eligible = np.bincount(groups, is_drawable) > 0
        order = check_random_state(self.random_state).permutation(len(is_eligible))
        for fold in np.array_split(order[is_eligible[order]], self.n_splits):
            is_held = np.zeros(len(order), dtype=bool)
            is_held[fold] = True
            fold_first = np.concatenate([fold, order[~is_held[order]]])
            is_held &= ~_find_required(triples[is_fact], groups[is_fact], fold_first)
            if not is_held.any():
                raise ValueError(
                    f"One of {self.n_splits} folds has no triple that can be held out while every "
                    "entity and relation keeps a training triple. Use fewer folds or more triples."
                )
            is_test = is_held[groups[copies]]
            yield np.flatnonzero(~is_test), np.flatnonzero(is_test)
