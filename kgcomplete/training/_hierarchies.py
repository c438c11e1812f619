"""What is missing in a hierarchy: a term has a parent, which may be vague, wrong or one of two."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..graph import encode_reciprocal, unique_rows
from ._validation import ValidationSplit

_MAX_EXTRA_LEVELS = 2  # above the grandparent
_MAX_FAMILY_SIZE = 32


@dataclass(frozen=True)
class Hierarchy:
    """The links of one relation, as ``rows`` of the training triples."""

    rows: np.ndarray
    children: np.ndarray
    parents: np.ndarray
    parent_column: int
    n_entities: int

    @cached_property
    def parent_of(self) -> np.ndarray:
        """One parent of each entity, or for a root itself."""
        parents = np.arange(self.n_entities)
        parents[self.children] = self.parents
        return parents

    def find_only_links(self) -> np.ndarray:
        """Return the rows whose child has no other parent."""
        return self.rows[np.bincount(self.children)[self.children] == 1]

    def group_siblings(self, keys: np.ndarray, random: np.random.RandomState) -> None:
        """Give the children of half the parents one random key. New terms often come together."""
        sizes = np.bincount(self.parents, minlength=self.n_entities)
        is_grouped = (random.random_sample(self.n_entities) < 0.5) & (sizes <= _MAX_FAMILY_SIZE)
        links = is_grouped[self.parents]
        keys[self.children[links]] = random.random_sample(self.n_entities)[self.parents[links]]

    def draw_other_parents(self, links: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Return for each link a higher ancestor or, as often, a parent below that ancestor."""
        others, n_levels = (
            self.parent_of[self.parents[links]],
            random.randint(_MAX_EXTRA_LEVELS + 1, size=len(links)),
        )
        for level in range(_MAX_EXTRA_LEVELS):
            others = np.where(n_levels > level, self.parent_of[others], others)
        inner = np.flatnonzero(np.isin(self.children, self.parents))
        inner = inner[np.argsort(self.parents[inner], kind="stable")]
        starts, stops = (
            np.searchsorted(self.parents[inner], others, side) for side in ("left", "right")
        )
        is_lateral = (random.random_sample(len(links)) < 0.5) & (stops > starts)
        others[is_lateral] = self.children[
            inner[random.randint(starts[is_lateral], stops[is_lateral])]
        ]
        return others


def list_hierarchies(split: ValidationSplit) -> list[Hierarchy]:
    """Return the target relations that are declared transitive and acyclic, and have no inverse."""
    graph, schema = split.graph, split.constraints.declared.schema
    hierarchies = []
    for name, relation in schema.items:
        is_alone = (schema.classes == schema.classes[relation]).sum() == 1
        if (
            name == "transitive"
            and ("acyclic", relation) in schema.items
            and is_alone
            and graph.is_target[relation]
        ):
            rows = np.flatnonzero(graph.train_triples[:, 1] == relation)
            heads, _, tails = graph.train_triples[rows].T
            if len(np.unique(heads)) >= len(np.unique(tails)):  # there are more children
                hierarchies.append(Hierarchy(rows, heads, tails, 2, len(graph.entities)))
            else:
                hierarchies.append(Hierarchy(rows, tails, heads, 0, len(graph.entities)))
    return hierarchies


def replace_parents(
    split: ValidationSplit, fraction: float, random: np.random.RandomState
) -> ValidationSplit:
    """Hold out a ``fraction`` of each hierarchy's links, and state other parents in their place."""
    graph, facts = split.graph, split.graph.train_triples
    held_out, substitutes = [], []
    for hierarchy in list_hierarchies(split):
        links = np.flatnonzero(random.random_sample(len(hierarchy.rows)) < fraction)
        triples = facts[hierarchy.rows[links]]
        triples[:, hierarchy.parent_column] = hierarchy.draw_other_parents(links, random)
        is_new = ~graph.filter_index.contains(encode_reciprocal(triples))
        is_new &= ~split.constraints.declared.find_violations(triples)
        held_out.append(hierarchy.rows[links[is_new]])
        substitutes.append(triples[is_new])
    if not held_out:
        return split
    rows, others = np.concatenate(held_out), unique_rows(np.concatenate(substitutes))[0]
    internal = random.permutation(np.concatenate([split.internal_validation_triples, facts[rows]]))
    train = np.concatenate([np.delete(facts, rows, axis=0), others])
    validation = np.concatenate([internal, split.external_validation_triples])
    graph = replace(graph, train_triples=train, validation_triples=validation)
    return replace(
        split, graph=graph, internal_validation_triples=internal, n_substitutes=len(others)
    )
