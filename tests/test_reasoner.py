"""Entailment and consistency, against a closure that is computed by brute force."""

import pickle
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from kgcomplete.graph import FactIndex
from kgcomplete.schema import DEPRECATED_ENTITIES, IndexedSchema, Reasoner

ENTITY_COUNT, RELATION_COUNT, TYPE_COUNT = 6, 3, 3
ALL_TRIPLES = list(product(range(ENTITY_COUNT), range(RELATION_COUNT), range(ENTITY_COUNT)))


def to_array(triples):
    return np.array(list(triples), dtype=np.int64).reshape(-1, 3)


def compute_closure(facts, items, transitive=True):
    closure = set(facts)
    while True:
        new = set()
        for (name, relation), value in items.items():
            pairs = [(h, t) for h, r, t in closure if r == relation]
            if name == "symmetric":
                new |= {(t, relation, h) for h, t in pairs}
            elif name == "inverse":
                new |= {(t, value, h) for h, t in pairs}
                new |= {(t, relation, h) for h, r, t in closure if r == value}
            elif name == "transitive" and transitive:
                new |= {(a, relation, d) for a, b in pairs for c, d in pairs if b == c}
        if new <= closure:
            return closure
        closure |= new


def list_violated_items(triple, facts, items, types):
    restatements = compute_closure([triple], items, transitive=False)
    stated = compute_closure([*facts, triple], items, transitive=False)
    violated = set()
    for item, value in items.items():
        name, relation = item
        if name == "deprecated" and (relation == triple[1] or {*triple[::2]} & {*(value or ())}):
            violated.add(item)
        pairs = [(h, t) for h, r, t in stated if r == relation]
        for head, _, tail in (row for row in restatements if row[1] == relation):
            entity = head if name == "domain" else tail
            if (
                (name == "acyclic" and nx.has_path(nx.DiGraph(pairs), tail, head))
                or (name == "functional" and any(h == head and t != tail for h, t in pairs))
                or (
                    name in ("domain", "range")
                    and types[entity]
                    and types[entity].isdisjoint(value)
                )
            ):
                violated.add(item)
    return violated


def generate_case(seed):
    """Return random facts, items and types, and their reasoner."""
    random = np.random.default_rng(seed)
    facts = {ALL_TRIPLES[i] for i in random.choice(len(ALL_TRIPLES), random.integers(14))}
    rates = {"transitive": 0.45, "acyclic": 0.25, "symmetric": 0.15, "functional": 0.15}
    rates |= {"inverse": 0.2, "domain": 0.1, "range": 0.1, "deprecated": 0.05}
    items = {}
    for (name, rate), relation in product(rates.items(), range(RELATION_COUNT)):
        if random.random() < rate:
            allowed = tuple(set(random.choice(TYPE_COUNT, 2).tolist()))
            other = int(relation + random.integers(1, RELATION_COUNT)) % RELATION_COUNT
            items[name, relation] = {"inverse": other, "domain": allowed, "range": allowed}.get(
                name
            )
    if random.random() < 0.15:
        items[DEPRECATED_ENTITIES] = (0,)
    matrix = random.random((ENTITY_COUNT, TYPE_COUNT)) < 0.4
    index = FactIndex(to_array(facts), ENTITY_COUNT, RELATION_COUNT)
    reasoner = Reasoner(IndexedSchema(RELATION_COUNT, items), index, sparse.csr_array(matrix))
    return facts, items, [set(np.flatnonzero(row)) for row in matrix], reasoner


seeds = st.integers(0, 2**32)


@settings(max_examples=100)
@given(seeds)
def test_entailed_triples_are_the_closure(seed):
    facts, items, _, reasoner = generate_case(seed)
    closure = compute_closure(facts, items)
    triples = to_array(ALL_TRIPLES)
    assert reasoner.find_entailed(triples).tolist() == [row in closure for row in ALL_TRIPLES]
    by_item = reasoner.find_entailed_by_item(triples)
    assert by_item.keys() == items.keys()
    for item, rows in by_item.items():
        others = {other: value for other, value in items.items() if other != item}
        expected = compute_closure(facts, {item: items[item]}) - facts
        expected |= closure - compute_closure(facts, others)
        assert {ALL_TRIPLES[row] for row in rows} == expected


