"""The entity features that every model reads alike."""

import warnings
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from torch import Tensor

from ..evidence import split_words
from ..graph import GraphDelta, Vocabulary

_MAX_CHARACTERS = 1000
_VALUES_PER_BLOCK = 2**22
# Other features' tables have the feature's own name.
EVIDENCE_TABLES = {"sentence": "text", "vectors": "features"}
# Every prediction for a new entity needs those of all known entities.
_WORD_COUNTS: WeakKeyDictionary[Vocabulary, sparse.csr_matrix] = WeakKeyDictionary()


def count_words(texts: Vocabulary, entities: np.ndarray) -> sparse.csr_matrix:
    """Return which hashed words occur in each entity's name and description."""
    if (base := texts.base) is None or 2 * len(entities) < len(base):
        return _hash_words(texts, entities)
    if base not in _WORD_COUNTS:
        _WORD_COUNTS[base] = _hash_words(base, np.arange(len(base)))
    added = _hash_words(texts, np.arange(len(base), len(texts)))
    return sparse.vstack([_WORD_COUNTS[base], added], format="csr")[entities]


def _hash_words(texts: Vocabulary, entities: np.ndarray) -> sparse.csr_matrix:
    pairs = zip(texts.names[entities], texts.descriptions[entities], strict=True)
    hasher = HashingVectorizer(
        analyzer=split_words, n_features=2**18, binary=True, norm=None, dtype=np.float32
    )
    return hasher.transform(f"{name} {text}"[:_MAX_CHARACTERS] for name, text in pairs)


def to_tensor(name: str, values: Any) -> Tensor:
    """Return a feature as a tensor that shares its memory, which may be a mapped file."""
    values = np.asarray(values)
    if values.dtype.kind in "fiub":
        with warnings.catch_warnings(action="ignore"):  # it is never written to
            rows = torch.from_numpy(np.ascontiguousarray(values))
        if all(block.isfinite().all() for block in split_blocks(rows)):
            return rows[:, None] if rows.ndim == 1 else rows
    raise ValueError(f"The feature {name!r} must hold finite numbers, one row per entity.")


def split_blocks(rows: Tensor) -> tuple[Tensor, ...]:
    """Split a feature's rows, so that no temporary is as large as the feature."""
    return rows.split(max(1, _VALUES_PER_BLOCK // max(1, rows[0].numel())))


def resize_outputs(
    name: str, old: Tensor, delta: GraphDelta, encode: Callable[[str, Any], Tensor]
) -> Tensor:
    """Return a table of encoded features, in which ``encode`` has read the new and changed rows."""
    outputs = old.new_zeros((len(delta.graph.entities), *old.shape[1:]), device="cpu")
    outputs[: len(old)] = old
    features = delta.source.features
    is_outdated = delta.has_new_text | (name in delta.given_features)
    if name == "vectors" and name not in features:  # they do not follow the text
        is_outdated = is_outdated & (delta.entity_indices >= len(old))
    rows = np.flatnonzero(is_outdated)
    if not len(rows):
        return outputs
    if name not in features:
        raise ValueError(
            f"The model reads the feature {name!r}, which the graph lacks for {len(rows):,} new or "
            f"changed entities, such as {delta.source.entities.index[rows[0]]!r}. "
            "Give the graph its features=, or pass the whole pipeline that makes the feature."
        )
    outputs[delta.entity_indices[rows]] = encode(name, features.rows(name, rows))
    return outputs
