"""One HTML file that holds its style, its script and its data."""

import base64
import hashlib
import json
from importlib.resources import files
from os import PathLike
from string import Template
from typing import Any

import numpy as np
import pandas as pd

from ..io import atomic_write, check_destination
lazy from ..inference import Evaluation, get_final_estimator, predict_missing
lazy from ._content import build_page_content

MAX_SUGGESTIONS = 50_000
MIN_PROBABILITY = 0.05
_MIN_SUGGESTIONS = 20
# They are joined into one module, so each may use the names of those before it.
_SCRIPTS = (
    "storage",
    "decisions",
    "items",
    "elements",
    "detail",
    "filters",
    "list",
    "summary",
    "review",
)


def check_review_size(n_suggestions: int) -> None:
    """Raise if a page cannot hold so many suggestions."""
    if n_suggestions > MAX_SUGGESTIONS:
        raise ValueError(
            f"A review page holds at most {MAX_SUGGESTIONS:,} suggestions, not {n_suggestions:,}."
        )


def select_worth_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the unlikely rows of ``find_errors`` or ``predict_missing``."""
    if "error_probability" in table:
        return table[table["error_probability"] >= MIN_PROBABILITY]
    # A page for a graph that misses little would otherwise be empty.
    return table[
        (table["probability"] >= MIN_PROBABILITY) | (np.arange(len(table)) < _MIN_SUGGESTIONS)
    ]


def write_review(
    model: Any,
    path: str | PathLike[str],
    suggestions: Any = None,
    *,
    errors: pd.DataFrame | None = None,
    decisions: Any = None,
    evaluation: Evaluation | None = None,
    title: str = "",
    verbose: bool = True,
) -> None:
    """Write a self-contained page for accepting and rejecting additions, removals and moves.

    The page exports ``decisions.csv``, which ``read_graph([graph_file, "decisions.csv"])`` takes
    back as true and false triples.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    path : str or path
    suggestions : DataFrame or triples, optional
        At most 50,000, as from ``predict_missing`` or ``complete``, in the order to show. By
        default those of ``predict_missing(model)`` with a probability of 0.05 or more, and at least
        its first 20.
    errors : DataFrame, optional
        Rows of ``find_errors``, which the page proposes to remove, or to move to their replacement.
    decisions : DataFrame of ``read_decisions``, KnowledgeGraph or labelled triples, optional
        Earlier decisions, which the page's export then includes. The model's own decisions and
        false rows are always among them.
    evaluation : Evaluation, optional
        Figures to show in place of the model's ``validation_score_``.
    title : str, optional
    verbose : bool, default=True
        Whether to show progress on stderr.
    """
    check_destination(path)
    if suggestions is None:
        suggestions = select_worth_reading(predict_missing(model, verbose=verbose))
    check_review_size(len(suggestions))
    estimator = get_final_estimator(model)
    content = build_page_content(estimator, suggestions, errors, decisions, evaluation, verbose)
    with atomic_write(path, "w") as file:
        file.write(_render_page({"title": title, **content}))


def _render_page(content: dict[str, Any]) -> str:
    def read_asset(name: str) -> str:
        return files(__package__).joinpath("data", name).read_text(encoding="utf-8")

    style, code = read_asset("review.css"), "\n".join(read_asset(f"{name}.js") for name in _SCRIPTS)
    return Template(read_asset("review.html")).substitute(
        # The browser then runs this script alone, and fetches nothing.
        policy=f"default-src 'none'; style-src {_hash_code(style)}; script-src {_hash_code(code)}",
        style=style,
        script=code,
        # With no "<" in it, no label can end the element that holds the data.
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
    )


def _hash_code(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
