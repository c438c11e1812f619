from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import kgcomplete as kg
from kgcomplete.graph import (
    FactIndex,
    add_inverse_triples,
    decode_reciprocal,
    find_mirror_relations,
    hold_out,
    invert_triples,
)

entities, relations = st.integers(0, 4), st.integers(0, 1)
triples = st.tuples(entities, relations, entities)


def list_symbols(graph):
    rows = graph.codes[graph.truth()]
    return set(rows[:, ::2].ravel()), set(rows[:, 1])


@given(st.lists(triples, min_size=20, max_size=40, unique=True), st.integers(0, 99))
def test_a_split_keeps_copies_together_and_every_symbol_in_training(distinct, seed):
    rows = [(*row, index % 4 > 0) for index, row in enumerate(distinct)]
    graph = kg.KnowledgeGraph(rows + rows[:5])
    assume((find_mirror_relations(graph.codes[graph.truth()], 2) < 0).all())
    train, test = kg.split_graph(graph, 8, random_state=seed)
    assert Counter([*train, *test]) == Counter(graph)
    assert len(set(test)) == 8
    assert set(train).isdisjoint(test)
    assert list_symbols(train) == list_symbols(graph)
    assert list(kg.split_graph(graph, 8, random_state=seed)[1]) == list(test)


@given(st.lists(triples, min_size=25, max_size=40, unique=True))
def test_folds_are_disjoint_and_keep_every_symbol_in_training(distinct):
    graph = kg.KnowledgeGraph(sorted(distinct + distinct[:5]))
    folds = list(kg.GraphKFold(3).split(graph))
    assert len(folds) == 3
    assert set(Counter(row for _, test in folds for row in test).values()) == {1}
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(graph)))
        assert set(graph[train]).isdisjoint(graph[test])
        assert list_symbols(graph[train]) == list_symbols(graph)


def test_a_star_says_how_large_a_split_is_possible():
    star = [("hub", "r", leaf) for leaf in range(10)]
    with pytest.raises(ValueError, match="at most 2 can be held out"):
        kg.split_graph([*star, (0, "r", 1)], 0.5, random_state=0)
    with pytest.raises(ValueError, match="fewer folds"):
        list(kg.GraphKFold(2).split(star))


@pytest.mark.parametrize("size", [0, 1.0, -0.1, "half", True])
def test_a_bad_test_size_is_named(size):
    with pytest.raises(ValueError, match="test_size"):
        kg.split_graph([("a", "r", "b")], size)


def draw_triples(relation, size=120, seed=0):
    pairs = np.sort(np.random.default_rng(seed).integers(30, size=(size, 2)), axis=1)
    return sorted({(head, relation, tail) for head, tail in pairs.tolist() if head != tail})


def mirror(rows, relation):
    return [(tail, relation, head) for head, _, tail in rows]


def list_splits(graph):
    folds = [(graph[train], graph[test]) for train, test in kg.GraphKFold(3).split(graph)]
    return [kg.split_graph(graph, 0.3, random_state=0), *folds]


def count_separated_pairs(train, test):
    return len({frozenset(row[::2]) for row in train} & {frozenset(row[::2]) for row in test})


ROWS = draw_triples("r")


@pytest.mark.parametrize(
    ("rows", "schema"),
    [
        (mirror(ROWS, "r"), {}),
        (mirror(ROWS[1:], "s"), {}),
        (mirror(ROWS, "s") + mirror(ROWS, "t"), {}),
        (mirror(ROWS, "r") + mirror(ROWS, "s") + draw_triples("s"), {}),
        (mirror(ROWS[::2], "r"), {"symmetric": "r"}),
        (mirror(ROWS[::2], "s"), {"inverse": {"s": "r"}}),
        (
            mirror(ROWS[::2], "r") + mirror(ROWS[::3], "s"),
            {"inverse": {"r": "s"}, "symmetric": "s"},
        ),
    ],
)
def test_mirrored_rows_are_held_out_together(rows, schema):
    graph = kg.KnowledgeGraph(ROWS + rows, schema=kg.Schema(**schema))
    for train, test in list_splits(graph):
        assert count_separated_pairs(train, test) == 0
        assert len(test) > len(graph) / 5
        assert list_symbols(train) == list_symbols(graph)


