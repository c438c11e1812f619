"""Filtered ranking metrics."""

import warnings
from dataclasses import dataclass
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._errors import InputError, Parameter
from .._parameters import check_integer
from ..estimators import get_final_estimator
from ..graph import as_graph, encode_reciprocal, render_html, render_table
from ..ranking import compute_interval
from ._tables import resolve_labels

_DEGREE_STARTS = np.array([0, 1, 3, 10, 30, 100, 300])
_DEGREE_LABELS = ["0", "1-2", "3-9", "10-29", "30-99", "100-299", "300+"]
_MAX_HTML_ROWS = 20


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The filtered ranks of test triples, and their summaries.

    Attributes
    ----------
    ranks : DataFrame
        A row for each side of each true test triple, by default two. It has the
        ``head``, ``relation`` and ``tail``, the ``side``
        that was asked for, its ``rank``, whether it was ``shortlisted``, and the number of
        training facts of the answer (``degree``) and of the given entity (``anchor_degree``).
    n_triples : int
        The number of true test triples.
    n_unseen : int
        The triples with an id that the model has never seen. They tie with every candidate.
    """

    ranks: pd.DataFrame
    n_triples: int
    n_unseen: int

    @property
    def mrr(self) -> float:
        """The mean reciprocal rank."""
        return float((1 / self.ranks["rank"]).mean())

    @property
    def mrr_interval(self) -> tuple[float, float]:
        """A 95% confidence interval of ``mrr``, for another sample of test triples."""
        return compute_interval(
            (1 / self.ranks["rank"].to_numpy()).reshape(-1, self.n_triples).mean(axis=0)
        )

    @property
    def mr(self) -> float:
        """The mean rank."""
        return float(self.ranks["rank"].mean())

    def hits_at(self, k: int) -> float:
        """Return the share of ranks that are at most ``k``."""
        check_integer("k", k)
        return float((self.ranks["rank"] <= k).mean())

    @property
    def shortlist_recall(self) -> float:
        """The share of answers that were on their query's shortlist."""
        return float(self.ranks["shortlisted"].mean())

    @property
    def by_side(self) -> pd.DataFrame:
        """The metrics for heads and for tails."""
        return self._by(self.ranks["side"])

    @property
    def by_relation(self) -> pd.DataFrame:
        """The metrics for each relation, commonest first."""
        return self._by(self.ranks["relation"], sort=False).sort_values("n", ascending=False)

    @property
    def by_degree(self) -> pd.DataFrame:
        """The metrics by the number of training facts that the answer has."""
        bins = np.searchsorted(_DEGREE_STARTS, self.ranks["degree"], side="right") - 1
        return self._by(pd.Series(pd.Categorical.from_codes(bins, _DEGREE_LABELS), name="degree"))

    def _by(self, groups: pd.Series, sort: bool = True) -> pd.DataFrame:
        rank = self.ranks["rank"]
        hits = {f"hits@{k}": rank <= k for k in (1, 3, 10)}
        metrics = pd.DataFrame({"mrr": 1 / rank, "mr": rank, **hits})
        grouped = metrics.groupby(groups, sort=sort, observed=True)
        return grouped.mean().assign(n=grouped.size())

    def __repr__(self) -> str:
        hits = ", ".join(f"Hits@{k} {self.hits_at(k):.3f}" for k in (1, 3, 10))
        unseen = f" ({self.n_unseen:,} with an unseen id)" if self.n_unseen else ""
        return f"MRR {self.mrr:.3f}, {hits}, MR {self.mr:.1f} on {self.n_triples:,} triples{unseen}"

    def _repr_html_(self) -> str:
        low, high = self.mrr_interval
        tables = [
            _render_metrics("Side", self.by_side),
            _render_metrics("Relation", self.by_relation),
            _render_metrics("Facts of the answer", self.by_degree),
        ]
        interval = t"<p>The 95% interval of the MRR is {low:.3f} to {high:.3f}.</p>"
        return render_html(t"<p><b>{self!r}</b></p>{interval}{tables}")


def _render_metrics(label: str, table: pd.DataFrame) -> Template:
    caption = f"By {label.lower()}"
    if len(table) > _MAX_HTML_ROWS:
        caption += f" (the first {_MAX_HTML_ROWS} of {len(table):,})"
    rows = [
        [key, f"{mrr:.3f}", f"{mr:,.1f}", *(f"{value:.3f}" for value in hits), f"{count:,}"]
        for key, mrr, mr, *hits, count in table.head(_MAX_HTML_ROWS).itertuples()
    ]
    return render_table(caption, [label, "MRR", "MR", "Hits@1", "Hits@3", "Hits@10", "Ranks"], rows)


def evaluate(
    model: BaseEstimator, test: Any, known: Any = None, *, candidates: Any = None
) -> Evaluation:
    """Rank the head and the tail of every true test triple among all entities.

    Candidates stand as in ``complete``, and ties get their mean rank. Other true answers are
    filtered out: those of the training graph, of ``X_val``, of ``test`` and of ``known``, and
    those that the model's facts entail under the schema.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    test : KnowledgeGraph or triples
    known : KnowledgeGraph or triples, optional
        More facts to filter, such as a validation set that the model did not see.
    candidates : list, optional
        Rank among these entities only, by id or name. If none of the test triples' heads, or none
        of their tails, is among them, only the other side is ranked.

    Returns
    -------
    Evaluation
    """
    estimator = get_final_estimator(model)
    graph = estimator.graph_
    test = as_graph(test)
    test = test[test.is_fact()]
    known_rows = None
    if known is not None and len(known):
        known = as_graph(known)
        known_rows = graph.find(known[known.is_fact()])
        known_rows = known_rows[(known_rows >= 0).all(axis=1)]
    rows, allowed = graph.find(test), resolve_labels(candidates, graph.entities)
    ends = {"tail": rows[:, 2], "head": rows[:, 0]}
    sides = [side for side in ends if allowed is None or np.isin(ends[side], allowed).any()]
    if not sides:
        raise InputError(
            t"No head or tail of a test triple is among the {Parameter('candidates')}."
        )
    if n_trained := graph.known_index.contains(
        encode_reciprocal(rows[(rows >= 0).all(axis=1)])
    ).sum():
        warnings.warn(
            f"The model was fitted on {n_trained:,} of the {len(rows):,} test triples, as training "
            "or validation facts, which inflates the score.",
            stacklevel=2,
        )
    result = estimator.compute_ranks(test, known_rows, allowed)
    degrees = np.append(graph.fact_index.degrees, 0)[rows[:, [2, 0]].T]  # -1 is unseen
    triples = test.triples[["head", "relation", "tail"]]
    ranks = pd.concat([triples, triples], ignore_index=True).assign(
        side=np.repeat(["tail", "head"], len(rows)),
        rank=result.ranks.ravel(),
        shortlisted=result.shortlisted.ravel(),
        degree=degrees.ravel(),
        anchor_degree=degrees[::-1].ravel(),
    )
    ranks = ranks[ranks["side"].isin(sides)].reset_index(drop=True)
    return Evaluation(ranks, len(rows), int((rows < 0).any(axis=1).sum()))
