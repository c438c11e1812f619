"""One reason for or against a triple, and the wording that all kinds share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...evidence import Citation
from ...graph import IndexedGraph, decode_relations, escape_controls, is_inverse

type Fact = tuple[int, int, int]


@dataclass(frozen=True)
class Reason:
    """A citation, with its statement in words.

    Attributes
    ----------
    measure : str or None
        What the citation's strength is, if it is shown: "confidence", "similarity" or "weight".
    source : str or None
        What the citation's similar entities have, such as "similar spellings".
    is_computed : bool
        Whether it rests on a similarity that the model computed, and not on the graph alone.
    """

    citation: Citation
    statement: str
    measure: str | None = None
    source: str | None = None
    is_computed: bool = False

    @property
    def basis(self) -> str:
        return "computed" if self.is_computed else "stated"

    @property
    def text(self) -> str:
        """The basis and the statement, on one line."""
        return escape_controls(f"{self.basis.capitalize()}: {self.statement}")


def get_names(graph: IndexedGraph, fact: Any) -> tuple[str, str, str]:
    """Return the names of a triple of indices."""
    entities = graph.entities.names
    return entities[fact[0]], graph.relations.names[fact[1]], entities[fact[2]]


def format_fact(names: tuple[str, ...]) -> str:
    """Return a triple of names as an arrow."""
    return "{} –[{}]→ {}".format(*names)


def format_facts(graph: IndexedGraph, facts: Iterable[Fact]) -> str:
    """Return triples of indices as a list of arrows."""
    return "; ".join(format_fact(get_names(graph, fact)) for fact in facts)


def format_rule(graph: IndexedGraph, body: tuple[int, ...], relation: int) -> str:
    """Return the rule whose ``body`` of directed relations implies ``relation``."""
    names = graph.relations.names
    variables = ["X", *"ABC"[: len(body) - 1], "Y"]
    atoms = [
        "{}({}, {})".format(
            names[decode_relations(step)], *((end, start) if is_inverse(step) else (start, end))
        )
        for step, start, end in zip(body, variables, variables[1:], strict=False)
    ]
    return escape_controls(f"{' and '.join(atoms)} ⇒ {names[relation]}(X, Y)")


def format_role(graph: IndexedGraph, directed_relation: int) -> str:
    """Return what an anchor of the directed relation is: "head of [r]" or "tail of [r]"."""
    end = "tail" if is_inverse(directed_relation) else "head"
    return f"{end} of [{graph.relations.names[decode_relations(directed_relation)]}]"
