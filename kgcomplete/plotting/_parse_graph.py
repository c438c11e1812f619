"""A description's words, with an arc for each edge of its parse."""

from collections import defaultdict
from typing import Any, Self

import numpy as np

from .._parameters import check_integer
from ..graph import KnowledgeGraph, Vocabulary, as_graph, escape_controls
from ._canvas import BLUE, LITERAL, Display, wrap_text
lazy from ..text import Parse, SemanticParser

_INCHES_PER_LETTER = 0.095
_INCHES_PER_LEVEL = 0.3


class ParseGraphDisplay(Display):
    """A text's lemmas in a row, with a labelled arrow from each head to its dependent.

    Parameters
    ----------
    parse : kgcomplete.text.Parse
    title : str, optional

    Attributes
    ----------
    ax_, figure_
    """

    def __init__(self, parse: Parse, title: str = "") -> None:
        self.parse = parse
        self.title = title

    @classmethod
    def from_estimator(
        cls, model: Any, graph: Any, entity: Any, *, max_words: int = 30, ax: Any = None
    ) -> Self:
        """Parse one entity's text as a model does, and plot it.

        Parameters
        ----------
        model : fitted SemanticParser, or a fitted pipeline or search that has one
        graph : KnowledgeGraph
            The source of the text.
        entity : id or name
        max_words : int, default=30
        ax : matplotlib Axes, optional
        """
        graph = as_graph(graph)
        entities = Vocabulary.from_table("entity", graph.entities)
        position = entities.resolve([entity])
        parse = _run_parser(model, graph).features.rows("parse", position)[0]
        return cls(parse, entities.names[position[0]]).plot(ax, max_words=max_words)

    def plot(self, ax: Any = None, *, max_words: int = 30) -> Self:
        """Draw the first ``max_words`` words on ``ax``, or on a new figure."""
        check_integer("max_words", max_words)
        words = [wrap_text(lemma, 24) for lemma in self.parse.lemmas[:max_words]]
        labels = defaultdict(list)
        for head, dependent, label in self.parse.edges:
            if max(head, dependent) < len(words):
                labels[head, dependent].append(label)
        levels = _assign_levels(list(labels), len(words))
        height = max(levels.values(), default=0) + 0.6
        widths = np.array([max(len(word) + 2, 10) * _INCHES_PER_LETTER for word in words])
        centres = np.cumsum(widths) - widths / 2

        ax = self._prepare_axes(ax, max(widths.sum(), 4), 1 + _INCHES_PER_LEVEL * height)
        for centre, word in zip(centres, words, strict=True):
            ax.text(centre, -0.15, word, ha="center", va="top", fontsize=11, **LITERAL)
        for (head, dependent), level in levels.items():
            # Arrows leave beside a word's centre and arrive at it, so the two never overlap.
            start, end = centres[head] + 0.1 * np.sign(dependent - head), centres[dependent]
            ax.plot([start, start, end, end], [0, level, level, 0.15], color=BLUE, linewidth=0.9)
            ax.plot(end, 0.15, marker="v", markersize=5, color=BLUE)
            label = escape_controls(", ".join(labels[head, dependent]))
            ax.text((start + end) / 2, level, label, ha="center", va="bottom", size=7, **LITERAL)
        cut = len(words) < len(self.parse.lemmas)
        extent = f" (the first {len(words)} of {len(self.parse.lemmas)} words)" if cut else ""
        ax.set_title(wrap_text(self.title, 60) + extent, loc="left", **LITERAL)
        ax.set(xlim=(0, max(widths.sum(), 1)), ylim=(-1, height))
        ax.set_axis_off()
        return self


def _run_parser(model: Any, graph: KnowledgeGraph) -> KnowledgeGraph:
    """Run a model's steps up to its parser."""
    model = getattr(model, "best_estimator_", model)
    steps = [step for _, step in getattr(model, "steps", [("", model)])]
    index = next((n for n, step in enumerate(steps) if isinstance(step, SemanticParser)), None)
    if index is None:
        raise ValueError("The model has no SemanticParser. Pass SemanticParser().fit(graph).")
    for step in steps[: index + 1]:
        graph = graph if step in (None, "passthrough") else step.transform(graph)
    return graph


def _assign_levels(edges: list[tuple[int, int]], n_words: int) -> dict[tuple[int, int], int]:
    """Put each arc above the shorter ones that it spans."""
    tops = np.zeros(n_words, dtype=int)
    levels = {}
    for edge in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        gaps = slice(min(edge), max(edge))
        tops[gaps] = levels[edge] = int(tops[gaps].max(initial=0)) + 1
    return levels
