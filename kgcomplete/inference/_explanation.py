"""The result of ``explain``, as tables, text and HTML."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..graph import IndexedGraph, escape_controls, render_html, render_table
from .reasons import Reason, format_fact, format_rule, get_names

NO_SUPPORT = "No fact or text speaks for it."
_COLUMNS = pd.Index(
    [
        *("kind", "strength", "reason", "facts", "named_facts", "rule", "similar", "sentence"),
        *("basis", "source", "measure"),
    ]
)
_VERDICTS = {
    "known": "a known fact",
    "false": "labelled false",
    "entailed": "follows from the known facts under the schema",
    "inconsistent": "breaks the declared schema",
}


@dataclass(frozen=True, repr=False)
class Explanation:
    """What speaks for and against a triple. ``print`` shows it as text, and a notebook as HTML.

    Attributes
    ----------
    triple, names : tuple
        The triple's ids, and their names.
    probability : float
    status : {"suggested", "known", "false", "entailed", "inconsistent"}
        Whether the model was told that the triple is true or false, or the schema decides it.
    table : DataFrame
        One reason to believe it a row: its ``kind``; its ``strength`` from 0 to 1; the ``reason``
        in words; the ``facts`` of the graph that it rests on, by id, and ``named_facts``; and its
        ``basis``, which is ``"stated"``, or ``"computed"`` if it rests on a similarity that the
        model computed. Where it has one: its ``rule``; its pair of ``similar`` entities by name,
        with the ``source`` of their similarity; its ``sentence``; and the ``measure`` that its
        strength is.
    objections : DataFrame
        One reason to doubt it a row, with the same columns.
    """

    triple: tuple[Any, Any, Any]
    names: tuple[str, str, str]
    probability: float
    status: str
    table: pd.DataFrame
    objections: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_COLUMNS))

    @property
    def facts(self) -> list[tuple[Any, Any, Any]]:
        """Every fact that a reason in ``table`` cites, once."""
        return list(dict.fromkeys(fact for facts in self.table["facts"] for fact in facts))

    @property
    def verdict(self) -> str:
        """The status in words, or the probability of a suggestion."""
        return _VERDICTS.get(self.status, f"probability {self.probability:.2f}")

    @property
    def text(self) -> str:
        """The triple, its verdict, and one line for each reason and objection."""
        lines = [f"{format_fact(self.names)}: {self.verdict}"]
        lines += [f"- {reason}" for reason in self.table["reason"].tolist() or [NO_SUPPORT]]
        if len(self.objections):
            lines += ["Against:", *(f"- {reason}" for reason in self.objections["reason"])]
        return "\n".join(map(escape_controls, lines))

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        support, objections = (
            render_table(caption, ["Kind", "Reason"], table[["kind", "reason"]].to_numpy())
            for caption, table in (("For", self.table), ("Against", self.objections))
        )
        if self.table.empty:
            support = t"<p>{NO_SUPPORT}</p>"
        title = t"<p><b>{format_fact(self.names)}</b>: {self.verdict}</p>"
        return render_html(t"{title}{support}{objections}")


def build_reason_table(graph: IndexedGraph, relation: int, reasons: list[Reason]) -> pd.DataFrame:
    """Return reasons about a triple of ``relation`` as ``Explanation.table``."""
    rows = []
    for reason in reasons:
        citation, similar = reason.citation, reason.citation.similar
        rows.append(
            [
                citation.kind,
                citation.strength,
                reason.text,
                [graph.get_ids(fact) for fact in citation.facts],  # type: ignore[arg-type]
                [get_names(graph, fact) for fact in citation.facts],
                format_rule(graph, citation.rule, relation) if citation.rule else None,
                None if similar is None else tuple(graph.entities.names[list(similar)]),
                citation.sentence,
                reason.basis,
                reason.source,
                reason.measure,
            ]
        )
    values = np.fromiter(chain.from_iterable(rows), object).reshape(-1, len(_COLUMNS))
    table = pd.DataFrame(values, columns=_COLUMNS.copy(), dtype=object, copy=False)
    table.isetitem(strength := _COLUMNS.get_loc("strength"), values[:, strength].astype(float))
    return table
