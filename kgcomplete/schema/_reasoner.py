"""What known facts entail under a schema, and what contradicts them."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
lazy from scipy.cluster.hierarchy import DisjointSet

from ..graph import FactIndex, encode_reciprocal, encode_relations, is_inverse
from ._indexed import DEPRECATED_ENTITIES, ENTAILING_PROPERTIES, IndexedSchema, Item
from ._reachability import GrowingGraph, Reachability

# The end of a triple that a property constrains: 0 for the head, 1 for the tail.
_CONSTRAINED_ENDS = {"functional": 0, "domain": 0, "range": 1}
_MIN_BLOCK_SIZE = 1024


def group_indices(labels: np.ndarray) -> dict[int, np.ndarray]:
    """Return the indices of each distinct label, in ascending order."""
    return pd.Series(labels).groupby(labels).indices


class _RelationClass:
    """Relations that state the same facts, as ``(2, n)`` arrays of ends in one orientation."""

    def __init__(self, reasoner: Reasoner, relation: int, items: list[Item]) -> None:
        schema = reasoner.schema
        self._members = np.flatnonzero(schema.classes == relation).tolist()
        self._ends, self._is_reversed = reasoner._ends, reasoner._is_reversed
        self._n_entities, self._types = reasoner.facts.n_entities, reasoner.types
        names = {name for name, _ in items}
        self.is_symmetric = schema.is_symmetric(relation)
        self.is_transitive, self.is_acyclic = "transitive" in names, "acyclic" in names
        self.functional_ends: set[int] = set()
        self._allowed_types: list[tuple[int, tuple[int, ...]]] = []
        for name, member in items:
            if name not in _CONSTRAINED_ENDS:
                continue
            end = _CONSTRAINED_ENDS[name] ^ int(self._is_reversed[member])
            ends = (0, 1) if self.is_symmetric else (end,)
            if name == "functional":
                self.functional_ends.update(ends)
            elif self._types is not None:
                self._allowed_types += [(end, schema.items[name, member]) for end in ends]
        self._keys: dict[int, np.ndarray] = {}

    def _collect_ends(self) -> np.ndarray:
        parts = [self._ends[r][:: -1 if self._is_reversed[r] else 1] for r in self._members]
        ends = np.hstack(parts)
        return np.hstack([ends, ends[::-1]]) if self.is_symmetric else ends

    @cached_property
    def reachability(self) -> Reachability:
        return Reachability(self._collect_ends(), self.is_symmetric)

    def _count_facts(
        self, end: int, anchors: np.ndarray, low: np.ndarray | int, high: np.ndarray | int
    ) -> np.ndarray:
        """Count the facts that have the anchor at ``end`` and ``low <= other end < high``."""
        if end not in self._keys:
            ends = self._collect_ends()
            self._keys[end] = np.sort(ends[end] * self._n_entities + ends[1 - end])
        keys, starts = self._keys[end], anchors * self._n_entities
        return np.searchsorted(keys, starts + high) - np.searchsorted(keys, starts + low)

    def find_entailed(self, ends: np.ndarray) -> np.ndarray:
        if self.is_transitive:
            return self.reachability.find_paths(*ends)
        return self._count_facts(0, ends[0], ends[1], ends[1] + 1) > 0

    def find_violations(self, ends: np.ndarray) -> np.ndarray:
        violates = np.full(ends.shape[1], self.is_acyclic and self.is_symmetric)
        if self.is_acyclic:
            violates |= (ends[0] == ends[1]) | self.reachability.find_paths(ends[1], ends[0])
        for end in self.functional_ends:
            anchors, answers = ends[end], ends[1 - end]
            total = self._count_facts(end, anchors, 0, self._n_entities)
            violates |= total > self._count_facts(end, anchors, answers, answers + 1)
        for end, allowed in self._allowed_types:
            types = self._types[ends[end]]  # type: ignore[index]
            is_allowed = np.bincount(allowed, minlength=types.shape[1]) > 0
            violates |= (np.diff(types.indptr) > 0) & ~(types @ is_allowed)
        return violates


class _Selection:
    """The triples of one class that ``select_consistent`` has selected so far."""

    def __init__(self, relations: _RelationClass, ends: np.ndarray, count: int) -> None:
        self._relations = relations
        self._pairs: set[tuple[int, int]] = set()
        self._anchors: dict[int, set[int]] = {end: set() for end in relations.functional_ends}
        self._nodes: dict[int, int] = {}
        self._has_paths = relations.is_transitive or relations.is_acyclic
        if self._has_paths:
            known, entities = relations.reachability, np.unique(ends)
            nodes = known.find_nodes(entities)
            new_count = (nodes < 0).sum()
            nodes[nodes < 0] = known.node_count + np.arange(new_count)
            self._nodes = dict(zip(entities.tolist(), nodes.tolist(), strict=True))
            if relations.is_symmetric:
                self._components = DisjointSet(nodes.tolist())
                self._looped: set[int] = set()
            else:
                capacity = min(count, ends.shape[1]) + 1
                self._graph = GrowingGraph(known, known.node_count + new_count, capacity)

    def add(self, head: int, tail: int) -> bool:
        """Add a triple that the known facts alone neither entail nor contradict, if it fits."""
        relations = self._relations
        pair = (tail, head) if relations.is_symmetric and tail < head else (head, tail)
        if pair in self._pairs or any(pair[end] in used for end, used in self._anchors.items()):
            return False
        if self._has_paths and not self._add_edge(self._nodes[head], self._nodes[tail]):
            return False
        self._pairs.add(pair)
        for end, used in self._anchors.items():
            used.update(pair if relations.is_symmetric else [pair[end]])
        return True

    def _add_edge(self, head: int, tail: int) -> bool:
        relations = self._relations
        if not relations.is_symmetric:
            return self._graph.add_edge(head, tail, relations.is_transitive, relations.is_acyclic)
        # Under symmetry and transitivity, any other fact of an entity entails its self-loop.
        if head == tail and self._components.subset_size(head) == 1:
            self._looped.add(head)
            return True
        return self._looped.isdisjoint([head, tail]) and self._components.merge(head, tail)


class Reasoner:
    """Entailment and consistency of ``(h, r, t)`` rows, given a schema and the known facts.

    ``types`` is a boolean matrix of entities by types. A relation's facts are indexed when it is
    first asked about. A functional relation constrains stated facts and their mirrors, not those
    that only transitivity entails.
    """

    def __init__(
        self, schema: IndexedSchema, facts: FactIndex, types: sparse.csr_array | None = None
    ) -> None:
        self.facts, self.types = facts, types
        self._ends = _EndsByRelation(facts)
        self._set_schema(schema)

    def _set_schema(self, schema: IndexedSchema) -> None:
        self.schema = schema
        forward = encode_relations(np.arange(schema.n_relations))
        self._is_reversed = is_inverse(schema.equivalents[forward])
        self._class_items: dict[int, list[Item]] = defaultdict(list)
        for name, relation in schema.items:
            if name != "deprecated":
                self._class_items[int(schema.classes[relation])].append((name, relation))
        self._classes: dict[int, _RelationClass] = {}

    def select(self, items: list[Item]) -> Reasoner:
        """Return the reasoner of these items alone, over the same facts."""
        reasoner = copy.copy(self)
        reasoner._set_schema(self.schema.select(items))
        return reasoner

    def _get_class(self, relation: int) -> _RelationClass:
        if relation not in self._classes:
            items = self._class_items.get(relation, [])
            self._classes[relation] = _RelationClass(self, relation, items)
        return self._classes[relation]

    def _orient(self, triples: np.ndarray) -> np.ndarray:
        """Return the triples' ends in the orientation of their classes."""
        ends = triples[:, ::2].T.astype(np.int64)
        return np.where(self._is_reversed[triples[:, 1]], ends[::-1], ends)

    def _split(
        self, triples: np.ndarray
    ) -> Iterator[tuple[_RelationClass, np.ndarray, np.ndarray]]:
        """Yield each class that has an item, with the rows and the ends of its triples."""
        if self._class_items:
            for relation, rows in group_indices(self.schema.classes[triples[:, 1]]).items():
                if relation in self._class_items:
                    yield self._get_class(relation), rows, self._orient(triples[rows])

    def find_entailed(self, triples: np.ndarray) -> np.ndarray:
        """Return whether each triple is a known fact or follows from the known facts."""
        is_entailed = np.zeros(len(triples), dtype=bool)
        is_plain = np.ones(len(triples), dtype=bool)
        for relations, rows, ends in self._split(triples):
            is_entailed[rows], is_plain[rows] = relations.find_entailed(ends), False
        is_entailed[is_plain] = self.facts.contains(encode_reciprocal(triples[is_plain]))
        return is_entailed

    def find_violations(self, triples: np.ndarray) -> np.ndarray:
        """Return whether each triple breaks a constraint, alone or with the known facts."""
        violates = np.zeros(len(triples), dtype=bool)
        for relations, rows, ends in self._split(triples):
            violates[rows] = relations.find_violations(ends)
        items = self.schema.items
        violates |= np.isin(triples[:, 1], [r for name, r in items if name == "deprecated"])
        return violates | np.isin(triples[:, ::2], items.get(DEPRECATED_ENTITIES, ())).any(axis=1)

    def find_entailed_by_item(self, triples: np.ndarray) -> dict[Item, np.ndarray]:
        """Return for each item the rows that it entails alone, or that need it to be entailed.

        Known facts are in none of the lists.
        """
        rows = np.flatnonzero(~self.facts.contains(encode_reciprocal(triples)))
        found = self._attribute_to_items(
            Reasoner.find_entailed, triples[rows], ENTAILING_PROPERTIES
        )
        return {item: rows[indices] for item, indices in found.items()}

    def find_violations_by_item(self, triples: np.ndarray) -> dict[Item, np.ndarray]:
        """Return for each item the rows that violate it.

        A symmetric or inverse item has the rows that would violate nothing without it.
        """
        names = tuple({name for name, _ in self.schema.items} - {"transitive"})
        return self._attribute_to_items(Reasoner.find_violations, triples, names)

    def _attribute_to_items(
        self,
        find: Callable[[Reasoner, np.ndarray], np.ndarray],
        triples: np.ndarray,
        properties: tuple[str, ...],
    ) -> dict[Item, np.ndarray]:
        found = np.flatnonzero(find(self, triples))
        class_rows = group_indices(self.schema.classes[triples[found, 1]])
        result = dict.fromkeys(self.schema.items, found[:0])
        for item in (item for item in result if item[0] in properties):
            name, relation = item
            if name == "deprecated":
                result[item] = found[find(self.select([item]), triples[found])]
            elif (key := self.schema.classes[relation]) in class_rows:
                rows, items = found[class_rows[key]], self._class_items[key]
                if name in ENTAILING_PROPERTIES:
                    others = [other for other in items if other != item]
                    others += [other for other in result if other[0] == "deprecated"]
                    is_caused = find(self.select([item]), triples[rows])
                    is_caused |= ~find(self.select(others), triples[rows])
                else:
                    mirrors = [other for other in items if other[0] in ("symmetric", "inverse")]
                    is_caused = find(self.select([item, *mirrors]), triples[rows])
                result[item] = rows[is_caused]
        return result

    def select_consistent(self, triples: np.ndarray, count: int) -> np.ndarray:
        """Return the indices of the first ``count`` triples that are new and consistent together.

        A triple is skipped if the known facts and the triples selected before it entail or
        contradict it, or if it would make one of those selected triples entailed.
        """
        selected: list[int] = []
        classes, ends = self.schema.classes[triples[:, 1]], self._orient(triples)
        class_rows = group_indices(classes)
        selections: dict[int, _Selection] = {}
        start, block_size = 0, max(2 * count, _MIN_BLOCK_SIZE)
        while start < len(triples) and len(selected) < count:
            block = triples[start : start + block_size]
            rows = start + np.flatnonzero(~self.find_entailed(block) & ~self.find_violations(block))
            for row, key, head, tail in np.vstack([rows, classes[rows], ends[:, rows]]).T.tolist():
                if key not in selections:
                    class_ends = ends[:, class_rows[key]]
                    selections[key] = _Selection(self._get_class(key), class_ends, count)
                if selections[key].add(head, tail):
                    selected.append(row)
                    if len(selected) == count:
                        break
            start, block_size = start + block_size, 2 * block_size
        return np.array(selected, dtype=np.int64)


class _EndsByRelation:
    """The heads and tails of each relation's facts, grouped on first use."""

    def __init__(self, facts: FactIndex) -> None:
        self._facts = facts

    @cached_property
    def _ends(self) -> dict[int, np.ndarray]:
        return group_ends_by_relation(self._facts.triples)

    def __getitem__(self, relation: int) -> np.ndarray:
        return self._ends.get(relation, np.empty((2, 0), np.int64))


def group_ends_by_relation(triples: np.ndarray) -> dict[int, np.ndarray]:
    """Return the heads and tails of each relation that has a triple, as a ``(2, n)`` array."""
    ends = triples[:, ::2].T
    return {int(r): ends[:, rows] for r, rows in group_indices(triples[:, 1]).items()}
