"""The reasons for a triple, each as a lane from its head to its tail."""

from typing import Any, Self

import numpy as np

from ._canvas import BLUE, GREY, LITERAL, ORANGE, PALE, Display, wrap_text
from ._chains import Link, build_evidence_chains
lazy from ..inference import Explanation, explain

_END_WIDTH = 0.15  # of the head's and the tail's boxes, where a lane is 1 long
_STOP_WIDTH = 0.15
_ARROWS = {1: "-|>", -1: "<|-", 0: "-"}


class ExplanationDisplay(Display):
    """A triple above its reasons. Arrows are facts; a dotted line is computed, or a mention.

    Parameters
    ----------
    explanation : Explanation

    Attributes
    ----------
    ax_, figure_
    """

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation

    @classmethod
    def from_estimator(cls, model: Any, triple: Any, *, limit: int = 5, ax: Any = None) -> Self:
        """Call ``explain(model, triple, limit)``, and plot the result."""
        return cls(explain(model, triple, limit)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        explanation = self.explanation
        chains = build_evidence_chains(explanation)
        objections = explanation.objections["reason"]
        n_lanes = 1 + max(len(chains), 1)
        ax = self._prepare_axes(ax, 11, 0.3 + 0.85 * (n_lanes + len(objections)))
        head, relation, tail = explanation.names
        for center, name in ((-_END_WIDTH / 2, head), (1 + _END_WIDTH / 2, tail)):
            self._draw_box(
                name, center, (n_lanes - 1) / 2, _END_WIDTH, n_lanes - 0.3, weight="bold"
            )

        self._draw_lane(0, [Link(relation, 1, tail)], explanation.verdict, ORANGE)
        for lane, chain in enumerate(chains, 1):
            quote = f": “{wrap_text(chain.sentence, 110)}”" if chain.sentence else ""
            self._draw_lane(lane, chain.links, chain.measure + quote, BLUE)
        if not chains:
            self._draw_text("No fact or text speaks for it.", 0.5, 1, color=GREY)
        for lane, objection in enumerate(objections, n_lanes):
            text = wrap_text(f"Against it. {objection}", 150, 3)
            self._draw_text(text, 0.5, lane, color=ORANGE, size=8)
        margin = _END_WIDTH + 0.01
        ax.set(xlim=(-margin, 1 + margin), ylim=(n_lanes + len(objections) - 0.5, -0.5))
        ax.set_axis_off()
        return self

    def _draw_lane(self, lane: int, links: list[Link], caption: str, color: str) -> None:
        length = (1 + _STOP_WIDTH) / len(links) - _STOP_WIDTH
        starts = np.arange(len(links)) * (length + _STOP_WIDTH)
        for start, link in zip(starts, links, strict=True):
            style = {"arrowstyle": _ARROWS[link.direction], "ls": "-" if link.direction else ":"}
            end = start + length
            self.ax_.annotate("", (end, lane), (start, lane), arrowprops={**style, "color": color})
            label = wrap_text(link.label, int(length * 110), 2)
            self._draw_text(label, (start + end) / 2, lane - 0.04, va="bottom", color=color)
            if start != starts[-1]:
                self._draw_box(link.reaches, end + _STOP_WIDTH / 2, lane, _STOP_WIDTH, 0.46)
        self._draw_text(caption, 0.5, lane + (0.35 if len(links) > 1 else 0.16), color=GREY, size=8)

    def _draw_box(
        self, name: str, x: float, y: float, width: float, height: float, **font: Any
    ) -> None:
        self.ax_.bar(x, height, width, y - height / 2, color=PALE, edgecolor=BLUE, linewidth=0.6)
        self._draw_text(wrap_text(name, 14 if font else 17, 6 if font else 2), x, y, **font)

    def _draw_text(self, text: str, x: float, y: float, **style: Any) -> None:
        self.ax_.text(x, y, text, **{"ha": "center", "va": "center", "size": 9, **LITERAL, **style})
