"""The page's proposals: additions, and removals that may have a replacement."""

import heapq
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._progress import progress_bar
from ..estimators import GraphCompleter
from ..graph import IndexedGraph, as_graph, encode_reciprocal
from ..inference import Explanation, generate_explanations
from ..io import REMOVAL, guard_formula
from ..plotting import build_evidence_chains

TRIPLE = ["head", "relation", "tail"]
_ERROR_COLUMNS = [*TRIPLE, "error_probability", "reason", "replacement_head", "replacement_tail"]
_N_REASONS = 5
_N_EXPORTED_REASONS = 3

type Item = dict[str, Any]


def format_cells(ids: Any) -> list[str]:
    """Return ids as they go into CSV cells: as text, and never as a formula."""
    return [guard_formula(str(label)) for label in ids]


def build_items(
    estimator: GraphCompleter, suggestions: Any, errors: pd.DataFrame | None, verbose: bool
) -> list[Item]:
    """Return both lists, each in its own order, interleaved by the chance of being accepted."""
    additions = _resolve_rows(estimator.graph_, suggestions)
    additions = additions[~pd.DataFrame(additions).duplicated()]
    errors = pd.DataFrame(columns=_ERROR_COLUMNS) if errors is None else _check_errors(errors)
    facts = _resolve_rows(estimator.graph_, errors[TRIPLE])
    if not (is_known := estimator.graph_.known_index.contains(encode_reciprocal(facts))).all():
        triple = estimator.graph_.get_ids(facts[~is_known][0])
        raise ValueError(f"errors has the triple {triple}, which is not a fact of the model.")
    ends = {
        end: errors[f"replacement_{end}"].astype(object).fillna(errors[end])
        for end in ("head", "tail")
    }
    replacements = _resolve_rows(estimator.graph_, errors[TRIPLE].assign(**ends))
    is_move = (replacements != facts).any(axis=1)

    rows = np.concatenate([additions, facts, replacements[is_move]])
    with progress_bar("Explaining", len(rows), "triple", verbose) as bar:
        explanations = generate_explanations(estimator, rows, _N_REASONS)

        def explain_next() -> Explanation:
            bar.update()
            return next(explanations)

        items = [_describe_triple(explain_next()) for _ in additions]
        removals = [
            _describe_triple(explain_next())
            | {"proposal": REMOVAL, "probability": 1 - float(error.error_probability)}
            | {"reason": guard_formula(error.reason), "mirrors": mirrors}
            for error, mirrors in zip(
                errors.itertuples(), _find_mirrors(estimator, facts), strict=True
            )
        ]
        for index in np.flatnonzero(is_move):
            fact = estimator.graph_.get_ids(facts[index])
            removals[index]["replacement"] = _describe_replacement(explain_next(), fact)

    def get_rejection_probability(item: Item) -> float:
        return item["probability"] if item["proposal"] == REMOVAL else 1 - item["probability"]

    return list(heapq.merge(items, removals, key=get_rejection_probability))


def _resolve_rows(graph: IndexedGraph, rows: Any) -> np.ndarray:
    return graph.resolve(as_graph(rows)) if len(rows) else np.empty((0, 3), np.int64)


def _check_errors(errors: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in _ERROR_COLUMNS if name not in getattr(errors, "columns", [])]:
        raise ValueError(
            f"errors must be a frame of find_errors, but has no column {missing[0]!r}."
        )
    return errors.drop_duplicates(TRIPLE).reset_index(drop=True)


def _describe_triple(explanation: Explanation) -> Item:
    return {
        "cells": format_cells(explanation.triple),
        "proposal": "addition",
        "probability": explanation.probability,
        "reason": guard_formula(
            " | ".join(explanation.table["reason"].tolist()[:_N_EXPORTED_REASONS])
        ),
        "chains": build_evidence_chains(explanation),
        "objections": explanation.objections["reason"].tolist(),
    }


def _describe_replacement(explanation: Explanation, fact: tuple[Any, ...]) -> Item:
    """Leave out what rests on the fact that it replaces, which includes its probability."""
    table, objections = (
        reasons.loc[[fact not in facts for facts in reasons["facts"]]]
        for reasons in (explanation.table, explanation.objections)
    )
    item = _describe_triple(replace(explanation, table=table, objections=objections))
    del item["probability"]
    return item


def _find_mirrors(estimator: GraphCompleter, facts: np.ndarray) -> list[list[list[str]]]:
    """Return the known reverses of each fact, which would still entail it after its removal."""
    graph = estimator.graph_
    mirrors: list[list[list[str]]] = [[] for _ in facts]
    pairs = estimator.schema_.find_mirror_pairs(graph.relations.ids)
    for relation, other in sorted({*pairs, *(pair[::-1] for pair in pairs)}):
        indices = np.flatnonzero(facts[:, 1] == relation)
        reverses = facts[indices, ::-1].copy()
        reverses[:, 1] = other
        is_mirror = graph.known_index.contains(encode_reciprocal(reverses))
        is_mirror &= (reverses != facts[indices]).any(axis=1)
        for index, reverse in zip(indices[is_mirror], reverses[is_mirror], strict=True):
            mirrors[index].append(format_cells(graph.get_ids(reverse)))
    return mirrors
