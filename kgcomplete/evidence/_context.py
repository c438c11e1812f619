"""The input of the extractors, and the tables that several of them share."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import FactIndex, add_inverse_triples
from ._arrays import Arrays
from ._constants import EvidenceConstants
from ._names import NameMatches
from ._terms import Terms
from ._vectors import compute_unit_vectors, find_nearest, find_principal_axes
from ._words import Words, encode_texts

type ReferenceTables = dict[str, tuple[Any, ...]]


@dataclass(eq=False)
class Context:
    """The facts, texts and vectors of a graph, all by entity index.

    Parameters
    ----------
    facts : FactIndex
        The facts that count as evidence.
    names, descriptions : ndarray of str, of shape (n_entities,)
        A name may be an id that means nothing, and a description may be empty.
    vectors : dict of ndarray of shape (n_entities, width)
        Tables of any name. ``"text"``, or else ``"features"``, also gives nearest neighbours.
    types : csr_array of bool, of shape (n_entities, n_types), optional
    attributes : DataFrame of n_entities rows, optional
        Numbers, dates and categories, with gaps.
    hierarchies, transitive, symmetric, target_relations : ndarray of relation indices, optional
        A hierarchy is an acyclic relation, from child to parent or from parent to child.
    weights : ndarray of shape (n_facts,), optional
        One for each row of ``facts.triples``. A fact below the mean weight counts for less.
    n_reference : int, optional
        The *reference entities* are the first ``n_reference`` and those with a fact; by default
        all. Any other entity affects only the columns of its own triples.
    constants : EvidenceConstants, optional

    Attributes
    ----------
    reference_tables : dict of tuple
        The slow results that depend only on the facts and the reference entities, as builtins and
        arrays. A model saves them, and they still hold after other entities are added.
    """

    facts: FactIndex
    names: np.ndarray
    descriptions: np.ndarray
    vectors: Mapping[str, np.ndarray]
    _: KW_ONLY
    types: sparse.csr_array | None = None
    attributes: pd.DataFrame | None = None
    hierarchies: np.ndarray | None = None
    transitive: np.ndarray | None = None
    symmetric: np.ndarray | None = None
    target_relations: np.ndarray | None = None
    weights: np.ndarray | None = None
    n_reference: int | None = None
    constants: EvidenceConstants = field(default_factory=EvidenceConstants)

    def __post_init__(self) -> None:
        n_entities, n_relations = self.facts.n_entities, self.facts.n_relations
        tables = [(n, getattr(self, n)) for n in ("names", "descriptions", "types", "attributes")]
        for label, table in [*tables, *self.vectors.items()]:
            if table is not None and (n_rows := np.shape(table)[0]) != n_entities:
                raise ValueError(f"{label!r} has {n_rows} rows for {n_entities} entities.")
        for label, table in self.vectors.items():
            if table.ndim != 2 or not table.shape[1] or not np.isfinite(table).all():
                raise ValueError(f"The vectors {label!r} must be a 2-d array of finite numbers.")
        for label in ("hierarchies", "transitive", "symmetric", "target_relations"):
            relations = getattr(self, label)
            if relations is not None and not np.isin(relations, np.arange(n_relations)).all():
                raise ValueError(f"{label}={relations} must be indices below {n_relations}.")
        if (weights := self.weights) is not None and not (
            weights.shape == (len(self.facts),) and np.isfinite(weights).all() and all(weights >= 0)
        ):
            raise ValueError(f"weights must be {len(self.facts)} finite, non-negative numbers.")
        self.reference_tables: ReferenceTables = {}

    def get_reference_table(self, name: str, compute: Callable[[], tuple[Any, ...]]) -> tuple:
        """Return an entry of ``reference_tables``, and compute it if it is absent."""
        if name not in self.reference_tables:
            self.reference_tables[name] = compute()
        return self.reference_tables[name]

    @cached_property
    def is_reference(self) -> np.ndarray:
        """Whether each entity counts in corpus statistics and may lie inside a path."""
        n_reference = self.facts.n_entities if self.n_reference is None else self.n_reference
        return (np.arange(self.facts.n_entities) < n_reference) | (self.facts.degrees > 0)

    @cached_property
    def edge_weights(self) -> np.ndarray | None:
        """The weight of each edge of ``facts`` relative to the mean weight, at most one."""
        if self.weights is None:
            return None
        weights = np.empty(len(self.facts.answers), np.float32)
        edges = self.facts.find_edges(add_inverse_triples(self.facts.triples))
        mean = self.weights.mean() if self.weights.any() else 1
        weights[edges] = np.tile(np.minimum(self.weights / mean, 1), 2)
        return weights

    @cached_property
    def unit_vectors(self) -> dict[str, np.ndarray]:
        """Each table on its principal axes, with rows of length one."""
        units = {}
        for name, table in self.vectors.items():
            find_axes = partial(find_principal_axes, table, self.is_reference, self.constants)
            mean, axes = self.get_reference_table(f"axes/{name}", find_axes)
            units[name] = compute_unit_vectors(table, mean, axes, self.constants)
        return units

    @property
    def text_table(self) -> str | None:
        """The name of the table of vectors that gives nearest neighbours."""
        return next((name for name in ("text", "features") if name in self.vectors), None)

    def find_neighbours(self, k: int) -> Arrays:
        """Return each entity's ``k`` nearest reference entities by ``text_table``, and cosines."""
        if not self.text_table:
            return _allocate_neighbours(self.facts.n_entities, 0)
        nearest = _allocate_neighbours(self.facts.n_entities, k)
        parts = self._find_reference_neighbours(self.text_table, k), self.find_outer_neighbours(k)
        for table, inner, outer in zip(nearest, *parts, strict=True):
            table[self.is_reference], table[~self.is_reference] = inner[:, :k], outer
        return nearest

    def find_outer_neighbours(self, k: int) -> Arrays:
        """Return the rows of ``find_neighbours`` for the entities outside the reference."""
        is_outer = ~self.is_reference
        if not (self.text_table and is_outer.any()):
            return _allocate_neighbours(int(is_outer.sum()), k if self.text_table else 0)
        units = self.unit_vectors[self.text_table]
        nearest = find_nearest(units, k, self.is_reference, self.constants, skip_targets=True)
        return tuple(table[is_outer] for table in nearest)

    def _find_reference_neighbours(self, text_table: str, k: int) -> Arrays:
        widest = self.reference_tables.get("neighbours")
        if widest is None or widest[0].shape[1] < k:
            units = self.unit_vectors[text_table][self.is_reference]
            rows, cosines = find_nearest(units, k, np.ones(len(units), bool), self.constants)
            entities = np.append(np.flatnonzero(self.is_reference), -1).astype(np.int32)
            self.reference_tables["neighbours"] = widest = entities[rows], cosines
        return widest

    @cached_property
    def words(self) -> Words:
        """The names and descriptions, split into words."""
        encode = partial(encode_texts, self.names, self.descriptions, self.constants)
        inner = self.get_reference_table("words", partial(encode, self.is_reference, ""))
        # Ids break ties, so the reference entities' words take the first ones.
        return Words(inner, encode(~self.is_reference, inner[0]), self.is_reference, self.constants)

    @cached_property
    def terms(self) -> Terms:
        """The TF-IDF tables of the names and descriptions."""
        return Terms(self.words, self.constants)

    @cached_property
    def name_parts(self) -> NameMatches:
        """The occurrences of names in names."""
        return NameMatches(self.words, self.words.names, self.constants)

    @cached_property
    def mentions(self) -> NameMatches:
        """The occurrences of names in descriptions."""
        return NameMatches(self.words, self.words.descriptions, self.constants)


def _allocate_neighbours(row_count: int, k: int) -> Arrays:
    return np.empty((row_count, k), np.int64), np.empty((row_count, k), np.float32)
