"""What all plots share: their axes, their colours, and users' text drawn as text."""

import textwrap
from typing import Any

lazy import matplotlib.pyplot as plt

from ..graph import escape_controls

BLUE, ORANGE, GREY, PALE = "#2563b8", "#c2570c", "#6b7280", "#e8eefb"

# Without these, matplotlib reads "$x$" as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class Display:
    """The base of the displays.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def _prepare_axes(self, ax: Any, width: float = 6.4, height: float = 4) -> Any:
        """Keep and return ``ax``, or else the axes of a new figure of this size in inches."""
        if ax is None:
            try:
                _, ax = plt.subplots(figsize=(width, height), layout="constrained")
            except ImportError as error:
                raise ImportError("Plots need matplotlib: pip install matplotlib") from error
        self.ax_, self.figure_ = ax, ax.figure
        ax.spines[["top", "right"]].set_visible(False)
        return ax


def wrap_text(text: Any, width: int, n_lines: int = 1) -> str:
    """Wrap text to a box, and mark where it is cut."""
    lines = textwrap.wrap(escape_controls(str(text)[: 2 * width * n_lines]), width)
    if len(lines) <= n_lines:
        return "\n".join(lines)
    rest = " ".join(lines[n_lines - 1 :])
    return "\n".join([*lines[: n_lines - 1], f"{rest[: width - 1]}…"])
