from itertools import product

from hypothesis import given
from hypothesis import strategies as st

import kgcomplete as kg


def get_findings(inspection):
    rows = inspection.findings[["kind", "count", "examples"]].to_numpy()
    return {kind: (count, examples) for kind, count, examples in rows}


def build_chain(relation, step=1, n=20):
    return [(start, relation, start + step) for start in range(n)]


def test_a_clean_graph_has_no_findings():
    inspection = kg.inspect_graph(
        kg.KnowledgeGraph(build_chain("r"), dict.fromkeys(range(21), "Text."))
    )
    assert inspection.findings.empty
    assert str(inspection) == "20 triples, 21 entities, 1 relations\nNothing misleading was found."


def test_faults_of_rows_and_text_are_found():
    rows = [("a", "r", "b", True)] * 2 + [("a", "r", "b", False), ("a", "r", "B", True)]
    inspection = kg.inspect_graph(kg.KnowledgeGraph(rows, {"a": "Text.", "c": "Stray."}))
    assert get_findings(inspection) == {
        "duplicate_triples": (1, [("a", "r", "b")]),
        "contradictory_labels": (1, [("a", "r", "b")]),
        "lookalike_ids": (1, [("B", "b")]),
        "entities_without_text": (2, ["B", "b"]),
        "unmatched_descriptions": (1, ["c"]),
        "rare_relations": (1, ["r"]),
    }
    assert "Unmatched descriptions: 1" in str(inspection)


def test_repeating_relations_and_the_test_triples_that_they_leak():
    children = [(tail, "child", head) for head, _, tail in build_chain("parent")]
    near = build_chain("near", 3) + [
        (tail, "near", head) for head, _, tail in build_chain("near", 3)
    ]
    leaked = [children[0], (0, "copy", 2), near[0]]
    train = (
        build_chain("parent")
        + children[1:]
        + build_chain("skip", 2)
        + build_chain("copy", 2)[1:]
        + near[1:]
    )
    test = [*leaked, (0, "skip", 1), (1, "skip", 3), ("new", "skip", 1), (0, "new", 1)]
    inspection = kg.inspect_graph(train, test)
    assert inspection.relation_pairs[["relation", "other", "kind"]].to_numpy().tolist() == [
        ["child", "parent", "inverse"],
        ["copy", "skip", "duplicate"],
        ["near", "near", "symmetric"],
    ]
    findings = get_findings(inspection)
    assert findings["leaked_test_triples"] == (3, leaked)
    assert findings["test_triples_in_graph"] == (1, [(1, "skip", 3)])
    assert findings["unseen_test_triples"] == (2, test[-2:])


def test_types_attributes_schema_and_ignored_columns_are_reported():
    ignored = [f"edges.csv: column {index}" for index in range(9)]
    graph = kg.KnowledgeGraph(
        [(0, "r", 1, 1.0), (1, "r", 0, 1.0), (1, "r", 2, 0.5), (2, "r", 2, 0.0)],
        types={0: "T", 1: "T", 9: "U"},
        attributes={0: {"mass": 1.5, "colour": "red"}, 1: {"mass": 2}},
        schema=kg.Schema(acyclic=["r", "ex:unused"], deprecated=[2]),
        ignored_columns=ignored,
    )
    inspection = kg.inspect_graph(graph)
    findings = get_findings(inspection)
    assert findings["schema_violations"] == (2, [(0, "r", 1), (1, "r", 0)])
    assert findings["zero_weight_rows"] == (1, [(2, "r", 2)])
    assert findings["unmatched_schema"] == (1, ["ex:unused"])
    assert findings["unmatched_descriptions"] == (1, [9])
    lines = ["T: 2", "U: 1", "mass (number): 2", "colour (category): 1", repr(graph.schema)]
    assert {*lines, *ignored} <= set(map(str.strip, str(inspection).splitlines()))


def test_descriptions_alone():
    graph = kg.KnowledgeGraph([], {"a": "Text."})
    assert set(get_findings(kg.inspect_graph(graph, [("a", "r", "b")]))) == {
        "unseen_test_triples",
        "unmatched_descriptions",
    }


@given(st.sets(st.sampled_from(list(product(range(4), "pqr", range(4)))), max_size=12))
def test_relation_pairs_equal_a_count_over_sets(absent):
    rows = [row for row in product(range(4), "pqr", range(4)) if row not in absent]
    links = {name: {(h, t) for h, r, t in rows if r == name and h != t} for name in "pqr"}
    expected = {}
    for first, second in product("pqr", repeat=2):
        flipped = {(t, h) for h, t in links[second]}
        others = {"duplicate": links[second], "inverse": flipped} if first < second else {}
        for kind, other in ({"symmetric": flipped} if first == second else others).items():
            shared = len(links[first] & other)
            if shared >= 5 and (overlap := shared / max(len(links[first]), len(other))) >= 0.8:
                expected[first, second, kind] = overlap
    pairs = kg.inspect_graph(rows).relation_pairs.itertuples(index=False, name=None)
    assert {row[:3]: row[3] for row in pairs} == expected
