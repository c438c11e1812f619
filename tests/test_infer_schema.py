import pickle
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

import kgcomplete as kg
from kgcomplete.graph import Vocabulary
from kgcomplete.schema import DEPRECATED_ENTITIES, IndexedSchema


def build_triples(pairs, relation="r"):
    return [(head, relation, tail) for head, tail in pairs]


def draw_pairs(entity_count, size, seed=0):
    pairs = np.random.default_rng(seed).integers(entity_count, size=(size, 2))
    return [(head, tail) for head, tail in pairs.tolist() if head != tail]


def reverse(pairs):
    return [(tail, head) for head, tail in pairs]


TREE = [(child, (child - 1) // 3) for child in range(1, 121)]
CLIQUES = [(8 * c + a, 8 * c + b) for c in range(25) for a, b in permutations(range(8), 2)]


@pytest.mark.parametrize("entity_count", [10, 100, 1_000, 100_000])
@pytest.mark.parametrize("size", [10, 50, 100, 1_000])
def test_random_facts_give_nothing(entity_count, size):
    for seed in range(5):
        triples = build_triples(draw_pairs(entity_count, size, seed))
        triples += build_triples(draw_pairs(entity_count, size, seed + 100), "s")
        ids = sorted({end for triple in triples for end in triple[::2]})
        types = dict(zip(ids, np.random.default_rng(seed).integers(3, size=len(ids)), strict=True))
        assert kg.infer_schema(kg.KnowledgeGraph(triples, types=types)) == kg.Schema()


def test_a_relation_between_disjoint_sets_is_neither_acyclic_nor_transitive():
    triples = [(f"mill {head}", "r", f"river {tail}") for head, tail in draw_pairs(50, 400)]
    assert kg.infer_schema(triples) == kg.Schema()


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (TREE, {"acyclic", "functional"}),
        (reverse(TREE), {"acyclic"}),
        (nx.balanced_tree(2, 4, nx.DiGraph).edges, {"acyclic"}),
        ([*TREE, (50, 20), (60, 21)], {"acyclic"}),
        ([*TREE, (0, 120)], {"functional"}),
        (nx.transitive_closure(nx.DiGraph(TREE)).edges, {"acyclic", "transitive"}),
        (list(map(sorted, draw_pairs(100, 400))), {"acyclic"}),
        (list(combinations(range(30), 2)), {"acyclic", "transitive"}),
        (CLIQUES, {"symmetric", "transitive"}),
        ([*CLIQUES, *((a, (a + 8) % 200) for a in range(0, 200, 3))], {"symmetric"}),
        (draw_pairs(100, 300) + reverse(draw_pairs(100, 300)), {"symmetric"}),
        (draw_pairs(100, 300) + reverse(draw_pairs(100, 150)), set()),
        ([(f"person {index}", f"city {index % 10}") for index in range(200)], {"functional"}),
        ([(f"person {index}", "human") for index in range(200)], set()),
    ],
)
def test_properties_of_one_relation(pairs, expected):
    assert kg.infer_schema(build_triples(pairs)) == kg.Schema(**dict.fromkeys(expected, "r"))


def test_inverses_types_and_their_support():
    pairs = sorted({(f"mill {head}", f"river {tail}") for head, tail in draw_pairs(40, 200)})
    triples = build_triples(pairs, "draws_from") + build_triples(reverse(pairs[3:]), "feeds")
    types = {f"mill {index}": ["Thing", "Building", "Mill"] for index in range(40)}
    types |= {f"house {index}": ["Thing", "Building"] for index in range(40)}
    types |= {f"river {index}": ["Thing", "Canal" if index < 9 else "River"] for index in range(40)}
    schema = kg.infer_schema(kg.KnowledgeGraph(triples, types=types))
    assert schema == kg.Schema(
        inverse={"draws_from": "feeds"},
        domain={"draws_from": "Mill", "feeds": ["Canal", "River"]},
        range={"feeds": "Mill", "draws_from": ["Canal", "River"]},
    )
    expected = ["inverse", "draws_from", "feeds", len(pairs) - 3, 3, 1 - 3 / len(pairs)]
    assert schema.support.iloc[0].tolist() == pytest.approx(expected)
    assert f"feeds {len(pairs) - 3} 3" in " ".join(str(schema).split())
    assert pickle.loads(pickle.dumps(schema)).support.equals(schema.support)


def test_false_rows_and_rows_of_weight_zero_are_no_evidence():
    rows = [(*triple, True, 1.0) for triple in build_triples(TREE)]
    rows += [(0, "r", 120, False, 1.0), (5, "r", 5, True, 0.0)]
    assert kg.infer_schema(rows) == kg.Schema(acyclic="r", functional="r")
    assert kg.infer_schema(kg.KnowledgeGraph([], {"a": "No facts."})) == kg.Schema()


VOCABULARIES = (
    Vocabulary("entity", [*"abc"], [*"abc"], [""] * 3),
    Vocabulary("relation", [*"rstu"], [*"rstu"], [""] * 4),
    ["T", "U"],
)


def index_schema(**properties):
    return IndexedSchema.from_schema(kg.Schema(**properties), *VOCABULARIES)


def test_a_schema_is_indexed_and_restored():
    properties = {"acyclic": "s", "inverse": {"r": "t"}, "range": {"u": "U"}, "deprecated": [*"cr"]}
    indexed = index_schema(**properties)
    assert indexed.items == {
        ("acyclic", 1): None,
        ("inverse", 0): 2,
        ("range", 3): (1,),
        ("deprecated", 0): None,
        DEPRECATED_ENTITIES: (2,),
    }
    assert indexed.to_schema(*VOCABULARIES) == kg.Schema(**properties)
    assert indexed.select([("acyclic", 1)]).to_schema(*VOCABULARIES) == kg.Schema(acyclic="s")


def test_properties_of_an_absent_relation_pass_to_its_inverse():
    indexed = index_schema(
        transitive=["x", "y"], inverse={"r": "x"}, domain={"x": "T", "s": "unused type"}
    )
    assert indexed.items == {("transitive", 0): None, ("range", 0): (0,)}


def test_a_declaration_wins_over_an_inference():
    declared = index_schema(transitive="r", acyclic="r", symmetric="t", domain={"u": "T"})
    items = index_schema(
        symmetric="r",
        functional=[*"rsu"],
        acyclic=[*"st"],
        inverse={"r": "s"},
        domain={"u": "U"},
        range={"u": "U"},
    ).items
    merged = declared.merge(IndexedSchema(4, items, dict.fromkeys(items, (9, 0))))
    assert merged.declared_items == declared.declared_items
    assert {*merged.inferred_items} == {
        ("inverse", 0),
        ("acyclic", 1),
        ("functional", 3),
        ("range", 3),
    }
    restored = IndexedSchema.from_schema(merged.to_schema(*VOCABULARIES), *VOCABULARIES)
    assert restored == merged
