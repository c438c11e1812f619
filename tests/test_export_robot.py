"""ROBOT templates."""

import csv
import io

import pytest
from exporting import (
    LABELS,
    OBO,
    RDFS,
    export_text,
    make_frame,
    read_template,
)

import kgcomplete as kg


def test_robot_states_parents_and_restrictions():
    graph = kg.KnowledgeGraph(
        [
            ("MILL:3", "is_a", "MILL:1"),
            ("MILL:3", "part_of", "MILL:2"),
            ("MILL:3", "RO:0002233", "MILL:4"),
            ("MILL:3", "disjoint_from", "MILL:5"),
            (f"{OBO}MILL_6", f"{RDFS}subClassOf", "http://example.org/mill#Gear"),
        ],
        relation_names={"part_of": "part of"},
    )
    header, axioms = read_template(export_text(graph, "robot"))
    assert axioms == [
        ("MILL:3", "SC MILL:1"),
        ("MILL:3", "SC 'part of' some MILL:2"),
        ("MILL:3", "SC RO:0002233 some MILL:4"),
        ("MILL:3", "DC MILL:5"),
        ("obo:MILL_6", "SC ns1:Gear"),
    ]
    assert header[0] == "ID --prefix 'ns1: http://example.org/mill#'"


@pytest.mark.parametrize("name", ["it's", "50% of", "a SPLIT=b", "a\\", 'a"', "a\nb"])
def test_robot_uses_the_id_where_a_name_would_change_the_template(name):
    frame = make_frame([("A:1", "RO:1", "A:2")], relation_name=name)
    assert read_template(export_text(frame, "robot"))[1] == [("A:1", "SC RO:1 some A:2")]


def test_robot_keeps_names_as_text_outside_the_axioms():
    rows = [(f"A:{index}", "is_a", "B:1") for index in range(len(LABELS))]
    text = export_text(make_frame(rows, head_name=LABELS, probability=0.5), "robot")
    assert read_template(text)[1] == [(head, "SC B:1") for head, _, _ in rows]
    names = [row[2] for row in csv.reader(io.StringIO(text), delimiter="\t", escapechar="\\")][2:]
    assert names == [f"'{label}" if label[0] in "=@" else label for label in LABELS]


def test_robot_leaves_out_rows_that_are_no_axioms():
    rows = [("A:1", "is_a", "A:2"), ("A:1", "is_a", "A:3"), ("A:1", f"{RDFS}domain", "A:2")]
    rows += [("A:1", "is_a", "A:2 or A:3"), ("_:b", "is_a", "A:2")]
    with pytest.warns(UserWarning, match="Left out") as caught:
        text = export_text(make_frame(rows, label=[True, False, True, True, True]), "robot")
    assert [str(warning.message)[:15] for warning in caught] == [
        "Left out 1 of 5",
        "Left out 3 of 4",
    ]
    assert read_template(text)[1] == [("A:1", "SC A:2")]
