"""KGX edge files."""

import csv
import io
import json

import pytest
from exporting import (
    LABELS,
    export_text,
    make_frame,
)

import kgcomplete as kg


def test_kgx_gives_the_same_edges_in_both_encodings(tmp_path):
    frame = make_frame([("A:1", "biolink:treats", "B:1"), ("A:2", "biolink:treats", "B:1")])
    kg.write_triples(frame.assign(probability=[0.5, 0.25]), tmp_path / "edges.jsonl")
    edges = list(map(json.loads, (tmp_path / "edges.jsonl").read_text().splitlines()))
    assert edges[0] == {
        "id": edges[0]["id"],
        **{"subject": "A:1", "predicate": "biolink:treats", "object": "B:1"},
        **{"knowledge_level": "prediction", "agent_type": "computational_model"},
        "has_confidence_score": 0.5,
    }
    assert edges[0]["id"] != edges[1]["id"]
    text = export_text(frame.assign(label=[True, False]), "kgx")
    rows = list(csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE))
    assert [(row["id"], row["negated"], row["agent_type"]) for row in rows] == [
        (edges[0]["id"], "", "not_provided"),
        (edges[1]["id"], "True", "not_provided"),
    ]


@pytest.mark.parametrize("name", ["edges.tsv", "edges.jsonl.gz"])
def test_kgx_reads_back_with_its_negated_edges(tmp_path, name):
    rows = [("A:1", "biolink:treats", "B:1", True), ("A:2", "biolink:treats", "B:1", False)]
    frame = kg.KnowledgeGraph(rows).triples.assign(reason="A reason.")
    kg.write_triples(frame, tmp_path / name, format="kgx")
    assert list(kg.read_graph(tmp_path / name)) == rows


def test_kgx_keeps_labels_as_text(tmp_path):
    frame = make_frame([("A:1", "biolink:treats", label) for label in LABELS])
    with pytest.warns(UserWarning, match="KGX expects CURIEs"):
        kg.write_triples(frame, tmp_path / "edges.jsonl")
    lines = (tmp_path / "edges.jsonl").read_text().splitlines()
    assert [json.loads(line)["object"] for line in lines] == LABELS
    with pytest.warns(UserWarning, match="Left out 5 of|expects CURIEs"):
        text = export_text(frame, "kgx")
    unwritable = ["line\nbreak", "a\r\nb\tc", "=1+1", "@a", "\x1b"]
    assert [line.split("\t")[3] for line in text.splitlines()[1:]] == [
        label for label in LABELS if label not in unwritable
    ]
