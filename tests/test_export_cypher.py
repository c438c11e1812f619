"""Cypher scripts, run on ArcadeDB's openCypher engine."""

from collections import Counter

import pytest
from exporting import LABELS, export_text, make_frame, open_database

import kgcomplete as kg


@pytest.fixture
def database(tmp_path):
    with open_database(tmp_path) as database:
        yield database


def test_cypher_keeps_ids_as_text_and_is_idempotent(database):
    for label in LABELS:
        database.run("CREATE (:Thing {id: $id})", id=label)
    rows = [(head, "links to", tail) for head in LABELS for tail in LABELS]  # several batches
    for _ in range(2):
        assert database.apply(make_frame(rows, probability=1e-7)) == []
        assert database.count_edges() == Counter(rows)
        assert database.count_nodes() == len(LABELS)


def test_cypher_keeps_relations_as_text(database):
    database.run("CREATE (:Thing {id: 'a'}), (:Thing {id: 'b'})")
    rows = [("a", relation, "b") for relation in LABELS]
    with pytest.warns(UserWarning, match="Left out 4 of .* backslash"):
        assert database.apply(make_frame(rows)) == []
    rows = [row for row in rows if row[1] not in ("\\", "a\\", "\\u0027", "\\u0060")]
    assert database.count_edges() == Counter(rows)
    assert database.apply(make_frame(rows[1:], label=False), delete_false=True) == []
    assert database.count_edges() == Counter(rows[:1])


def test_cypher_marks_only_the_relationships_that_it_creates(database):
    database.run("CREATE (:Thing {id: 'a'})-[:R {since: 1902}]->(:Thing {id: 'b'})")
    database.apply(make_frame([("a", "R", "b"), ("b", "R", "a")], probability=[0.5, 0.25]))
    found = database.run(
        "MATCH (h)-[r]->() RETURN r.since AS since, r.kgcomplete_probability AS p ORDER BY h.id"
    )
    assert found == [{"since": 1902, "p": None}, {"since": None, "p": 0.25}]


def test_cypher_skips_and_reports_a_missing_or_ambiguous_node(database):
    database.run("CREATE (:A {id: 'a'}), (:A {id: 'twin'}), (:B {id: 'twin'})")
    rows = [("a", "R", "twin"), ("missing", "R", "a"), ("a", "R", "a")]
    assert database.apply(make_frame(rows)) == [
        {"head": "a", "headMatches": 1, "tail": "twin", "tailMatches": 2},
        {"head": "missing", "headMatches": 0, "tail": "a", "tailMatches": 1},
    ]
    assert (database.count_edges(), database.count_nodes()) == (Counter(rows[2:]), 3)
    assert database.apply(make_frame(rows[:1]), node_key="A.id") == []
    assert database.count_edges()[rows[0]] == 1


def test_cypher_matches_the_id_spaces_of_neo4j_csv(database, tmp_path):
    (tmp_path / "links.csv").write_text(":START_ID(Mill),:END_ID(River),:TYPE\n1,1,ON\n007,1,ON\n")
    database.run(
        "CREATE (:Mill {millId: '1', name: 'old'}), (:Mill {millId: '007', name: 'saw'}), "
        "(:Mill {millId: 7, name: 'wool'}), (:`Small River` {`river id`: 1, name: 'brook'})"
    )
    graph = kg.read_graph(tmp_path / "links.csv")
    node_key = {"Mill": "Mill.millId", "River": "Small River.river id"}
    with pytest.warns(UserWarning, match="If 'Mill' is an id space"):
        assert len(database.apply(graph)) == 2
    assert database.apply(graph, node_key=node_key) == []
    assert database.count_edges("name") == Counter([("old", "ON", "brook"), ("saw", "ON", "brook")])
    with pytest.raises(ValueError, match="node_key has no entry for an id's space"):
        database.apply(graph, node_key={"Mill": "Mill.millId"})


def test_cypher_matches_composite_ids(database):
    database.run(
        "CREATE (:P {a: 'x|y', b: 1, name: 'first'}), (:P {a: 'x', b: 'y|1', name: 'second'})"
    )
    frame = make_frame([(r"P:x\|y|1", "R", r"P:x|y\|1")])
    assert database.apply(frame, node_key={"P": "P.a|b"}) == []
    assert database.count_edges("name") == Counter([("first", "R", "second")])


@pytest.mark.parametrize("function", ["id", "elementId"])
def test_cypher_matches_internal_ids(database, function):
    database.run("CREATE (:Thing {name: 'a'}), (:Thing {name: 'b'})")
    a, b = (
        row["i"] for row in database.run(f"MATCH (n) RETURN {function}(n) AS i ORDER BY n.name")
    )
    assert database.apply(make_frame([(a, "R", b)]), node_key=f"{function}()") == []
    assert database.count_edges("name") == Counter([("a", "R", "b")])


def test_cypher_deletes_false_rows_only_on_request(database):
    database.run(
        "CREATE (a:Thing {id: 'a'})-[:R]->(b:Thing {id: 'b'}), (a)-[:S]->(b), (b)-[:R]->(a), "
        "(a)-[:R]->(:Thing {id: 'twin'}), (:Thing {id: 'twin'})"
    )
    before = database.count_edges()
    rows = [("a", "R", "b"), ("b", "S", "a"), ("a", "R", "twin")]
    decisions = make_frame(rows, label=[False, True, False])
    with pytest.warns(UserWarning, match="Left out 2 of 3 rows.*delete_false=True") as caught:
        database.apply(decisions)
    assert caught[0].filename == export_text.__code__.co_filename  # the caller of write_triples
    assert database.count_edges() == before + Counter(rows[1:2])
    assert [row["tail"] for row in database.apply(decisions, delete_false=True)] == ["twin"]
    assert database.count_edges() == before + Counter(rows[1:2]) - Counter(rows[:1])