def test_rows_that_are_only_often_mirrored_are_held_out_singly():
    graph = kg.KnowledgeGraph(ROWS + mirror(ROWS[len(ROWS) // 8 :], "r"))
    assert all(count_separated_pairs(*split) > 10 for split in list_splits(graph))


def test_only_eligible_rows_and_their_mirrors_are_held_out():
    triples = np.array(draw_triples(0) + mirror(draw_triples(0), 1) + draw_triples(2, seed=1))
    mirrors, eligible = find_mirror_relations(triples, 3), triples[:, 1] == 0
    assert mirrors.tolist() == [1, 0, -1]
    truth, random = np.ones(len(triples), bool), np.random.RandomState(0)
    for size, expected in [(20, 20), (1000, eligible.sum() - 1)]:
        is_held = hold_out(triples, truth, size, random, mirrors, eligible)
        assert np.bincount(triples[is_held, 1], minlength=3).tolist() == [expected, expected, 0]


def test_a_seed_gives_the_split_of_earlier_releases():
    assert list(kg.split_graph(ROWS, 3, random_state=0)[1]) == [
        (0, "r", 9),
        (3, "r", 21),
        (11, "r", 26),
    ]


def test_rows_of_weight_zero_are_neither_tested_nor_an_entitys_training_fact():
    rows = [(*row, 1.0) for row in ROWS]
    for leaf in range(100, 120):
        rows += [(leaf, "r", 0, 0.5), (leaf, "r", 1, 0.0)]
    for _, test in list_splits(kg.KnowledgeGraph(rows)):
        assert test.triples["head"].max() < 100


def test_a_large_relation_without_test_triples_is_named():
    with pytest.warns(UserWarning, match=r"no fact of \['code'\]"):
        kg.split_graph(ROWS + [(index, "code", f"c{index}") for index in range(30)], 0.3, 0)


def test_a_split_by_time_holds_out_the_latest_new_facts():
    years = [None, 2001, 2002, 2003, 2004, 2004, 2004, 2005, 2009, 2009]
    rows = [(index, "r", index + 1) for index in range(8)] + [(1, "r", 2), (3, "r", 2)]
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail"]).assign(time=years)
    graph = kg.KnowledgeGraph(frame, schema=kg.Schema(symmetric="r"))
    for size, expected in [(1, rows[7:8]), (3, rows[4:8]), (0.99, rows[1:])]:
        assert list(kg.split_graph(graph, size, by="time")[1]) == expected
    with pytest.raises(ValueError, match="'time' column"):
        kg.split_graph(rows, by="time")
    with pytest.raises(ValueError, match="different times"):
        kg.split_graph(frame.assign(time=2001), by="time")


def test_folds_refuse_a_list_whose_rows_are_not_all_triples():
    with pytest.raises(ValueError, match="read as attributes"):
        list(kg.GraphKFold().split([(0, "mass", 0.5), *ROWS]))


@given(st.lists(triples), st.lists(triples, max_size=3))
def test_the_fact_index_equals_a_set(first, more):
    first_rows, more_rows = (np.array(rows, dtype=int).reshape(-1, 3) for rows in (first, more))
    index = FactIndex(first_rows, 5, 2).union(more_rows)
    facts = {*first, *more}
    edges = {(h, 2 * r, t) for h, r, t in facts} | {(t, 2 * r + 1, h) for h, r, t in facts}
    assert (len(index), set(map(tuple, index.triples))) == (len(facts), facts)
    every_edge = np.array(list(np.ndindex(5, 4, 5)))
    assert set(map(tuple, every_edge[index.contains(every_edge)])) == edges
    queries = np.array(list(np.ndindex(5, 4)))
    rows, answers = index.get_answers(queries)
    assert list(map(tuple, np.column_stack([queries[rows], answers]))) == sorted(edges)
    assert index.degrees.tolist() == [sum(edge[0] == e for edge in edges) for e in range(5)]
    assert (
        decode_reciprocal(invert_triples(add_inverse_triples(first_rows))).tolist()
        == first_rows.tolist() * 2
    )
