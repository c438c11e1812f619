"""Ranking quality for each relation, and for rare and common entities."""

from typing import Any, Self

import pandas as pd

from .._parameters import check_choice, check_integer
from ._canvas import BLUE, GREY, LITERAL, Display, wrap_text
lazy from ..inference import evaluate, get_final_estimator

_METRICS = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10"}


class _QualityDisplay(Display):
    bars_: Any

    def __init__(self, table: pd.DataFrame, metric: str = "mrr") -> None:
        self.table = table
        self.metric = metric

    def _label_counts(self, counts: pd.Series) -> None:
        """Say how many questions each bar rests on, since a bar of four is mostly noise."""
        labels = [f"n = {count:,}" for count in counts]
        self.ax_.bar_label(self.bars_, labels, padding=3, color=GREY, fontsize=8)


class RelationQualityDisplay(_QualityDisplay):
    """One bar for each relation, commonest first.

    Parameters
    ----------
    table : DataFrame
        As ``Evaluation.by_relation``. Its index labels the bars.
    metric : {"mrr", "hits@1", "hits@3", "hits@10"}, default="mrr"

    Attributes
    ----------
    ax_, figure_, bars_
    """

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        test: Any,
        known: Any = None,
        *,
        metric: str = "mrr",
        max_relations: int = 25,
        ax: Any = None,
    ) -> Self:
        """Call ``evaluate(model, test, known)``, and plot its commonest relations by name."""
        check_integer("max_relations", max_relations)
        relations = get_final_estimator(model).graph_.relations
        check_choice("metric", metric, _METRICS)
        table = evaluate(model, test, known).by_relation
        names = dict(zip(relations.ids, relations.names, strict=True))
        return cls(table.rename(index=names), metric).plot(ax, max_relations=max_relations)

    def plot(self, ax: Any = None, *, max_relations: int = 25) -> Self:
        """Draw on ``ax``, or on a new figure."""
        check_choice("metric", self.metric, _METRICS)
        check_integer("max_relations", max_relations)
        shown = self.table.head(max_relations)
        ax = self._prepare_axes(ax, 7, 1.2 + 0.26 * len(shown))
        self.bars_ = ax.barh(range(len(shown)), shown[self.metric], color=BLUE)
        ax.set_yticks(range(len(shown)), [wrap_text(name, 40) for name in shown.index], **LITERAL)
        ax.set(xlabel=_METRICS[self.metric], xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
        if len(shown) < len(self.table):
            ax.set_title(f"The {len(shown)} commonest of {len(self.table):,} relations")
        self._label_counts(shown["n"])
        return self


class DegreeQualityDisplay(_QualityDisplay):
    """Bars by the number of training facts that the right answer has.

    Parameters
    ----------
    table : DataFrame
        As ``Evaluation.by_degree``.
    metric : {"mrr", "hits@1", "hits@3", "hits@10"}, default="mrr"

    Attributes
    ----------
    ax_, figure_, bars_
    """

    @classmethod
    def from_estimator(
        cls, model: Any, test: Any, known: Any = None, *, metric: str = "mrr", ax: Any = None
    ) -> Self:
        """Call ``evaluate(model, test, known)``, and plot it by degree."""
        check_choice("metric", metric, _METRICS)
        return cls(evaluate(model, test, known).by_degree, metric).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        check_choice("metric", self.metric, _METRICS)
        ax = self._prepare_axes(ax)
        labels = self.table.index.astype(str)
        self.bars_ = ax.bar(labels, self.table[self.metric], color=BLUE)
        ax.set(xlabel="Training facts of the answer", ylabel=_METRICS[self.metric], ylim=(0, 1.05))
        self._label_counts(self.table["n"])
        return self