@settings(max_examples=100)
@given(seeds)
def test_violations_equal_a_check_of_each_item(seed):
    facts, items, types, reasoner = generate_case(seed)
    violated = [list_violated_items(row, facts, items, types) for row in ALL_TRIPLES]
    triples = to_array(ALL_TRIPLES)
    assert reasoner.find_violations(triples).tolist() == list(map(bool, violated))
    for item, rows in reasoner.find_violations_by_item(triples).items():
        expected = [row for row, found in enumerate(violated) if item in found]
        if item[0] in ("symmetric", "inverse"):
            others = {other: value for other, value in items.items() if other != item}
            expected = [
                row
                for row, triple in enumerate(ALL_TRIPLES)
                if violated[row] and not list_violated_items(triple, facts, others, types)
            ]
        assert rows.tolist() == expected


@settings(max_examples=100)
@given(seeds, st.sampled_from([0, 3, 100, 100]))
def test_a_selection_equals_a_greedy_walk_over_closures(seed, count):
    facts, items, types, reasoner = generate_case(seed)
    rows = np.random.default_rng(seed).choice(len(ALL_TRIPLES), 60)
    candidates, selected = [ALL_TRIPLES[row] for row in rows], {}
    for index, triple in enumerate(candidates):
        known = {*facts, *selected}
        if (
            len(selected) < count
            and triple not in compute_closure(known, items)
            and not list_violated_items(triple, known, items, types)
            and all(old not in compute_closure(known - {old} | {triple}, items) for old in selected)
        ):
            selected[triple] = index
    assert reasoner.select_consistent(to_array(candidates), count).tolist() == [*selected.values()]


def build_hierarchy_reasoner(heads, tails, entity_count):
    facts = FactIndex(np.column_stack([heads, 0 * heads, tails]), entity_count, 1)
    return Reasoner(IndexedSchema(1, dict.fromkeys([("transitive", 0), ("acyclic", 0)])), facts)


@pytest.mark.parametrize("backward_count", [0, 30])
def test_paths_among_hundreds_of_entities_equal_a_graph_search(backward_count):
    random = np.random.default_rng(0)
    ends = np.sort(random.integers(400, size=(700, 2)), axis=1)
    ends[:backward_count] = ends[:backward_count, ::-1]
    closure = set(nx.transitive_closure(nx.DiGraph(ends.tolist())).edges)
    triples = to_array(product(range(400), [0], range(400)))
    is_entailed = build_hierarchy_reasoner(*ends.T, 400).find_entailed(triples)
    assert set(map(tuple, triples[is_entailed, ::2].tolist())) == closure


def test_a_long_chain_that_ends_in_a_hub():
    size = 100_000
    heads = np.delete(np.arange(2 * size), size)
    reasoner = build_hierarchy_reasoner(heads, np.minimum(heads + 1, size), 2 * size)
    triples = np.random.default_rng(0).integers(size, size=(200_000, 3)) * [1, 0, 1]
    assert (reasoner.find_entailed(triples) == (triples[:, 0] < triples[:, 2])).all()
    assert (reasoner.find_violations(triples) == (triples[:, 0] >= triples[:, 2])).all()
    leaf = size + 1
    rest = [(leaf, 0, 5), (leaf, 0, 9), (leaf, 0, 2), (7, 0, leaf), (0, 0, leaf + 1)]
    selected = reasoner.select_consistent(np.vstack([triples, rest]), 10)
    assert (selected - len(triples)).tolist() == [0, 4]


def test_a_reasoner_can_be_pickled_after_use():
    *_, reasoner = generate_case(1)
    expected = reasoner.find_entailed(to_array(ALL_TRIPLES))
    assert (
        pickle.loads(pickle.dumps(reasoner)).find_entailed(to_array(ALL_TRIPLES)) == expected
    ).all()
