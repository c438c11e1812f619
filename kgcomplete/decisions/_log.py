"""The triples whose status was decided, with what the model held of them before."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import Any, Self

import numpy as np

from ..graph import IndexedGraph, encode_reciprocal, unique_rows


class Status(IntEnum):
    """What a graph holds of a triple. Saved models depend on the values."""

    OPEN = 0
    TRAINING_FACT = 1
    VALIDATION_FACT = 2
    FALSE = 3


class Source(IntEnum):
    """How a decision reached the model. Saved models depend on the values."""

    FIT = 0  # a false row; the rows that were accepted with it are among the facts
    LABELLED_UPDATE = 1  # and every reversal
    UNLABELLED_UPDATE = 2


_STATUS_FIELDS = {
    Status.TRAINING_FACT: "train_triples",
    Status.VALIDATION_FACT: "validation_triples",
    Status.FALSE: "negative_triples",
}


@dataclass(frozen=True, eq=False)
class DecisionLog:
    """One row for each decided triple. A reversal changes only ``is_accepted`` and ``sources``.

    Attributes
    ----------
    triples : ndarray of shape (n_decisions, 3)
    is_accepted : ndarray of bool
    sources : ndarray of Source
    original_statuses : ndarray of Status
        What taking the decision back restores.
    probabilities : ndarray
        The triple's probability before its first decision. NaN where the model gave none, as for
        a fact or an unknown entity.
    base_probabilities : ndarray
        The same without the correction of earlier decisions. NaN too unless ``is_reviewed``.
    """

    triples: np.ndarray = field(default_factory=partial(np.empty, (0, 3), np.int64))
    is_accepted: np.ndarray = field(default_factory=partial(np.empty, 0, bool))
    sources: np.ndarray = field(default_factory=partial(np.empty, 0, np.int8))
    original_statuses: np.ndarray = field(default_factory=partial(np.empty, 0, np.int8))
    base_probabilities: np.ndarray = field(default_factory=partial(np.empty, 0))
    probabilities: np.ndarray = field(default_factory=partial(np.empty, 0))

    @classmethod
    def from_false_rows(cls, triples: np.ndarray) -> Self:
        """Return the log of a fit's false rows."""
        values = False, np.int8(Source.FIT), np.int8(Status.OPEN), np.nan, np.nan
        return cls(triples, *(np.full(len(triples), value) for value in values))

    @property
    def is_reviewed(self) -> np.ndarray:
        """Whether each decision counts as one on a suggestion."""
        return ~np.isnan(self.base_probabilities)

    def __len__(self) -> int:
        return len(self.triples)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def merge(self, later: Self) -> Self:
        """Return both logs, with the later decision on a triple that is in both."""
        columns = {
            name: np.concatenate([column, getattr(later, name)])
            for name, column in vars(self).items()
        }
        rows = find_rows(self.triples, later.triples)
        is_reversal = rows >= 0
        columns["is_accepted"][rows[is_reversal]] = later.is_accepted[is_reversal]
        columns["sources"][rows[is_reversal]] = Source.LABELLED_UPDATE
        return type(self)(**columns)[np.append(np.ones(len(self), bool), ~is_reversal)]


def find_rows(table: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """Return each triple's row in a table of distinct triples, or -1."""
    distinct, inverse = unique_rows(np.concatenate([table, triples]))
    rows = np.full(len(distinct), -1)
    rows[inverse[: len(table)]] = np.arange(len(table))
    return rows[inverse[len(table) :]]


def find_statuses(graph: IndexedGraph, triples: np.ndarray) -> np.ndarray:
    """Return each triple's ``Status``. One with an index beyond the graph is open."""
    statuses = np.full(len(triples), Status.OPEN, np.int8)
    rows = np.flatnonzero(graph.has_indices(triples))
    statuses[find_rows(graph.negative_triples, triples) >= 0] = Status.FALSE
    directed = encode_reciprocal(triples[rows])
    statuses[rows[graph.fact_index.contains(directed)]] = Status.TRAINING_FACT
    statuses[rows[graph.validation_index.contains(directed)]] = Status.VALIDATION_FACT
    return statuses


def revert_decisions(
    graph: IndexedGraph, log: DecisionLog, triples: np.ndarray
) -> tuple[IndexedGraph, DecisionLog]:
    """Return the graph and the log without the decisions on these distinct triples."""
    if not len(triples):
        return graph, log
    statuses, rows = find_statuses(graph, triples), find_rows(log.triples, triples)
    statuses[statuses == Status.FALSE] = Status.OPEN  # not every false row of the fit is logged
    statuses[rows >= 0] = log.original_statuses[rows[rows >= 0]]
    tables: dict[str, Any] = {}
    for status, name in _STATUS_FIELDS.items():
        table = getattr(graph, name)
        kept = table[find_rows(triples, table) < 0]
        tables[name] = np.concatenate([kept, triples[statuses == status]])
    return replace(graph, **tables), log[find_rows(triples, log.triples) < 0]
