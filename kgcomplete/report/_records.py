"""The decisions that travel in the page: those of the model, and those of earlier exports."""

from typing import Any

import numpy as np
import pandas as pd

from ..decisions import Status, find_rows
from ..estimators import GraphCompleter
from ..graph import as_graph
from ..io import REMOVAL, guard_formula, parse_decision_times
from ._items import TRIPLE, format_cells

_DETAILS = ["proposal", "probability", "reason"]


def build_records(estimator: GraphCompleter, decisions: Any) -> list[dict[str, Any]]:
    """Return the records of ``decisions``, and the model's about other triples."""
    given = [] if decisions is None or not len(decisions) else _convert_rows(_to_frame(decisions))
    cells = {tuple(record["cells"]) for record in given}
    own = _convert_rows(_list_model_decisions(estimator))
    return [record for record in own if tuple(record["cells"]) not in cells] + given


def _to_frame(decisions: Any) -> pd.DataFrame:
    if isinstance(decisions, pd.DataFrame) and {*TRIPLE, "label"} <= {*decisions.columns}:
        return decisions
    graph = as_graph(decisions)
    return graph.triples.assign(label=graph.truth())


def _list_model_decisions(estimator: GraphCompleter) -> pd.DataFrame:
    graph, log = estimator.graph_, estimator.decision_log
    was_fact = np.isin(log.original_statuses, [Status.TRAINING_FACT, Status.VALIDATION_FACT])
    withdrawn = set(map(graph.get_ids, log.triples[was_fact]))
    decided = estimator.decisions_
    # A false row of the fit has no probability, and may have been either kind of proposal.
    proposals = [
        REMOVAL if tuple(triple) in withdrawn else None if np.isnan(probability) else "addition"
        for *triple, probability in decided[[*TRIPLE, "probability"]].itertuples(index=False)
    ]
    unlogged = graph.negative_triples[find_rows(log.triples, graph.negative_triples) < 0]
    negatives = pd.DataFrame(map(graph.get_ids, unlogged), columns=TRIPLE, dtype=object)
    return pd.concat([negatives.assign(label=False), decided.assign(proposal=proposals)])


def _convert_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    table = table.reset_index(drop=True).reindex(
        columns=[*TRIPLE, "label", *_DETAILS, "decided_at"]
    )
    times = parse_decision_times(table["decided_at"]) - pd.Timestamp(0, tz="UTC")
    table["time"] = times // pd.Timedelta(milliseconds=1)
    records = []
    for row in table.astype({"label": "boolean"}).to_dict("records"):
        details = {name: row[name] for name in (*_DETAILS, "time") if pd.notna(row[name])}
        records.append(
            {"cells": format_cells(row[name] for name in TRIPLE), "label": row["label"]}
            | {k: guard_formula(v) if isinstance(v, str) else v for k, v in details.items()}
        )
    return records
