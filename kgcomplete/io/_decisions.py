"""What the rows of decisions files mean for the other rows of a graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..graph import KnowledgeGraph, unique_rows
from ..graph._columns import TRIPLE_ROLES
from .formats import GraphParts, warn_input
from .formats._annotations import ANNOTATIONS, NAME_COLUMNS, REMOVAL


@dataclass(frozen=True)
class AnnotatedGraph:
    """Every row of some files, with the columns that a ``KnowledgeGraph`` does not hold.

    Attributes
    ----------
    graph : KnowledgeGraph
        An undecided row is labelled false here.
    annotations : DataFrame
        For each row, those of ``ANNOTATIONS`` that a file has, with NaN for an empty cell.
    is_undecided : ndarray of bool
    """

    graph: KnowledgeGraph
    annotations: pd.DataFrame
    is_undecided: np.ndarray

    @classmethod
    def from_parts(cls, graph: KnowledgeGraph, parts: list[GraphParts]) -> Self:
        """Collect the annotations of the ``parts`` that ``graph`` was merged from."""
        names = [
            name
            for name in (*ANNOTATIONS, "is_undecided")
            if any(name in part.triples.column_names for part in parts)
        ]
        frame = pd.DataFrame(index=pd.RangeIndex(len(graph)))
        if names:
            table = pa.concat_tables([part.triples for part in parts], promote_options="default")
            frame = table.select(names).to_pandas().astype(object)
        is_undecided = np.zeros(len(graph), bool)
        if "is_undecided" in frame:
            is_undecided = frame.pop("is_undecided").eq(True).to_numpy()
        frame = frame.mask(frame == "")
        if "probability" in frame:
            frame["probability"] = pd.to_numeric(frame["probability"], errors="coerce")
        return cls(graph, frame, is_undecided)

    def __getitem__(self, rows: np.ndarray) -> Self:
        annotations = self.annotations.iloc[rows].reset_index(drop=True)
        return type(self)(self.graph[rows], annotations, self.is_undecided[rows])

    def drop_overruled(self) -> Self:
        """Drop the facts that a removal withdraws, and one side of each contested take-back."""
        is_proposed = self._get_column("proposal").notna().to_numpy()
        if not (is_proposed.any() or self.is_undecided.any()):
            return self
        groups, is_undecided = unique_rows(self.graph.codes)[1], self.is_undecided
        times = parse_decision_times(self._get_column("decided_at"))
        # A row with no time may be a fact of the graph, which no take-back cancels.
        is_cancelled = times < times.where(is_undecided).groupby(groups).transform("max")
        is_stated = ~is_undecided & ~is_cancelled.to_numpy()
        is_reopened = is_undecided & ~np.isin(groups, groups[is_stated])
        is_contested = is_undecided & np.isin(groups, groups[is_proposed & ~is_undecided])
        if is_contested.any():
            warn_input(
                f"{len(np.unique(groups[is_contested])):,} triples are decided in one row and "
                f"undecided in another, such as {next(iter(self.graph[is_contested]))[:3]}. The "
                "row with the later decided_at holds."
            )
        truth = self.graph.truth()
        is_removal = self._get_column("proposal").eq(REMOVAL).to_numpy() & is_stated & ~truth
        is_withdrawn = truth & ~is_proposed & np.isin(groups, groups[is_removal])
        return self[np.flatnonzero((is_stated & ~is_withdrawn) | is_reopened)]

    def select_stated(self) -> KnowledgeGraph:
        """Return the true and the false rows."""
        return self.graph[~self.is_undecided] if self.is_undecided.any() else self.graph

    def select_reviewed(self) -> Self:
        """Return the rows that a review page dated, or gave a proposal."""
        columns = self.annotations.reindex(columns=["proposal", "decided_at"])
        return self[np.flatnonzero(columns.notna().any(axis=1))]

    def to_decisions(self) -> pd.DataFrame:
        """Return ``to_frame``, in which rows without a label are true."""
        frame = self.to_frame()
        if "label" not in frame:
            frame.insert(3, "label", True)
        return frame

    def to_frame(self) -> pd.DataFrame:
        """Return the rows and their annotations, with a missing ``label`` for an undecided row."""
        frame = self.graph.triples
        if self.is_undecided.any():
            frame["label"] = frame["label"].astype("boolean").mask(self.is_undecided)
        annotations = self.annotations.copy()
        for column, role, names in zip(
            NAME_COLUMNS, TRIPLE_ROLES, list_names(self.graph), strict=False
        ):
            is_named = names != frame[role].to_numpy()
            if is_named.any():
                annotations[column] = self._get_column(column).mask(is_named, names)
        return frame.join(annotations[[name for name in ANNOTATIONS if name in annotations]])

    def _get_column(self, name: str) -> pd.Series:
        return self.annotations.get(name, pd.Series(index=self.annotations.index, dtype=object))


def list_names(graph: KnowledgeGraph) -> list[np.ndarray]:
    """Return the names of the rows' heads, of their relations and of their tails."""
    tables = (graph.entities, graph.relations, graph.entities)
    return [
        table["name"].to_numpy()[codes] for table, codes in zip(tables, graph.codes.T, strict=True)
    ]


def parse_decision_times(texts: pd.Series) -> pd.Series:
    """Return the column ``decided_at`` in UTC, with NaT where a cell is not ISO 8601."""
    return pd.to_datetime(texts, utc=True, errors="coerce", format="ISO8601")
