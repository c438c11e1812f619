"""What the page shows, as builtins for JSON."""

import time
from typing import Any

import numpy as np
import pandas as pd

from ..estimators import GraphCompleter
from ..graph import IndexedGraph, Vocabulary, escape_controls
from ..inference import Evaluation
from ..io import guard_formula
from ._items import build_items, format_cells
from ._quality import format_figures, format_report, summarise_relations
from ._records import build_records

_MAX_DESCRIPTION = 1200
_SKETCH_SIZE = 128


def build_page_content(
    estimator: GraphCompleter,
    suggestions: Any,
    errors: pd.DataFrame | None,
    decisions: Any,
    evaluation: Evaluation | None,
    verbose: bool,
) -> dict[str, Any]:
    """Return the page's data. Text that the page exports is never a formula."""
    graph = estimator.graph_
    earlier = build_records(estimator, decisions)
    items = build_items(estimator, suggestions, errors, verbose)
    replacements = [item["replacement"] for item in items if "replacement" in item]
    triples = [row["cells"] for row in (*items, *replacements, *earlier)]
    triples += [cells for item in items for cells in item.get("mirrors", [])]
    entities = _describe_terms(graph.entities, {cell for cells in triples for cell in cells[::2]})
    relations = _describe_terms(graph.relations, {cells[1] for cells in triples})
    for entity, type_name in _list_types(graph):
        if entity in entities:
            entities[entity].setdefault("types", []).append(type_name)
    for relation, quality in summarise_relations(estimator).items():
        if relation in relations:
            relations[relation]["quality"] = quality
    return {
        "buildTime": time.time_ns() // 10**6,
        "figures": format_figures(estimator, evaluation),
        "report": format_report(estimator),
        "sketch": _compute_sketch(graph),
        "entities": list(entities.values()),
        "relations": list(relations.values()),
        "items": items,
        "earlier": earlier,
    }


def _describe_terms(vocabulary: Vocabulary, cells: set[str]) -> dict[str, dict[str, Any]]:
    """Return the entities or relations that have these cells, by their id as text."""
    return {
        str(label): {
            "cell": cell,
            "id": str(label),
            "name": escape_controls(name),
            "nameCell": guard_formula(name),
            "description": text[:_MAX_DESCRIPTION] + "…" * (len(text) > _MAX_DESCRIPTION),
        }
        for cell, label, name, text in zip(
            format_cells(vocabulary.ids),
            vocabulary.ids,
            vocabulary.names,
            vocabulary.descriptions,
            strict=True,
        )
        if cell in cells
    }


def _list_types(graph: IndexedGraph) -> list[tuple[str, str]]:
    """Return each entity's id with each of its types. A type that is an entity has its name."""
    types = graph.metadata.types
    indices = graph.entities.find(types["type"])
    names = np.where(indices < 0, types["type"].map(str), graph.entities.names[indices])
    return list(zip(map(str, types["entity"]), names, strict=True))


def _compute_sketch(graph: IndexedGraph) -> list[int]:
    """Return the smallest hashes of the facts, by which a browser knows a graph that has grown."""
    entities, relations = (
        pd.util.hash_array(np.array(list(map(str, vocabulary.ids)), dtype=object))
        for vocabulary in (graph.entities, graph.relations)
    )
    head, relation, tail = np.concatenate([graph.train_triples, graph.validation_triples]).T
    parts = pd.DataFrame({"h": entities[head], "r": relations[relation], "t": entities[tail]})
    hashes = pd.util.hash_pandas_object(parts, index=False).to_numpy()
    return (np.sort(hashes)[:_SKETCH_SIZE] >> np.uint64(11)).tolist()  # JavaScript has 53 bits
