"""Between users' labels and a model's indices."""

from typing import Any

import numpy as np
import pandas as pd

from ..graph import IndexedGraph, Vocabulary


def resolve_labels(labels: Any, vocabulary: Vocabulary) -> np.ndarray | None:
    """Return the distinct indices of one id or name or of several, or None for None."""
    return None if labels is None else vocabulary.resolve_distinct(labels)


def build_triple_table(
    graph: IndexedGraph, rows: np.ndarray, **columns: np.ndarray
) -> pd.DataFrame:
    """Return ``(h, r, t)`` indices as ids, then ``columns``, then names."""
    vocabularies = (graph.entities, graph.relations, graph.entities)
    ids, names = {}, {}
    for part, vocabulary, indices in zip(
        ("head", "relation", "tail"), vocabularies, rows.T, strict=True
    ):
        ids[part] = pd.Series(vocabulary.ids.to_numpy()[indices], dtype=object)
        names[f"{part}_name"] = vocabulary.names[indices]
    return pd.DataFrame({**ids, **columns, **names})
