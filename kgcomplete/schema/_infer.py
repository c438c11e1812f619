"""Properties that the facts confirm, and that facts drawn at random would not."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from ..graph import FactIndex, Schema, Vocabulary, as_graph, count_mirrored_facts
from ._indexed import IndexedSchema, Item, build_type_matrix
from ._reachability import build_adjacency
from ._reasoner import group_ends_by_relation

# The chance of a false item, which is divided among the relations that are tested.
_SIGNIFICANCE_LEVEL = 1e-3
# A missing fact is an exception to a rule that entails it, but never to a constraint.
_MIN_RULE_CONFIDENCE = 0.85
_MIN_CONSTRAINT_CONFIDENCE = 0.995
_WALK_COUNT = 4096
_LONG_WALK_LENGTH = 8
_MAX_ROOT_EDGE_FRACTION = 0.25
_SHUFFLE_COUNT = 8
_MIN_SHUFFLED_CYCLES = 5
_MAX_TYPES_PER_ITEM = 8
_MIN_ENTITIES_PER_TYPE = 5

# The numbers of confirming cases and of exceptions, or None if the property is not inferred.
type Support = tuple[int, int] | None


def infer_schema(graph: Any) -> Schema:
    """Return what a graph's facts show beyond doubt, whatever its own schema declares.

    An item needs facts that confirm it, and that would be unlikely to do so by chance.

    Parameters
    ----------
    graph : KnowledgeGraph or triples

    Returns
    -------
    schema : Schema
        Its ``support`` has a row per item: ``property``, ``relation``, ``value``, the number of
        confirming cases as ``support``, ``exceptions`` and ``confidence``. Print it to read both.

    Examples
    --------
    >>> import kgcomplete as kg
    >>> tree = [(child, "is_a", child // 3) for child in range(1, 100)]
    >>> kg.infer_schema(tree)
    Schema(acyclic=['is_a'], functional=['is_a'])
    """
    graph = as_graph(graph)
    entities = Vocabulary.from_table("entity", graph.entities)
    relations = Vocabulary.from_table("relation", graph.relations)
    facts = FactIndex(graph.codes[graph.is_fact()], len(entities), len(relations))
    types, type_names = build_type_matrix(graph.types, entities)
    return infer_indexed_schema(facts, types).to_schema(entities, relations, type_names)


def infer_indexed_schema(facts: FactIndex, types: sparse.csr_array | None = None) -> IndexedSchema:
    """Infer a schema from indexed facts and a boolean matrix of entities by types."""
    triples = facts.triples
    relations = {r: _Relation(ends) for r, ends in group_ends_by_relation(triples).items()}
    level = _SIGNIFICANCE_LEVEL / max(1, len(relations))
    found: list[tuple[Item, Any, Support]] = list(
        _infer_mirrors(triples, relations, facts.n_relations, level)
    )
    type_counts = None if types is None or not types.nnz else _TypeCounts(types)
    entity_count = int(np.count_nonzero(facts.degrees))
    for index, relation in relations.items():
        transitive = _test_transitive(relation, level)
        functional = None if transitive else _test_functional(relation, facts, entity_count, level)
        found += [
            (("transitive", index), None, transitive),
            (("acyclic", index), None, _test_acyclic(relation, transitive is not None, level)),
            (("functional", index), None, functional),
        ]
        if type_counts is not None:
            for name, degrees in {
                "domain": relation.out_degrees,
                "range": relation.in_degrees,
            }.items():
                found.append(
                    ((name, index), *type_counts.find_cover(relation.entities[degrees > 0], level))
                )
    items = {item: value for item, value, support in found if support}
    supports = {item: (int(s[0]), int(s[1])) for item, _, s in found if s}
    # Merging drops the items that contradict one another through their inverses.
    return IndexedSchema(facts.n_relations).merge(IndexedSchema(facts.n_relations, items, supports))


class _Relation:
    """One relation's facts, sorted, between nodes that number its own entities."""

    def __init__(self, ends: np.ndarray) -> None:
        self.entities, (self.heads, self.tails) = np.unique(ends, return_inverse=True)
        self.size, self.node_count = ends.shape[1], len(self.entities)
        self.out_degrees = np.bincount(self.heads, minlength=self.node_count)
        self.in_degrees = np.bincount(self.tails, minlength=self.node_count)
        self.has_chains = bool((self.out_degrees[self.tails] > 0).any())

    def contains(self, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
        keys, queries = self.heads * self.node_count + self.tails, heads * self.node_count + tails
        return keys.take(np.searchsorted(keys, queries), mode="clip") == queries

    def compute_density(self) -> float:
        """Return the chance that one of its heads and another entity among its tails are linked."""
        is_head, is_tail = self.out_degrees > 0, self.in_degrees > 0
        pair_count = is_head.sum() * is_tail.sum() - (is_head & is_tail).sum()
        return min(1.0, self.size / max(1, pair_count))


def _compute_binomial_tail(success_count: int, trial_count: int, probability: float) -> float:
    """Return the chance of at least ``success_count`` successes."""
    return float(special.bdtrc(success_count - 1, trial_count, probability))


def _holds_for_most(success_count: int, trial_count: int) -> bool:
    """Return whether there are enough cases to tell the rule from one that holds half the time."""
    return _compute_binomial_tail(success_count, trial_count, 0.5) < 0.01


def _infer_mirrors(
    triples: np.ndarray, relations: dict[int, _Relation], n_relations: int, level: float
) -> Iterator[tuple[Item, int | None, Support]]:
    counts = count_mirrored_facts(triples, n_relations)
    counts = counts[counts["shared"] >= _MIN_RULE_CONFIDENCE * counts["size"]]
    keys: set[int] = set()
    for first, second, shared, size, pair_count in counts.to_numpy().tolist():
        density = max(relations[first].compute_density(), relations[second].compute_density())
        trial_count = pair_count + size - shared
        if not _holds_for_most(pair_count, trial_count):
            continue
        chance = _compute_binomial_tail(pair_count, trial_count, density)
        if first == second and chance < level:
            yield ("symmetric", first), None, (shared, size - shared)
        # There are as many candidates for an inverse as relations.
        elif chance < level / len(relations) and not {first, second} <= keys:
            key, value = (second, first) if first in keys else (first, second)
            keys.add(key)
            yield ("inverse", key), value, (shared, size - shared)


def _test_transitive(relation: _Relation, level: float) -> Support:
    """Test whether random walks end at a tail of their start, and not at one of any start."""
    if not relation.has_chains:
        return None
    random = np.random.default_rng(0)
    degrees, offsets = relation.out_degrees, relation.out_degrees.cumsum() - relation.out_degrees

    def take_step(nodes: np.ndarray) -> np.ndarray:
        edges = offsets[nodes] + random.integers(np.maximum(degrees[nodes], 1))
        return np.where(degrees[nodes] > 0, relation.tails.take(edges, mode="clip"), nodes)

    edges = np.flatnonzero((degrees[relation.tails] > 0) & (relation.heads != relation.tails))
    edges = random.choice(edges, min(len(edges), _WALK_COUNT), replace=False)
    starts, middles = relation.heads[edges], relation.tails[edges]
    ends = take_step(middles)
    is_path = (ends != starts) & (ends != middles)
    starts, ends = starts[is_path], ends[is_path]
    closed_count, path_count = relation.contains(starts, ends).sum(), len(starts)
    if closed_count < _MIN_RULE_CONFIDENCE * path_count or not _holds_for_most(
        closed_count, path_count
    ):
        return None
    other_ends = random.permutation(ends)
    by_chance = (relation.contains(starts, other_ends) | (starts == other_ends)).sum()
    if (
        _compute_binomial_tail(closed_count, path_count, (by_chance + 1) / (path_count + 1))
        >= level
    ):
        return None
    # A few links between dense clusters spoil few short paths, but their closure is huge.
    for _ in range(_LONG_WALK_LENGTH - 2):
        ends = take_step(ends)
    if (relation.contains(starts, ends) | (starts == ends)).mean() < _MIN_RULE_CONFIDENCE:
        return None
    return closed_count, path_count - closed_count


def _count_cycles(heads: np.ndarray, tails: np.ndarray, node_count: int) -> tuple[int, int]:
    """Return the numbers of edges on a cycle and of independent cycles, self-loops aside."""
    adjacency = build_adjacency(np.stack([heads, tails])[:, heads != tails], node_count)
    component_count, components = connected_components(adjacency, connection="strong")
    heads, tails = adjacency.nonzero()
    edge_count = int((components[heads] == components[tails]).sum())
    return edge_count, edge_count - node_count + component_count


def _test_acyclic(relation: _Relation, is_transitive: bool, level: float) -> Support:
    """Test for next to no cycle, in an order, in a hierarchy, or where shuffled facts have many."""
    if not relation.has_chains:
        return None
    heads, tails, node_count = relation.heads, relation.tails, relation.node_count
    exceptions = _count_cycles(heads, tails, node_count)[0] + (heads == tails).sum()
    # If each head has one random tail, about sqrt(size) of the facts are on a cycle.
    if exceptions > np.sqrt(relation.size) / 20:
        return None
    support = relation.size - exceptions, exceptions
    degrees = relation.out_degrees, relation.in_degrees
    if is_transitive or _is_hierarchy(*degrees, level) or _is_hierarchy(*degrees[::-1], level):
        return support
    random = np.random.default_rng(0)
    for shuffle_count in range(1, _SHUFFLE_COUNT + 1):
        cycle_count = _count_cycles(heads, random.permutation(tails), node_count)[1] - exceptions
        if cycle_count < _MIN_SHUFFLED_CYCLES:
            return None
        if cycle_count * shuffle_count >= 10 * _MIN_SHUFFLED_CYCLES * _SHUFFLE_COUNT:
            break  # the count varies far less than this between shuffles
    return support


def _is_hierarchy(parent_counts: np.ndarray, child_counts: np.ndarray, level: float) -> bool:
    """Return whether edges lead up to few roots, far fewer than random directions would give."""
    is_root = parent_counts == 0
    if child_counts[is_root].sum() > _MAX_ROOT_EDGE_FRACTION * child_counts.sum():
        return False
    # Chernoff's bound on so few roots, if a fair coin gave each edge its direction.
    root_count, probabilities = is_root.sum(), 0.5 ** (parent_counts + child_counts)
    if root_count >= probabilities.sum():
        return False
    ratio = root_count / probabilities.sum()
    log_bound = np.log1p(probabilities * (ratio - 1)).sum() - special.xlogy(root_count, ratio)
    return log_bound < np.log(level)


def _test_functional(
    relation: _Relation, facts: FactIndex, entity_count: int, level: float
) -> Support:
    """Test for next to no head with two tails, where randomly drawn heads would repeat."""
    is_head = relation.out_degrees > 0
    head_count, exceptions = int(is_head.sum()), int((relation.out_degrees > 1).sum())
    if exceptions > (1 - _MIN_CONSTRAINT_CONFIDENCE) * head_count:
        return None
    # A repeated head only shows if its two tails differ.
    visible_fraction = 1 - ((relation.in_degrees / relation.size) ** 2).sum()

    def rules_out_chance(draw_count: int, population: int) -> bool:
        repeats = -np.log1p(-np.arange(draw_count) / max(1, population)).sum() * visible_fraction
        return repeats >= 10 * exceptions and special.pdtr(exceptions, repeats) < level

    # The graph lacks the entities that no fact drew, so heads may come from far more. It takes
    # repeated tails, or heads that other facts drew too, to show that they do not.
    is_shared = facts.degrees[relation.entities] > relation.out_degrees
    repeated_tails = relation.size - np.count_nonzero(relation.in_degrees)
    is_bounded = _compute_binomial_tail(
        repeated_tails, repeated_tails + exceptions, 0.5
    ) < level or rules_out_chance((is_head & is_shared).sum(), entity_count - (~is_shared).sum())
    if is_bounded and rules_out_chance(head_count, entity_count):
        return head_count - exceptions, exceptions
    return None


class _TypeCounts:
    """The types of all entities, to compare those at one end of a relation with."""

    def __init__(self, types: sparse.csr_array) -> None:
        self._types, self._columns = types, types.tocsc()
        self._is_typed = np.diff(types.indptr) > 0
        self._typed_count = self._is_typed.sum()
        self._sizes = np.diff(self._columns.indptr)

    def find_cover(self, entities: np.ndarray, level: float) -> tuple[tuple[int, ...], Support]:
        """Choose few, specific types that the entities have, if random entities would not."""
        uncovered = self._types[entities[self._is_typed[entities]]]
        total = uncovered.shape[0]
        cover: list[int] = []
        tolerance = (1 - _MIN_CONSTRAINT_CONFIDENCE) * total
        while uncovered.shape[0] > tolerance:
            counts = np.bincount(uncovered.indices, minlength=len(self._sizes))
            counts[self._sizes == self._typed_count] = 0  # a type of every entity says nothing
            # A rare type suggests that there are others not yet seen.
            if counts.max() < _MIN_ENTITIES_PER_TYPE or len(cover) == _MAX_TYPES_PER_ITEM:
                return (), None
            best = np.flatnonzero(counts == counts.max())
            cover.append(int(best[self._sizes[best].argmin()]))
            uncovered = uncovered[~(uncovered @ (np.arange(len(counts)) == cover[-1]))]
        if not cover:
            return (), None
        support = total - uncovered.shape[0]
        # The sum bounds the number of entities that have one of the types, at no cost.
        fraction = self._sizes[cover].sum() / self._typed_count
        if len(cover) > 1 and fraction > 0.5:
            fraction = len(np.unique(self._columns[:, cover].indices)) / self._typed_count
        choice_count = special.comb(len(self._sizes), len(cover))
        is_significant = _compute_binomial_tail(support, total, fraction) * choice_count < level
        return tuple(sorted(cover)), (support, total - support) if is_significant else None
